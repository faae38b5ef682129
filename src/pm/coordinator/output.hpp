// Writes the ranks' output so that it is prompt and lines of different ranks never mix.
//
// Whatever arrives is written at once, even half a line, so that a prompt shows. Until that line is
// finished, others for the same destination wait. If they have waited too long, it is ended with a
// newline. Nothing else is ever added, apart from labels.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>
#include <tuple>

#include "pm/line_stream.hpp"
#include "pm/plan/options.hpp"

namespace tern::pm {

// One stream of one rank.
struct Source {
  std::string label;
  std::function<void(std::size_t)> give_credit;
  std::string held;
  std::size_t uncredited = 0;
  bool closed = false;
  bool has_line = false;  // whether `held` can be written without leaving a short line open
  Nanoseconds waiting_since = 0;
};

// One destination.
class Page {
 public:
  explicit Page(int descriptor);

  // Empty data closes the source.
  void take(Source& source, std::string_view data);
  void watch(EventLoop& loop);
  [[nodiscard]] bool empty() const noexcept { return queue_.empty() && waiting_.empty(); }
  // The errno of a failed write, after which everything is dropped.
  [[nodiscard]] int error() const noexcept { return error_; }

 private:
  [[nodiscard]] Nanoseconds patience_ends() const;
  Source* choose();
  void copy(Source& source);

  int descriptor_;
  std::size_t safe_write_;  // what can be written without blocking, once poll has found room
  int error_ = 0;
  Outbox queue_;
  std::list<Source*> waiting_;  // those that hold something
  bool line_open_ = false;
  Source* writer_ = nullptr;    // of the open line, unless it has closed
  Nanoseconds line_began_ = 0;  // or was last held up by the reader
  Nanoseconds line_grew_ = 0;
};

class Output {
 public:
  explicit Output(OutputPatterns patterns);

  // Whether a rank's two streams may share a pipe, which keeps their order.
  [[nodiscard]] bool streams_merge() const noexcept;
  // An "output" message from the proxy on that host, to which `send_back` takes credit.
  void take(const Message& message, const std::string& host,
            const std::function<void(const Message&)>& send_back);
  // One of mpiexec's own messages, on one line.
  void say(std::string_view text);
  // Lines of mpiexec's own, as they are, on standard output or errors.
  void print(int stream, std::string_view lines);
  void close_sources();

  void watch(EventLoop& loop);
  [[nodiscard]] bool empty() const;
  [[nodiscard]] int error() const;

 private:
  struct Stream {
    Source source;
    Page* page;
  };

  Page& page_for_file(const std::string& path);

  OutputPatterns patterns_;
  std::list<Page> pages_;
  Page* output_;
  Page* errors_;
  std::map<std::string, std::pair<Descriptor, Page*>> files_;
  std::map<std::tuple<int, int, int>, Stream> streams_;  // by job, rank and stream
  std::map<const Page*, Source> own_;
};

}  // namespace tern::pm

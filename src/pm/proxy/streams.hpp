// The proxy's ends of its ranks' standard streams. They outlive a rank while a descendant of it
// holds the other end.
#pragma once

#include <map>
#include <tuple>

#include "pm/line_stream.hpp"

namespace tern::pm {

class Streams {
 public:
  explicit Streams(LineStream& link);

  // These two give the rank's end of a new pipe.
  Descriptor open_output(int job, int rank, int stream);
  Descriptor open_input();

  void take_credit(const Message& credit);
  void take_input(const Message& input);

  void watch(EventLoop& loop);
  // That of the pipe, file or device from which a rank here reads the job's input.
  [[nodiscard]] ino_t input_inode() const noexcept { return input_inode_; }
  // Sends all that the pipes hold, with or without credit.
  void drain();

 private:
  using Key = std::tuple<int, int, int>;  // job, rank, stream
  struct Output {
    Descriptor pipe;
    std::size_t uncredited = 0;
  };

  bool forward(const Key& key, Output& output);
  void write_input();

  LineStream& link_;
  std::map<Key, Output> outputs_;
  Descriptor input_;
  ino_t input_inode_;
  Outbox unwritten_;
  bool input_ended_ = false;
};

}  // namespace tern::pm

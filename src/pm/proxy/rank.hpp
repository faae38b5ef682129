// One rank on this host, as its proxy sees it: the child process, and the MPI program that it is
// or that it runs. Commands that need the whole job's state are passed up to mpiexec.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "pm/line_stream.hpp"
#include "pm/proxy/ledgers.hpp"
#include "pm/proxy/seating.hpp"

namespace tern::pm {

// What a job's ranks on this host share.
class LocalJob {
 public:
  LocalJob(int number, Message welcome, int ranks_here)
      : number_(number), welcome_(std::move(welcome)), ranks_here_(ranks_here) {}

  [[nodiscard]] int number() const noexcept { return number_; }
  // Sends the job's facts, the round's shared memory and the lifeline.
  void welcome(LineStream& lines, int appnum, int round, int lifeline);

  std::optional<Seating> seating;  // once it has been launched

 private:
  struct Memory {
    Descriptor file;
    int takers = 0;
  };

  int number_;
  Message welcome_;
  int ranks_here_;
  std::map<int, Memory> memory_;  // by round, until every rank has it
};

class Rank {
 public:
  // What a rank needs of its proxy.
  struct Surroundings {
    LineStream& link;
    std::vector<Descriptor>& callers;
    Ledgers& ledgers;
    int lifeline;
  };

  Rank(Surroundings proxy, std::shared_ptr<LocalJob> job, int number, int appnum);
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;
  ~Rank();

  void start(int local_rank, pid_t child, Descriptor inherited_socket);
  // For a process that is no child and has already called init.
  void adopt(Descriptor connection);
  // For a process that may become this rank, and has yet to run its constructors.
  void bind_if_pinning(pid_t process) const;
  // Lets the process at the other end become this rank, or tells it why not.
  void join(LineStream caller);
  void reply(std::string_view line);
  void signal(int number) const;
  // Kills the child, its MPI program and any wrappers between them, but nothing else of theirs.
  void kill_program() const;
  // The same, or kills an adopted program, whose job ends while mpiexec goes on.
  void end() const;
  // Passes on mpiexec's question, and says what can be seen from outside.
  void ask(int question);
  // `status` is as from waitpid.
  void report_exit(int status);

  void watch(EventLoop& loop);
  [[nodiscard]] LocalJob& job() const noexcept { return *job_; }
  [[nodiscard]] int number() const noexcept { return number_; }
  [[nodiscard]] int appnum() const noexcept { return appnum_; }
  [[nodiscard]] pid_t child() const noexcept { return child_; }
  // It should not be killed before this time, since it may be flushing its streams.
  [[nodiscard]] Nanoseconds spared_until() const noexcept {
    return flushed_ || !session_.open() ? 0 : spared_until_;
  }
  [[nodiscard]] bool exited() const noexcept { return exited_; }

 private:
  [[nodiscard]] Message about(std::string_view command) const;
  bool receive(LineStream& lines);
  void handle(LineStream& lines, std::string_view line);
  void note_start();
  void take_call(LineStream& lines);
  void catch_up();

  Surroundings proxy_;
  std::shared_ptr<LocalJob> job_;
  int number_;
  int appnum_;
  int local_rank_ = 0;
  pid_t child_ = 0;
  LineStream inherited_;  // PMI_FD
  LineStream session_;    // the joined process's own connection
  pid_t joined_ = 0;
  int rounds_ = 0;
  bool active_ = false;  // between init and finalize
  bool started_ = false;
  bool exited_ = false;
  bool succeeded_ = false;
  bool flushed_ = false;  // for the last call, or for an abort
  Nanoseconds spared_until_ = 0;
  Nanoseconds vanished_deadline_ = kNever;
};

}  // namespace tern::pm

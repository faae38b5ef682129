#include "pm/proxy/rank.hpp"

#include <glob.h>

#include <array>
#include <cerrno>

#include "pm/processes.hpp"
#include "pm/report/picture.hpp"
#include "pmi/host_memory.hpp"
#include "pmi/report.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

// When an active program's connection closes, the child's exit status says best why. A wrapper
// that has not exited by then is not waited for.
constexpr Nanoseconds kWrapperPatience = 500 * kMillisecond;
// For a rank to notice the last call. Survivors wait a little longer before they report a death.
constexpr Nanoseconds kLastCallPatience = 200 * kMillisecond;
// For one that has noticed it; the rank itself gives up sooner.
constexpr Nanoseconds kFlushPatience = 3 * kSecond;

}  // namespace

void LocalJob::welcome(LineStream& lines, int appnum, int round, int lifeline) {
  Memory& memory = memory_[round];
  if (!memory.file) memory.file = pmi::make_host_memory();
  Message message = welcome_;
  message.add("appnum", appnum).add("round", round).add("proxy", getpid());
  lines.send_with(message, std::array{memory.file.get(), lifeline});
  if (++memory.takers == ranks_here_) memory_.erase(round);
}

Rank::Rank(Surroundings proxy, std::shared_ptr<LocalJob> job, int number, int appnum)
    : proxy_(proxy), job_(std::move(job)), number_(number), appnum_(appnum) {}

// libfabric's shm provider names its files after the process. The netmod has a janitor remove them,
// but the end of a failed job kills that too.
Rank::~Rank() {
  if (joined_ <= 0 || succeeded_) return;
  glob_t files{};
  glob(fmt::format("/dev/shm/{}:{}:[0-9]*", joined_, getuid()).c_str(), 0, nullptr, &files);
  for (const char* file : std::span(files.gl_pathv, files.gl_pathc)) unlink(file);
  globfree(&files);
}

void Rank::start(int local_rank, pid_t child, Descriptor inherited_socket) {
  local_rank_ = local_rank;
  child_ = child;
  inherited_ = LineStream(std::move(inherited_socket));
}

void Rank::adopt(Descriptor connection) {
  session_ = LineStream(std::move(connection));
  active_ = true;
}

Message Rank::about(std::string_view command) const {
  return Message(command).add("job", job_->number()).add("rank", number_);
}

void Rank::bind_if_pinning(pid_t process) const {
  if (job_->seating && process > 0) job_->seating->bind_if_pinning(local_rank_, process);
}

void Rank::join(LineStream caller) {
  catch_up();
  const pid_t newcomer = peer_of(caller.socket()).pid;
  const bool held = session_.open() && kill(joined_, 0) == 0;
  if (!held && !active_) {
    session_ = std::move(caller);
    joined_ = newcomer;
    active_ = true;
    proxy_.link.send(about("joined"));
    job_->welcome(session_, appnum_, rounds_++, proxy_.lifeline);
    return;
  }
  // A child can have a copy of the environment from before init.
  if (held && descends_from(newcomer, joined_)) {
    caller.send(Message("tern_alone"));
  } else {
    caller.send(
        Message("tern_refusal")
            .add("cause", fmt::format("process {} has already become rank {} and has not {}; a "
                                      "rank runs one MPI program at a time",
                                      joined_, number_, held ? "ended" : "called MPI_Finalize")));
  }
  caller.flush();
}

void Rank::reply(std::string_view line) {
  (session_.open() ? session_ : inherited_).send_line(line);
}

void Rank::signal(int number) const {
  if (child_ == 0 || exited_) return;
  kill(-child_, number);
  // A wrapper may have given the program a process group of its own.
  if (session_.open() && joined_ > 0 && getpgid(joined_) != child_) kill(joined_, number);
}

void Rank::kill_program() const {
  if (child_ == 0 || exited_) return;
  if (session_.open() && descends_from(joined_, child_)) {
    for (pid_t process = joined_; process > 1 && process != child_;) {
      kill(std::exchange(process, status_of(process).parent), SIGKILL);
    }
  }
  kill(child_, SIGKILL);
}

void Rank::end() const {
  if (child_ != 0 || exited_) return kill_program();
  if (const pid_t adopted = peer_of(session_.socket()).pid; adopted > 0) kill(adopted, SIGKILL);
}

void Rank::ask(int question) {
  if (exited_) return;
  Standing standing = rounds_ == 0 ? Standing::unjoined : Standing::finalized;
  if (active_) standing = Standing::foreign;
  if (active_ && joined_ > 0) {
    const char state = status_of(joined_).state;
    standing = state == 'R' ? Standing::computing : Standing::sleeping;
    if (state == 'T' || state == 't') standing = Standing::stopped;
    session_.send(Message("tern_question").add("number", question));
    if (question == pmi::kLastCall && spared_until_ == 0) {
      spared_until_ = awake_time() + kLastCallPatience;
    }
  }
  proxy_.link.send(about("standing")
                       .add("standing", static_cast<int>(standing))
                       .add("process", session_.open() ? joined_ : child_));
}

void Rank::report_exit(int status) {
  if (exited_) return;
  catch_up();
  exited_ = true;
  succeeded_ = status == 0 && !active_;
  proxy_.link.send(about("exited").add("status", status).add("active", active_));
}

void Rank::watch(EventLoop& loop) {
  inherited_.watch(loop, [this] { receive(inherited_); });
  session_.watch(loop, [this] {
    receive(session_);
    if (child_ == 0 && !session_.open()) report_exit(0);
  });
  loop.at(vanished_deadline_, [this] {
    vanished_deadline_ = kNever;
    if (!exited_) proxy_.link.send(about("vanished"));
  });
}

bool Rank::receive(LineStream& lines) {
  if (exited_ || !lines.open()) return false;
  const bool got_some = lines.receive();
  while (const auto line = lines.next_line()) handle(lines, *line);
  if (&lines == &session_ && !lines.open() && active_) {
    vanished_deadline_ = awake_time() + kWrapperPatience;
  }
  return got_some;
}

void Rank::handle(LineStream& lines, std::string_view line) {
  const std::string_view command = line.substr(0, line.find(' '));
  if (command == "cmd=tern_call") {
    take_call(lines);
    return;
  }
  if (command == "cmd=tern_answer") {
    proxy_.link.send(about("answer").add("line", line));
    return;
  }
  if (command == "cmd=tern_flushing") {
    spared_until_ = awake_time() + kFlushPatience;
    return;
  }
  if (command == "cmd=tern_flushed") {
    flushed_ = true;
    return;
  }
  if (command == "cmd=abort") flushed_ = true;
  if (command == "cmd=tern_ledger") {
    for (Descriptor& file : lines.take_descriptors()) {
      proxy_.ledgers.keep(Message::parse(line).text("id"), std::move(file));
    }
    return;
  }
  if (command == "cmd=tern_reported") {
    proxy_.link.send(Message("reported").add("id", Message::parse(line).text("id")));
    return;
  }
  if (command == "cmd=tern_spoiled") {
    proxy_.link.send(Message("spoiled"));
    return;
  }
  if (command == "cmd=tern_finalized") {
    active_ = line.ends_with("value=0");
    if (active_) note_start();
    return;
  }
  if (command == "cmd=init" && !std::exchange(active_, true)) {
    proxy_.link.send(about("joined"));
    note_start();
  }
  if (command == "cmd=finalize") active_ = false;
  proxy_.link.send(about("request").add("line", line));
}

// A rank of Tern's first says that it is not finalized once its device has started.
void Rank::note_start() {
  if (job_->number() != 0 && !std::exchange(started_, true)) proxy_.link.send(about("started"));
}

void Rank::take_call(LineStream& lines) {
  std::vector<Descriptor> sockets = lines.take_descriptors();
  if (sockets.empty()) {
    errno = EMFILE;  // the kernel drops a descriptor that it has no number for
    fail_system(fmt::format("connect to rank {}", number_));
  }
  // With no wrapper, nobody is left to use the inherited socket.
  if (peer_of(sockets[0].get()).pid == child_) inherited_ = {};
  proxy_.callers.push_back(std::move(sockets[0]));
}

// Reads what was said before an exit. The bound is for a descendant that never stops writing.
void Rank::catch_up() {
  constexpr int kMostReads = 64;
  for (int reads = 0; reads < kMostReads; ++reads) {
    if (!receive(session_) && !receive(inherited_)) return;
  }
}

}  // namespace tern::pm

#include "pm/coordinator/coordinator.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "pm/coordinator/inquiry.hpp"
#include "pm/coordinator/jobs.hpp"
#include "pm/coordinator/output.hpp"
#include "pm/coordinator/partial_reports.hpp"
#include "pm/processes.hpp"
#include "util/error.hpp"
#include "util/settings.hpp"

namespace tern::pm {
namespace {

constexpr int kTimedOut = 124;  // as timeout(1)
// After a signal or a timeout, how long output waits for a reader that is not reading.
constexpr Nanoseconds kReaderPatience = kSecond;
// timeout(1) and terminals signal a process and then its group, which is one request and not two.
constexpr Nanoseconds kRepeatedSignalGap = 100 * kMillisecond;

// How long what the ranks left running is waited for after a failure, and after a signal.
constexpr Nanoseconds kLingerAfterFailure = 10 * kSecond;
constexpr Nanoseconds kLingerAfterSignal = 2 * kSecond;

std::vector<int> signals_to_catch() {
  std::vector<int> numbers{SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGPIPE};
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) numbers.push_back(SIGHUP);  // not under nohup
  return numbers;
}

class Coordinator {
 public:
  Coordinator(const Options& options, LocalProxy local)
      : options_(options), cluster_(options, std::move(local)), output_(options.output) {}
  int run();

 private:
  void run_jobs();
  void finish_sites();
  [[nodiscard]] Nanoseconds linger() const;
  void turn();
  void hear(const std::shared_ptr<Site>& site, const Message& news);
  void take_signal(int number);
  void inquire();
  void pursue_inquiry();
  void tell_sites(const Message& order);
  void signal_ranks(int number) { tell_sites(Message("signal").add("number", number)); }
  void give_last_call() { tell_sites(Message("ask").add("number", pmi::kLastCall)); }
  void suspend();
  void check_output();
  void remove_lost_sites();

  const Options& options_;
  Signals signals_{signals_to_catch()};
  EventLoop loop_;
  Cluster cluster_;
  Output output_;
  Input input_;
  Ending ending_;
  PartialReports partial_reports_;
  Jobs jobs_{options_, cluster_, input_, output_, ending_};
  Nanoseconds timeout_ = awake_time() + std::min(options_.timeout, kNever / 2);
  bool timed_out_ = false;
  Nanoseconds term_time_ = kNever;  // after a timeout
  std::optional<Inquiry> inquiry_;
  int last_question_ = 0;
  Nanoseconds first_signal_ = kNever;
  bool finishing_ = false;
  bool output_failed_ = false;
  bool local_proxy_lost_ = false;
};

int Coordinator::run() {
  run_jobs();
  finish_sites();
  output_.close_sources();
  partial_reports_.write(output_, ending_);
  for (const std::string& cause : ending_.causes()) {
    if (!cause.empty()) output_.say(cause);
  }
  for (Nanoseconds deadline = kNever; !output_.empty() && awake_time() < deadline;) {
    if (ending_.interrupted()) deadline = std::min(deadline, awake_time() + kReaderPatience);
    // Copying may leave nothing to write, if the reader has gone.
    loop_.at(output_.error() != 0 ? 0 : deadline, [] {});
    turn();
  }
  return ending_.status();
}

void Coordinator::run_jobs() {
  bool called = false;
  for (jobs_.advance(); !jobs_.empty() && awake_time() < ending_.kill_time(); jobs_.advance()) {
    // After a signal the ranks may go on for a while, and their streams are their own affair.
    if (ending_.begun() && !ending_.interrupted() && !std::exchange(called, true)) give_last_call();
    loop_.at(ending_.kill_time(), [] {});
    jobs_.watch(loop_);
    input_.watch(loop_);
    turn();
  }
}

void Coordinator::finish_sites() {
  finishing_ = true;
  input_.stop();
  for (std::pair<Nanoseconds, bool> told{-1, false}; !cluster_.sites().empty();) {
    const std::pair terms{linger(), ending_.begun()};
    if (terms == std::exchange(told, terms)) {
      turn();
      continue;
    }
    for (const auto& [key, site] : cluster_.sites()) site->finish(terms.first, terms.second);
    remove_lost_sites();
  }
  // Its ranks have died with it, and their descendants have passed to this process.
  if (local_proxy_lost_) kill_descendants();
}

Nanoseconds Coordinator::linger() const {
  const Nanoseconds limit = settings().linger_timeout;
  if (!ending_.begun()) return limit;
  if (output_failed_ || ending_.kill_time() == 0) return 0;
  return std::min(limit, ending_.interrupted() ? kLingerAfterSignal : kLingerAfterFailure);
}

void Coordinator::turn() {
  try {
    pursue_inquiry();
    output_.watch(loop_);
    for (const auto& [key, site] : cluster_.sites()) {
      site->watch(loop_, [this, &site = site](const Message& news) { hear(site, news); });
    }
    signals_.watch(loop_, [this](int number) { take_signal(number); });
    loop_.at(timeout_, [this] {
      timeout_ = kNever;
      timed_out_ = true;
      inquire();
    });
    loop_.at(term_time_, [this] {
      term_time_ = kNever;
      signal_ranks(SIGTERM);
    });
    loop_.turn();
  } catch (const std::exception& error) {
    ending_.fail(1, error.what());
  }
  check_output();
  remove_lost_sites();
}

void Coordinator::hear(const std::shared_ptr<Site>& site, const Message& news) {
  const std::string_view command = news.command();
  if (command == "output") {
    output_.take(news, site->name(), [link = std::weak_ptr(site)](const Message& credit) {
      if (const std::shared_ptr<Site> alive = link.lock()) alive->send(credit);
    });
  } else if (command == "credit") {
    input_.take_credit(news);
  } else if (command == "notice") {
    output_.say(fmt::format("on {}: {}", site->name(), news.text("text")));
  } else if (command == "cut") {
    if (output_failed_) return;
    ending_.spoil(fmt::format("on {}: killed what the ranks left running, unfinished: {}{}",
                              site->name(), news.text("names"),
                              ending_.begun() ? "" : "; TERN_LINGER_TIMEOUT gives it longer"));
  } else if (command == "ledger") {
    partial_reports_.take_ledger(*site, news);
  } else if (command == "reported") {
    partial_reports_.note_reported(news);
    tell_sites(news);
  } else if (command == "spoiled") {
    ending_.spoil("the statistics could not all be written");
  } else if (command == "standing" || command == "answer") {
    if (inquiry_) inquiry_->hear(news);
  } else if (news.find("job") && !finishing_) {
    jobs_.hear(*site, news);
  }
}

void Coordinator::remove_lost_sites() {
  std::erase_if(cluster_.sites(), [this](const auto& entry) {
    const Site& site = *entry.second;
    if (!site.gone()) return false;
    local_proxy_lost_ = local_proxy_lost_ || (site.local() && !site.loss().empty());
    if (!finishing_) {
      jobs_.lose(site);
    } else if (!site.loss().empty()) {
      ending_.record(1, site.loss());  // some output may be lost with it
    }
    return true;
  });
}

void Coordinator::check_output() {
  if (output_.error() == 0 || std::exchange(output_failed_, true)) return;
  // As any program does when its reader has had enough, end without a word.
  if (output_.error() == EPIPE) {
    ending_.fail(128 + SIGPIPE, "");
  } else {
    ending_.fail(1,
                 fmt::format("cannot write the job's output: {}", std::strerror(output_.error())));
  }
}

void Coordinator::tell_sites(const Message& order) {
  for (const auto& [key, site] : cluster_.sites()) site->send(order);
}

void Coordinator::take_signal(int number) {
  if (number == SIGPIPE) return;
  if (number == SIGQUIT) return inquire();
  if (number == SIGTSTP) return suspend();
  if (number == SIGUSR1 || number == SIGUSR2) return signal_ranks(number);
  if (first_signal_ != kNever) {
    if (awake_time() > first_signal_ + kRepeatedSignalGap) ending_.hurry();
    return;
  }
  first_signal_ = awake_time();
  signal_ranks(number);
  ending_.interrupt(128 + number, "the job was ended by " + describe_signal(number),
                    settings().grace_period, false);
}

void Coordinator::inquire() {
  if (!inquiry_) inquiry_.emplace(cluster_, jobs_.all(), last_question_);
}

// A timeout ends the job only after the report.
void Coordinator::pursue_inquiry() {
  if (!inquiry_) return;
  if (!ending_.begun() && !finishing_) {
    if (const std::optional<Nanoseconds> next = inquiry_->advance()) return loop_.at(*next, [] {});
    const Picture picture = inquiry_->picture();
    if (!picture.empty()) {
      const char* const occasion = timed_out_ ? "when the time ran out" : "at SIGQUIT";
      output_.print(STDERR_FILENO, fmt::format("mpiexec: {}\n", write_report(picture, occasion)));
    }
  }
  inquiry_.reset();
  if (!std::exchange(timed_out_, false)) return;
  give_last_call();
  term_time_ = awake_time() + kMoment;
  const double seconds = static_cast<double>(options_.timeout) / kSecond;
  ending_.interrupt(kTimedOut, fmt::format("the job timed out after {:g} s", seconds),
                    std::min(settings().grace_period, kSecond), true);
  loop_.at(0, [] {});  // the caller has yet to learn of the time to kill
}

void Coordinator::suspend() {
  signal_ranks(SIGSTOP);
  for (const auto& [key, site] : cluster_.sites()) site->flush();
  raise(SIGSTOP);
  signal_ranks(SIGCONT);
}

}  // namespace

int coordinate(const Options& options, LocalProxy local) {
  adopt_orphans();
  raise_descriptor_limit();
  return Coordinator(options, std::move(local)).run();
}

}  // namespace tern::pm

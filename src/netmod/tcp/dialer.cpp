#include "netmod/tcp/dialer.hpp"

#include <poll.h>

#include <cerrno>

#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::netmod::tcp {
namespace {

constexpr Nanoseconds kStagger = 50 * kMillisecond;
constexpr Nanoseconds kLongestPause = 250 * kMillisecond;
// The timeout may have passed while this process was outside MPI, after a single unlucky call.
constexpr int kFewestCalls = 2;
constexpr const char* kSilence = "no answer within TERN_PEER_TIMEOUT";

}  // namespace

Dialer::Dialer(Poller& poller, Watcher& watcher, const Introduction& self, ProcessName to,
               const Secret& secret, const std::vector<Route>& routes)
    : poller_(poller),
      watcher_(watcher),
      self_(self),
      to_(to),
      secret_(secret),
      attempts_(routes.size()) {
  for (std::size_t i = 0; i < routes.size(); ++i) {
    attempts_[i].route = routes[i];
    if (i != 0) schedule(attempts_[i], static_cast<Nanoseconds>(i) * kStagger);
  }
  if (!attempts_.empty()) call(attempts_.front());
  if (state() == State::failed) poller_.wake_by(0);
}

Dialer::State Dialer::state() const noexcept {
  if (chosen_ != nullptr && chosen_->stage == Stage::accepted) return State::connected;
  const auto dead = [](const Attempt& attempt) { return attempt.stage == Stage::dead; };
  return std::all_of(attempts_.begin(), attempts_.end(), dead) ? State::failed : State::dialing;
}

std::string Dialer::failure() const {
  std::string text = attempts_.empty() ? "its address is not known" : "cannot connect to ";
  for (const Attempt& attempt : attempts_) {
    text += fmt::format("{}{} ({})", &attempt == attempts_.data() ? "" : " or ",
                        attempt.route.text(), attempt.trouble);
  }
  return text;
}

void Dialer::ready(int descriptor) noexcept {
  for (Attempt& attempt : attempts_) {
    if (attempt.socket.get() != descriptor) continue;
    if (attempt.stage == Stage::calling) return greet(attempt);
    if (attempt.stage == Stage::greeted) return answer(attempt);
    if (attempt.stage == Stage::answered) return hear_verdict(attempt);
  }
}

void Dialer::tick(Nanoseconds time) noexcept {
  for (Attempt& attempt : attempts_) {
    if (attempt.stage == Stage::dead) continue;
    if (attempt.due > time) {
      poller_.wake_by(attempt.due);
    } else if (attempt.stage == Stage::resting) {
      call(attempt);
    } else if (attempt.stage == Stage::calling) {
      greet(attempt);
      if (attempt.stage == Stage::calling) lose(attempt, ETIMEDOUT);
    } else if (attempt.stage == Stage::greeted && unacknowledged(attempt.socket.get()) != 0) {
      // The listener's queue may have filled in the middle of the kernels' handshake.
      const Nanoseconds left = attempt.greeted_at + kCallTime - time;
      left > 0 ? schedule(attempt, left) : lose(attempt, ETIMEDOUT);
    } else if (attempt.pulse.stopped(attempt.socket.get(), time)) {
      give_up(attempt, kSilence);
    } else {
      schedule(attempt, Pulse::period(self_.peer_timeout));
    }
  }
}

void Dialer::call(Attempt& attempt) noexcept {
  const Nanoseconds time = now();
  if (attempt.calls++ == 0) attempt.failing_since = time;
  attempt.socket = Socket(poller_, start_dialing(attempt.route), watcher_);
  if (!attempt.socket) return lose(attempt, errno);
  attempt.stage = Stage::calling;
  if (attempt.went_unheard) attempt.probe = Probe(attempt.route);
  const Nanoseconds left = self_.peer_timeout - (time - attempt.failing_since);
  schedule(attempt, std::clamp(left, kLongestPause, kCallTime));
  if (std::exchange(attempt.hung_up, false)) {
    // A process that polls seldom would be timed out again before its next chance to say hello.
    pollfd writable{attempt.socket.get(), POLLOUT, 0};
    ::poll(&writable, 1, kLongestPause / kMillisecond);
  }
  greet(attempt);
}

void Dialer::greet(Attempt& attempt) noexcept {
  attempt.hello = {kMagic, kVersion, to_, self_, 0};
  attempt.hello.from.nonce = make_random<std::uint64_t>();
  attempt.hello.proof = proof_of(Step::hello, secret_, attempt.hello);
  const bool said = say(attempt.socket.get(), attempt.hello);
  if (!said && !only_early(errno)) return lose(attempt, errno);
  attempt.socket.watch_output(!said);
  if (!said) return;
  attempt.stage = Stage::greeted;
  attempt.greeted_at = now();
  attempt.pulse.start(attempt.socket.get(), self_.peer_timeout, kNever);
  schedule(attempt, Pulse::period(self_.peer_timeout));
}

void Dialer::answer(Attempt& attempt) noexcept {
  Challenge& challenge = attempt.challenge;
  const Heard heard = hear(attempt.socket.get(), &challenge, sizeof challenge, attempt.filled);
  if (heard == Heard::ending) return lose(attempt, errno);
  if (heard == Heard::part && attempt.filled < sizeof kMagic) return;
  if (challenge.magic != kMagic) return give_up(attempt, "another program listens there");
  if (heard == Heard::part) return;
  if (challenge.greeting == Greeting::other_version) {
    return give_up(attempt, "it runs an incompatible release of Tern");
  }
  if (challenge.greeting != Greeting::welcome ||
      challenge.proof != proof_of(Step::challenge, secret_, attempt.hello, challenge.from)) {
    return give_up(attempt, "another process listens there, or the secret is wrong");
  }
  for (Attempt& other : attempts_) {
    if (&other != &attempt && other.stage != Stage::dead) give_up(other, "not needed");
  }
  attempt.calls = 0;
  const Answer reply{proof_of(Step::answer, secret_, attempt.hello, challenge.from)};
  if (!say(attempt.socket.get(), reply)) return lose(attempt, errno);
  attempt.stage = Stage::answered;
  chosen_ = &attempt;
}

void Dialer::hear_verdict(Attempt& attempt) noexcept {
  const Heard heard = hear(attempt.socket.get(), &attempt.verdict, sizeof(Verdict), attempt.filled);
  if (heard == Heard::ending) return lose(attempt, errno);
  if (heard == Heard::part) return;
  if (attempt.verdict == Verdict::accepted) {
    attempt.stage = Stage::accepted;
  } else if (attempt.verdict == Verdict::later) {
    deferral_ = std::min(2 * deferral_, kLongestPause);
    rest(attempt, deferral_);
  } else {
    give_up(attempt, "it refused this process");
  }
}

void Dialer::lose(Attempt& attempt, int error) noexcept {
  const bool hopeless = error == ECONNREFUSED || error == EAFNOSUPPORT || error == EINVAL ||
                        error == EMFILE || error == EACCES;
  if (attempt.probe.answered()) attempt.calls = 0;
  // Silence proves nothing until a probe has met it too.
  const bool unproven = error == ETIMEDOUT && !attempt.probe.sent();
  attempt.went_unheard |= error == ETIMEDOUT;
  const Nanoseconds failing = attempt.calls == 0 ? 0 : now() - attempt.failing_since;
  attempt.hung_up = error == 0 || error == ECONNRESET || error == EPIPE;
  // A hang-up may follow any amount of honest waiting, so only a long run of them counts.
  const int fewest_calls = attempt.hung_up ? 5 * kFewestCalls : kFewestCalls;
  if (hopeless || (!unproven && attempt.calls >= fewest_calls && failing >= self_.peer_timeout)) {
    return give_up(attempt, error == ETIMEDOUT ? kSilence : describe_ending(error));
  }
  const Nanoseconds pause = (kMillisecond << std::min(attempt.calls, 10)) - kMillisecond;
  rest(attempt, error == ETIMEDOUT ? 0 : std::min(pause, kLongestPause));
  hasten_next(attempt);
}

void Dialer::rest(Attempt& attempt, Nanoseconds pause) noexcept {
  attempt.socket.close();
  attempt.probe = {};
  attempt.stage = Stage::resting;
  attempt.filled = 0;
  if (chosen_ == &attempt) chosen_ = nullptr;
  schedule(attempt, pause);
}

void Dialer::give_up(Attempt& attempt, std::string trouble) noexcept {
  attempt.socket.close();
  attempt.probe = {};
  attempt.stage = Stage::dead;
  attempt.trouble = std::move(trouble);
  if (chosen_ == &attempt) chosen_ = nullptr;
  hasten_next(attempt);
}

void Dialer::schedule(Attempt& attempt, Nanoseconds pause) noexcept {
  attempt.due = now() + pause;
  poller_.wake_by(attempt.due);
}

void Dialer::hasten_next(const Attempt& after) noexcept {
  for (Attempt& attempt : attempts_) {
    if (&attempt > &after && attempt.stage == Stage::resting && attempt.failing_since < 0) {
      return schedule(attempt, 0);
    }
  }
}

}  // namespace tern::netmod::tcp

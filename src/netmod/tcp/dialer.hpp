// Makes one proven connection to a process that has several addresses.
//
// A dead end that stays silent looks just like a process that is computing, so the routes are
// tried side by side, a little apart, and the first whose listener proves itself is taken. A host
// that has answered, if only a probe, is waited for without limit, and dialed again whenever it
// hangs up.
#pragma once

#include <string>
#include <vector>

#include "netmod/tcp/poller.hpp"
#include "netmod/tcp/probe.hpp"
#include "netmod/tcp/sockets.hpp"
#include "netmod/tcp/wire.hpp"

namespace tern::netmod::tcp {

// What a handshake leaves, on either side.
struct Proven {
  Socket socket;
  Introduction peer;
};

class Dialer {
 public:
  enum class State { dialing, connected, failed };

  // The watcher passes its events on to ready().
  Dialer(Poller& poller, Watcher& watcher, const Introduction& self, ProcessName to,
         const Secret& secret, const std::vector<Route>& routes);

  void ready(int descriptor) noexcept;
  void tick(Nanoseconds time) noexcept;

  [[nodiscard]] State state() const noexcept;
  // It has answered a challenge, so the other side may already count on the connection.
  [[nodiscard]] bool committed() const noexcept { return chosen_ != nullptr; }
  // Only if committed.
  Proven take() noexcept { return {std::move(chosen_->socket), chosen_->challenge.from}; }
  [[nodiscard]] std::string failure() const;

 private:
  enum class Stage { resting, calling, greeted, answered, accepted, dead };

  struct Attempt {
    Route route;
    Stage stage = Stage::resting;
    Socket socket;
    Nanoseconds due = 0;             // for the next call, or the next look at the pulse
    Nanoseconds failing_since = -1;  // since when calls have led nowhere
    int calls = 0;                   // in that time
    bool hung_up = false;            // on the last call
    bool went_unheard = false;       // on any call; each later one has a probe beside it
    Probe probe;
    Nanoseconds greeted_at = 0;
    std::string trouble;
    Pulse pulse;
    Hello hello{};
    Challenge challenge{};
    Verdict verdict{};
    std::size_t filled = 0;
  };

  void call(Attempt& attempt) noexcept;
  void greet(Attempt& attempt) noexcept;
  void answer(Attempt& attempt) noexcept;
  void hear_verdict(Attempt& attempt) noexcept;
  void lose(Attempt& attempt, int error) noexcept;
  void rest(Attempt& attempt, Nanoseconds pause) noexcept;
  void give_up(Attempt& attempt, std::string trouble) noexcept;
  void schedule(Attempt& attempt, Nanoseconds pause) noexcept;
  void hasten_next(const Attempt& after) noexcept;

  Poller& poller_;
  Watcher& watcher_;
  Introduction self_;
  ProcessName to_;
  Secret secret_;
  std::vector<Attempt> attempts_;
  Attempt* chosen_ = nullptr;
  Nanoseconds deferral_ = kMillisecond;
};

}  // namespace tern::netmod::tcp

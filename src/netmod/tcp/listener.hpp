// Listens, and takes callers through the handshake.
//
// A caller costs one small record, and their number is capped by hanging up on the oldest. That
// harms no real one, which dials again. Strangers cannot push out callers that have said a valid
// hello, and only strangers are timed out: the others may have gone back to computing.
#pragma once

#include <unordered_map>
#include <vector>

#include "netmod/tcp/dialer.hpp"
#include "util/list.hpp"

namespace tern::netmod::tcp {

class Listener final : Watcher {
 public:
  class Owner {
   public:
    // Says the verdict, and takes the socket if it accepts.
    virtual void admit(Proven& caller) noexcept = 0;

   protected:
    ~Owner() = default;
  };

  Listener(Poller& poller, Owner& owner, const Introduction& self, const Secret& secret)
      : poller_(poller), owner_(owner), self_(self), secret_(secret) {}

  // Each gives the port, or throws.
  std::uint16_t listen_on_loopback();
  // No addresses means all of them.
  std::uint16_t listen_widely(const std::vector<IpAddress>& ips, const Options& options);

  void tick(Nanoseconds time) noexcept;
  [[nodiscard]] bool has_callers() const noexcept { return !callers_.empty(); }

 private:
  struct Caller : Link<> {
    Socket socket;
    bool challenged = false;
    Nanoseconds deadline = 0;  // a stranger's
    Pulse pulse;               // once challenged
    Hello hello{};
    Introduction self{};
    Answer answer{};
    std::size_t filled = 0;
  };

  void ready(int descriptor, bool readable) noexcept override;
  std::uint16_t adopt(Descriptor listener, const char* action);
  void accept_callers(int listener) noexcept;
  void challenge(Caller& caller) noexcept;
  void judge(Caller& caller) noexcept;
  Socket remove(Caller& caller) noexcept;

  Poller& poller_;
  Owner& owner_;
  Introduction self_;
  Secret secret_;
  std::vector<Socket> sockets_;
  Descriptor spare_;                         // given up in order to turn a caller away
  std::unordered_map<int, Caller> callers_;  // by descriptor
  List<Caller> strangers_;                   // oldest first
  List<Caller> challenged_;                  // likewise
  std::size_t stranger_count_ = 0;
};

}  // namespace tern::netmod::tcp

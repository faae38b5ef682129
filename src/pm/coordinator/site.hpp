// A host as mpiexec sees it: the link to its proxy, and the process that carries that link.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "pm/coordinator/kernel_probe.hpp"
#include "pm/line_stream.hpp"
#include "pm/plan/options.hpp"

namespace tern::pm {

struct LocalProxy {
  pid_t process;
  Descriptor link;
};

// Decides by name and by this host's own addresses; nothing is looked up.
bool is_this_host(const Host& host);

class Site {
 public:
  explicit Site(LocalProxy proxy);
  // Starts a proxy there. Orders can be sent at once; a failure shows as the site's loss.
  Site(const Host& host, const Options& options);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool local() const noexcept { return carrier_name_.empty(); }
  [[nodiscard]] bool logs_in() const noexcept { return logs_in_; }

  void send(const Message& order) { link_.send(order); }
  void flush() { link_.flush(); }
  // Asks the proxy the first time, and gives nothing until it has answered.
  std::optional<int> count(Domain kind);
  // Tells the proxy to end, after waiting that long for what its ranks left running. From now on
  // the link's closing is no loss. With `force`, a suspended proxy is not waited for.
  void finish(Nanoseconds linger, bool force);

  void watch(EventLoop& loop, const std::function<void(const Message&)>& handler);
  [[nodiscard]] bool gone() const noexcept { return !link_.open(); }
  // Why it has gone, unless it was told to.
  [[nodiscard]] const std::string& loss() const noexcept { return loss_; }

 private:
  void receive(const std::function<void(const Message&)>& handler);
  void watch_silence(EventLoop& loop, const std::function<void(const Message&)>& handler);
  void pass_on_complaints(const std::function<void(const Message&)>& handler);
  void greet(std::string_view line);
  void lose(const std::string& cause);
  std::string fate_of_carrier();

  std::string name_;
  std::string carrier_name_;
  bool logs_in_ = false;
  pid_t carrier_ = 0;  // the proxy itself, or ssh; 0 once reaped
  LineStream link_;
  LineStream complaints_;  // the carrier's standard error
  bool greeted_ = false;
  bool finishing_ = false;
  Nanoseconds patience_ = kNever;  // with silence
  Nanoseconds last_heard_ = awake_time();
  Nanoseconds last_sign_ = last_heard_;  // of life, from the proxy or from its kernel
  std::optional<KernelProbe> probe_;
  bool forced_ = false;
  bool said_suspended_ = false;
  std::string loss_;
  std::map<Domain, std::optional<int>> counts_;
};

}  // namespace tern::pm

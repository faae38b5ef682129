// The processes that waits and tests depend on, gathered from their explanations.
#pragma once

#include <tern/netmod.hpp>

#include <map>

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

class Needs final : Explanation {
 public:
  explicit Needs(const Device& device) noexcept : device_(&device) {}

  // Of a wait for several things only the first is taken, since that alone holds it up for now.
  void add(Explainer explain);
  // Nonblocking operations go on during any wait, and may be what ends it.
  void add_tasks();

  // True for a process that may be awaited only because its budget holds a send.
  std::map<netmod::ProcessName, bool> processes;
  // Data is on its way, or some wait did not say whom it is for. No deadlock can be proved.
  bool open = false;

 private:
  void awaits(const Request& request) override;
  void awaits(std::string_view what, const Context* context, int rank) override;
  void awaits_message(const Context& context, int source, int tag) override;
  void awaits_collective(const Context& context, int rank) override;
  void any_will_do() override { takes_all_ = true; }

  void add_process(netmod::ProcessName name, bool held);
  void add_anybody();
  [[nodiscard]] bool satisfied() const noexcept { return mentions_ != 0 && !takes_all_; }

  const Device* device_;
  long mentions_ = 0;
  bool takes_all_ = false;
  const Context* last_wildcard_ = nullptr;
};

}  // namespace tern::ch3

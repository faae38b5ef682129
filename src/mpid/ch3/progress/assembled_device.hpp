// A whole device: its channels and its network, joined to the calls that go upward. A process has
// one, and a test may make more.
#pragma once

#include "mpid/ch3/progress/helper.hpp"
#include "mpid/ch3/progress/network.hpp"

namespace tern::ch3 {

class AssembledDevice final : public Device {
 public:
  // Joins the job. Under Tern's launcher it waits for other ranks only if all are bound to call it,
  // and then only to agree on a hardware fabric.
  AssembledDevice(EarlyState& early, pmi::Client& launcher, bool all_ranks_call);
  ~AssembledDevice();

  Vci& open_channel(int channel) override;
  bool connect(Vc& vc) noexcept override { return network_.connect(vc); }
  bool hang_up(Vc& vc) noexcept override { return network_.hang_up(vc); }
  void loop_back(Vc& self, const Header& header, Bytes payload) noexcept override;
  bool handle_stall(Vc& sender, const Header& header, Bytes payload) noexcept override;
  void letting_go(ChannelSet channels) noexcept override;
  void relieve_helper() noexcept override { helper.relieve(); }

  Vci first;
  Helper helper{*this};

 private:
  Network network_;
  std::array<std::unique_ptr<Vci>, kMostChannels> later_;
  std::array<Ref<MatchQueues>, 3> well_known_;
};

}  // namespace tern::ch3

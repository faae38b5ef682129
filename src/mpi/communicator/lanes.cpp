#include "mpi/communicator/lanes.hpp"

#include <algorithm>
#include <array>

#include "mpi/communicator/draft.hpp"

namespace tern::mpi {

namespace {

bool all_assert_no_any_tag(Comm& comm) {
  const Records<int> asserted = collect(comm, comm.hints.no_any_tag ? 1 : 0);
  return std::ranges::count(asserted.local, 0) + std::ranges::count(asserted.remote, 0) == 0;
}

}  // namespace

void open_lanes(Comm& comm) {
  if (comm.channel() == 0 || !all_assert_no_any_tag(comm)) return;
  // Channel 0 is left to the predefined communicators and the network.
  const int channels = ch3::channel_count() - 1;
  using Ids = std::array<ch3::ContextId, Comm::kLanes>;
  Ids own{};
  std::vector<Ref<Comm>> lanes;
  lanes.reserve(Comm::kLanes);
  for (int lane = 0; lane < Comm::kLanes; ++lane) {
    own[lane] = lanes.emplace_back(make_ref<Comm>())->context_id();
  }
  const Records<Ids> all = collect(comm, own);
  for (int number = 0; number < Comm::kLanes; ++number) {
    std::vector<ch3::ContextId> ids;
    for (const Ids& each : comm.is_inter() ? all.remote : all.local) ids.push_back(each[number]);
    Comm& lane = *lanes[number];
    lane.members = comm.members;
    lane.bind(&comm.destinations(), comm.rank(), std::move(ids),
              1 + (comm.channel() - 1 + number) % channels);
    // Calls reach it by a handle, which no user sees.
    static_cast<void>(lane.handle());
  }
  for (const Ref<Comm>& lane : lanes) {
    lane->whole = &comm;
    lane->user_references = 1;
  }
  comm.lanes = std::move(lanes);
}

}  // namespace tern::mpi

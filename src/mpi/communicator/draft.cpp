#include "mpi/communicator/draft.hpp"

#include "coll/state.hpp"
#include "mpi/communicator/ties.hpp"

namespace tern::mpi {
namespace {

void bind(Comm& comm, const Side& destinations, ch3::ContextId ContextIds::*which, int rank,
          int channel) {
  std::vector<ch3::ContextId> ids;
  ids.reserve(destinations.ids.size());
  for (const ContextIds& each : destinations.ids) ids.push_back(each.*which);
  comm.bind(destinations.members, rank, std::move(ids), channel);
}

bool may_leave_first_channel(const Side& side) {
  const ch3::Node own = ch3::node_of(ch3::self());
  for (int rank = 0; rank < side.members->size(); ++rank) {
    const ch3::Process member = side.members->at(rank);
    if (side.ids[rank].channel == 0 || !member.job->is_own() || ch3::node_of(member) != own) {
      return false;
    }
  }
  return true;
}

// The first rank's proposal, if all are of one node and all have made one.
int agreed_channel(const Comm& comm, const Side& local, const Side& remote) {
  if (!may_leave_first_channel(local)) return 0;
  if (comm.is_inter() && !may_leave_first_channel(remote)) return 0;
  return (comm.is_inter() && !comm.is_low_group ? remote : local).ids[0].channel;
}

}  // namespace

const Comm& finished(const Comm& comm) {
  coll::check_finished(comm);
  return comm;
}

Draft::Draft(Kind kind) : comm_(make_ref<Comm>()) {
  comm_->channel_share = ch3::ChannelShare::least_used();
  if (kind == Kind::inter) comm_->local = make_ref<Comm>();
}

Draft::Draft(Kind kind, const Comm& parent) : Draft(kind) {
  comm_->error_handler = parent.error_handler;
  comm_->session = parent.session;
  comm_->is_low_group = kind == Kind::intra || parent.is_low_group;
}

ContextIds Draft::ids() const noexcept {
  return {comm_->context_id(), comm_->is_inter() ? comm_->local->context_id() : 0,
          comm_->channel_share.channel()};
}

Ref<Comm> Draft::finish(const Side& local, int rank, const Side& remote) {
  const int channel = agreed_channel(*comm_, local, remote);
  comm_->channel_share = ch3::ChannelShare(channel);
  comm_->members = local.members;
  if (comm_->is_inter()) {
    comm_->local->members = local.members;
    bind(*comm_->local, local, &ContextIds::local, rank, channel);
  }
  bind(*comm_, comm_->is_inter() ? remote : local, &ContextIds::own, rank, channel);
  tie(*comm_);
  return comm_;
}

}  // namespace tern::mpi

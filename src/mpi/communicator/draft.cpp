#include "mpi/communicator/draft.hpp"

#include "coll/state.hpp"
#include "mpi/communicator/ties.hpp"

namespace tern::mpi {
namespace {

void bind(Comm& comm, const Side& destinations, ch3::ContextId ContextIds::*which, int rank) {
  std::vector<ch3::ContextId> ids;
  ids.reserve(destinations.mailboxes.size());
  for (const ContextIds& each : destinations.mailboxes) ids.push_back(each.*which);
  comm.bind(destinations.members, rank, std::move(ids));
}

}  // namespace

const Comm& finished(const Comm& comm) {
  coll::check_finished(comm);
  return comm;
}

Draft::Draft(Kind kind) : comm_(make_ref<Comm>()) {
  if (kind == Kind::inter) comm_->local = make_ref<Comm>();
}

Draft::Draft(Kind kind, const Comm& parent) : Draft(kind) {
  comm_->error_handler = parent.error_handler;
  comm_->session = parent.session;
  comm_->is_low_group = kind == Kind::intra || parent.is_low_group;
}

ContextIds Draft::mailboxes() const noexcept {
  return {comm_->context_id(), comm_->is_inter() ? comm_->local->context_id() : 0};
}

Ref<Comm> Draft::finish(const Side& local, int rank, const Side& remote) {
  comm_->members = local.members;
  if (comm_->is_inter()) {
    comm_->local->members = local.members;
    bind(*comm_->local, local, &ContextIds::local, rank);
  }
  bind(*comm_, comm_->is_inter() ? remote : local, &ContextIds::own, rank);
  tie(*comm_);
  return comm_;
}

}  // namespace tern::mpi

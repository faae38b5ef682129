// Duplication, blocking or not.
#include "api/communicator.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/draft.hpp"
#include "mpi/communicator/hints.hpp"
#include "mpi/communicator/lanes.hpp"

namespace tern::mpi {
namespace {

Ref<Comm> finish_clone(Draft& draft, const Comm& parent, Records<ContextIds> all) {
  return draft.finish({parent.members, std::move(all.local)}, parent.rank(),
                      {&parent.destinations(), std::move(all.remote)});
}

class PendingClone : public coll::Sequel {
 public:
  // Gives the new communicator, which works once the request is complete.
  static Ref<Comm> start(Comm& parent, ch3::Request*& request) {
    auto pending = std::make_unique<PendingClone>(parent);
    Ref<Comm> comm(&pending->draft_.comm());
    // Programs ask for its rank and size too early, so those are right already.
    comm->members = parent.members;
    comm->bind(Group::empty().members, parent.rank());
    Records<ContextIds>& all = pending->all_;
    const Buffer own = Records<ContextIds>::block(&pending->own_);
    const Buffer peers =
        Records<ContextIds>::block((parent.is_inter() ? all.remote : all.local).data());
    request = &coll::start_allgather(parent, own, peers, std::move(pending),
                                     parent.is_inter() ? all.local.data() : nullptr);
    return comm;
  }

  explicit PendingClone(Comm& parent)
      : parent_(&parent), draft_(parent), own_(draft_.ids()), all_(parent) {}

  int finish(int error) noexcept override {
    if (error != MPI_SUCCESS) return error;
    return error_of([&] { finish_clone(draft_, *parent_, std::move(all_)); });
  }

 private:
  Ref<Comm> parent_;
  Draft draft_;
  ContextIds own_;
  Records<ContextIds> all_;
};

// After the exchange has at least begun, so that a callback which fails leaves no peer waiting.
void inherit(Comm& parent, const Info* info, Comm& copy) {
  copy.topology = parent.topology;
  apply_hints(copy, info);
  copy_attributes(parent, copy);
}

}  // namespace

Ref<Comm> clone(Comm& parent) {
  Draft draft(parent);
  return finish_clone(draft, parent, collect(parent, draft.ids()));
}

// Attributes come last, so that a callback which fails leaves no peer waiting.
void comm_dup_with_info(Comm& comm, const Info* info, Ref<Comm>& newcomm) {
  newcomm = clone(comm);
  apply_hints(*newcomm, info);
  open_lanes(*newcomm);
  inherit(comm, nullptr, *newcomm);
}

void comm_dup(Comm& comm, Ref<Comm>& newcomm) {
  newcomm = clone(comm);
  inherit(comm, nullptr, *newcomm);
}

void comm_idup_with_info(Comm& comm, const Info* info, Ref<Comm>& newcomm, ch3::Request*& request) {
  newcomm = PendingClone::start(comm, request);
  try {
    inherit(comm, info, *newcomm);
  } catch (...) {
    request->release();
    throw;
  }
}

void comm_idup(Comm& comm, Ref<Comm>& newcomm, ch3::Request*& request) {
  comm_idup_with_info(comm, nullptr, newcomm, request);
}

}  // namespace tern::mpi

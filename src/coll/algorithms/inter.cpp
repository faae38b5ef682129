// Collectives of an intercommunicator. Most are a collective in each group, joined by messages
// between the two ranks 0.
#include "coll/algorithms/patterns.hpp"
#include "coll/selection.hpp"

namespace tern::coll {

namespace {

struct Between {
  [[nodiscard]] bool leads() const noexcept { return local.rank == 0; }
  [[nodiscard]] Buffer scratch_on_leader(const Buffer& model) const {
    return leads() ? local.steps.scratch(model.count, *model.type) : model;
  }

  void share(const Buffer& buffer) const { perform(local, {Kind::bcast, no_buffer(), buffer}); }
  // The local group's total, which only its leader has.
  [[nodiscard]] Buffer total() const {
    const Buffer result = scratch_on_leader(call.send);
    perform(local, {Kind::reduce, call.send, result, 0, call.op});
    return result;
  }

  void as_root() const;
  void opposite_root() const;
  void allgather() const;
  void alltoall() const;
  void reduce_scatter() const;

  const Team& local;
  const Team& remote;
  const Call& call;
};

void Between::as_root() const {
  if (call.kind == Kind::bcast) {
    remote.send(call.receive, 0);
    return;
  }
  if (call.kind == Kind::reduce) {
    remote.receive(call.receive, 0);
    return;
  }
  for (int member = 0; member < remote.size; ++member) {
    if (call.kind == Kind::gather || call.kind == Kind::gatherv) {
      remote.receive(call.receive.at(member), member, Fit::up_to);
    } else {
      remote.send(call.send.at(member), member);
    }
    if (member % kWindow == kWindow - 1) remote.await();
  }
}

void Between::opposite_root() const {
  if (call.kind == Kind::bcast) {
    if (leads()) remote.receive_now(call.receive, call.root);
    share(call.receive);
  } else if (call.kind == Kind::reduce) {
    const Buffer result = total();
    if (leads()) remote.send(result, call.root);
  } else if (call.kind == Kind::gather || call.kind == Kind::gatherv) {
    remote.send(call.send, call.root);
  } else {
    remote.receive(call.receive, call.root, Fit::up_to);
  }
}

// A barrier is an allgather of nothing.
void Between::allgather() const {
  const Gathering gathering(local, call.receive, remote.size);
  const Slices& slices = gathering.slices();
  if (call.kind == Kind::allgatherv) {
    // Only the other group knows the counts of this one.
    remote.send(call.send, 0);
    for (int member = 0; leads() && member < remote.size; ++member) {
      remote.receive(slices.at(member), member);
    }
    remote.await();
  } else {
    const Buffer ours = local.steps.scratch_bytes(leads() ? call.send.bytes() * local.size : 0);
    perform(local, {Kind::gather, call.send, Buffer::of_bytes(ours.base, call.send.bytes())});
    if (leads()) remote.exchange(ours, 0, slices.whole, 0);
  }
  share(slices.whole);
  gathering.deliver();
}

void Between::alltoall() const {
  for_distances(remote, std::max(local.size, remote.size), 0, [&](int to, int from) {
    if (from < remote.size) remote.receive(call.receive.at(from), from, Fit::up_to);
    if (to < remote.size) remote.send(call.send.at(to), to);
  });
}

void Between::reduce_scatter() const {
  const Buffer ours = total();
  const Buffer theirs = scratch_on_leader(call.send);
  if (leads()) remote.exchange(ours, 0, theirs, 0);
  const Tree tree(local, 0);
  const Slices slices = Slices::counted_as(local.steps, call.receive, local.size, theirs.base);
  scatter_down(local, tree, for_subtree(local, tree, slices),
               part(call.receive, 0, call.receive.count_at(local.rank)));
}

}  // namespace

void perform_between(const Team& local, const Team& remote, const Call& call) {
  const Between between{local, remote, call};
  switch (call.kind) {
    case Kind::barrier:
    case Kind::allgather:
    case Kind::allgatherv:
      between.allgather();
      break;
    case Kind::alltoall:
    case Kind::alltoallv:
      between.alltoall();
      break;
    case Kind::allreduce: {
      const Buffer ours = between.total();
      if (between.leads()) remote.exchange(ours, 0, call.receive, 0);
      between.share(call.receive);
      break;
    }
    case Kind::reduce_scatter:
      between.reduce_scatter();
      break;
    default:
      if (call.root == MPI_ROOT) {
        between.as_root();
      } else if (call.root != MPI_PROC_NULL) {
        between.opposite_root();
      }
  }
  local.await();
}

}  // namespace tern::coll

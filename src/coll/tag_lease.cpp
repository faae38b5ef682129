#include "coll/tag_lease.hpp"

#include "coll/state.hpp"

namespace tern::coll {

namespace {

constexpr std::uint64_t kTags = persistent_tag(0) - private_tag(0);

bool holds_anywhere(Comm& comm, bool here) {
  int known = here ? 1 : 0;
  // An intercommunicator gives the other group's answer, and the second time that includes ours.
  for (int turn = 0; turn < (comm.is_inter() ? 2 : 1); ++turn) {
    int heard = 0;
    allreduce(comm, &known, {&heard, 1, Datatype::predefined(MPI_INT)}, Op::predefined(MPI_LOR));
    known |= heard;
  }
  return known != 0;
}

int free_tag(Comm& comm) {
  State& state = State::of(comm);
  while (true) {
    const std::uint64_t number = state.persistent_calls++;
    const int tag = persistent_tag(number);
    if (number < kTags || !holds_anywhere(comm, state.leased_tags.contains(tag))) return tag;
  }
}

}  // namespace

TagLease::TagLease(Comm& comm) : comm_(&comm), tag_(free_tag(comm)) {
  State::of(comm).leased_tags.insert(tag_);
}

TagLease::~TagLease() { State::of(*comm_).leased_tags.erase(tag_); }

}  // namespace tern::coll

// A communicator under construction. Every constructor works alike: each process opens its new
// contexts, the processes tell each other the ids, and each then finishes on its own. Nothing is
// agreed on and nothing is global, so any number of constructions may overlap.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "coll/coll.hpp"
#include "comm/comm.hpp"

namespace tern::mpi {

// What one process opened.
struct ContextIds {
  ch3::ContextId own = 0;
  ch3::ContextId local = 0;  // of an intercommunicator's Comm::local
  int channel = 0;           // that it proposes
};

// One group of the new communicator.
struct Side {
  Ref<ch3::RankMap> members;
  std::vector<ContextIds> ids;  // by rank
};

class Draft {
 public:
  enum class Kind { intra, inter };

  explicit Draft(Kind kind);
  // Inherits the parent's error handler and session.
  Draft(Kind kind, const Comm& parent);
  // Of the parent's kind, too.
  explicit Draft(const Comm& parent)
      : Draft(parent.is_inter() ? Kind::inter : Kind::intra, parent) {}

  // It has no peers until it is finished.
  [[nodiscard]] Comm& comm() const noexcept { return *comm_; }
  [[nodiscard]] ContextIds ids() const noexcept;

  // `rank` is this process's, in `local`. `remote` matters only to an intercommunicator.
  Ref<Comm> finish(const Side& local, int rank, const Side& remote = {});

 private:
  Ref<Comm> comm_;
};

// Throws for the result of an MPI_Comm_idup that has not completed.
const Comm& finished(const Comm& comm);

// One record from each process of a communicator, by rank.
template <class Record>
struct Records {
  static_assert(std::has_unique_object_representations_v<Record>);

  explicit Records(const Comm& comm)
      : local(finished(comm).size()), remote(comm.is_inter() ? comm.peer_count() : 0) {}
  static Buffer block(const Record* first) { return Buffer::of_bytes(first, sizeof(Record)); }

  std::vector<Record> local;
  std::vector<Record> remote;  // empty for an intracommunicator
};

// Collective.
template <class Record>
Records<Record> collect(Comm& comm, const Record& own) {
  Records<Record> all(comm);
  // First, so that both groups hear of a death in either.
  if (comm.is_inter()) coll::allgather(comm, all.block(&own), all.block(all.remote.data()));
  coll::allgather(comm.is_inter() ? *comm.local : comm, all.block(&own),
                  all.block(all.local.data()));
  return all;
}

}  // namespace tern::mpi

// The bytes that a call may touch, counted from its buffer argument. Invalid arguments give an
// empty span, so that the library gets them as they are.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <numeric>

namespace shim {

struct Span {
  MPI_Count begin = 0;
  MPI_Count end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] MPI_Count size() const { return end - begin; }
  [[nodiscard]] Span shifted(MPI_Count bytes) const { return {begin + bytes, end + bytes}; }
  [[nodiscard]] Span with(Span other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

MPI_Count extent_of(MPI_Datatype type);
Span block(MPI_Count count, MPI_Datatype type, MPI_Count times = 1);

// Of a v collective, whose displacements are in elements, or a w collective, whose are in bytes.
template <class Count, class Displacement, class Types>
Span blocks(int number, const Count* counts, const Displacement* displacements, Types types) {
  Span all;
  for (int i = 0; counts != nullptr && displacements != nullptr && i < number; ++i) {
    if (counts[i] < 0) return {};
    if (counts[i] == 0) continue;
    if constexpr (std::is_same_v<Types, const MPI_Datatype*>) {
      if (types != nullptr) all = all.with(block(counts[i], types[i]).shifted(displacements[i]));
    } else {
      all = all.with(block(counts[i], types).shifted(displacements[i] * extent_of(types)));
    }
  }
  return all;
}

// This rank's part in a collective.
struct Role {
  explicit Role(MPI_Comm comm, int root = MPI_PROC_NULL);

  // Of MPI_Reduce_scatter: all the blocks, or this rank's.
  template <class Count>
  [[nodiscard]] MPI_Count scattered(const Count* counts, bool all) const {
    if (counts == nullptr || members == 0) return 0;
    return all ? std::accumulate(counts, counts + members, MPI_Count{0}) : counts[rank];
  }

  int rank = 0;
  int members = 0;
  int peers = 0;
  int indegree = 0;
  int outdegree = 0;
  bool is_root = false;
  bool faces_root = false;
};

}  // namespace shim

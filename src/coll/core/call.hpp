// One process's arguments to a collective.
//
// A Call borrows its arrays, which are needed only until its steps have been emitted.
#pragma once

#include <cstdint>

#include "comm/comm.hpp"
#include "datatype/op.hpp"
#include "util/integers.hpp"

namespace tern::coll {

// Those with a shared-memory algorithm come first. The w forms count as v forms.
enum class Kind : std::uint8_t {
  barrier,
  bcast,
  reduce,
  allreduce,
  allgather,
  alltoall,
  allgatherv,
  alltoallv,
  gather,
  gatherv,
  scatter,
  scatterv,
  reduce_scatter,
  scan,
  exscan,
  neighbor,
};
constexpr int kKinds = static_cast<int>(Kind::neighbor) + 1;

// Integer arithmetic, since MPI_BOTTOM is null.
inline void* displaced(const void* base, Aint bytes) noexcept {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

// The arrays of a v or w form. With `types`, displacements are in bytes.
struct Varying {
  Integers counts;
  Integers displacements;
  const MPI_Datatype* types = nullptr;
  const Buffer* listed = nullptr;  // in place of all those, for Blocks::at
};

// One buffer or, where the collective has a block for each peer, the first of them.
struct Blocks : Buffer {
  Blocks(const Buffer& first, const Varying* varying = nullptr) noexcept
      : Buffer(first), varying(varying) {}

  [[nodiscard]] Count count_at(int index) const noexcept {
    return varying == nullptr ? count : varying->counts[index];
  }
  [[nodiscard]] Buffer at(int index) const noexcept {
    if (varying == nullptr) return {displaced(base, index * count * type->extent), count, *type};
    if (varying->listed != nullptr) return varying->listed[index];
    const Count place = varying->displacements[index];
    if (varying->types == nullptr) {
      return {displaced(base, place * type->extent), count_at(index), *type};
    }
    if (count_at(index) == 0) return Buffer::of_bytes(base, 0);  // whose type may be null
    return {displaced(base, place), count_at(index), *Datatype::find(varying->types[index])};
  }

  const Varying* varying;
};

// For a buffer that the collective ignores on this process.
inline Blocks no_buffer() noexcept { return Buffer::of_bytes(nullptr, 0); }

// A broadcast's buffer is `receive`. Both buffers of a reduction have its count and type, except
// that reduce-scatter sends the whole vector and has a `receive` with each rank's count and no
// displacements. Either base may be MPI_IN_PLACE; the algorithms get the buffer that it stands for.
struct Call {
  Kind kind;
  Blocks send = no_buffer();
  Blocks receive = no_buffer();
  int root = 0;
  const Op* op = nullptr;
  // Of a neighbourhood collective: `send` is one block, for every neighbour.
  bool one_for_all = false;
  // Set on the way to the algorithms.
  bool in_place = false;
  // The program called it, and not the library for some purpose of its own.
  bool by_user = false;
};

}  // namespace tern::coll

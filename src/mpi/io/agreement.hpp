// For collective calls on files, which succeed on every process or fail on every one.
// Only from_all takes memory and time in proportion to the processes.
#pragma once

#include <array>
#include <new>
#include <string_view>
#include <vector>

#include "coll/coll.hpp"
#include "datatype/op.hpp"

namespace tern::io {

// Each process's value, by rank.
template <class T>
std::vector<T> from_all(Comm& comm, const T& own) {
  static_assert(std::has_unique_object_representations_v<T>);
  std::vector<T> all(comm.size());
  coll::allgather(comm, Buffer::of_bytes(&own, sizeof own),
                  Buffer::of_bytes(all.data(), sizeof own));
  return all;
}

template <class T>
void take_from_first(Comm& comm, T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  coll::broadcast(comm, Buffer::of_bytes(&value, sizeof value), 0);
}

// In each place, the greatest of all processes' values.
template <std::size_t kLength>
std::array<Count, kLength> greatest_of_all(Comm& comm, const Count (&own)[kLength]) {
  std::array<Count, kLength> greatest{};
  coll::allreduce(comm, own, {greatest.data(), kLength, Datatype::predefined(MPI_COUNT)},
                  Op::predefined(MPI_MAX));
  return greatest;
}

bool same_on_all(Comm& comm, Count value);
// Throws unless it is.
void require_same(Comm& comm, Count value, std::string_view argument);

// A process's error, or its success, on the way to the others.
struct Verdict {
  static Verdict of(int code, std::string_view text) noexcept;
  [[nodiscard]] Error heard_from(int rank) const;

  int error_class = MPI_SUCCESS;
  std::array<char, MPI_MAX_ERROR_STRING> message{};
};

// Throws this process's own error, or else that of the lowest rank that has one.
void share_failure(Comm& comm, const Error* own);

// Runs the action here, waits until all have run theirs, and throws if any of them did.
template <class Action>
void together(Comm& comm, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    share_failure(comm, &error);
  } catch (const std::bad_alloc&) {
    const Error error(MPI_ERR_NO_MEM, "out of memory");
    share_failure(comm, &error);
  }
  share_failure(comm, nullptr);
}

}  // namespace tern::io

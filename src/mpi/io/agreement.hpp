// For collective calls on files, which succeed on every process or fail on every one.
#pragma once

#include <string_view>
#include <vector>

#include "coll/coll.hpp"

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

// Throws unless every process gives the same value.
void require_same(Comm& comm, Count value, std::string_view argument);

// Throws this process's own error, or else that of the lowest rank that has one.
void share_failure(Comm& comm, const Error* own);

// Runs the action here, waits until all have run theirs, and throws if any of them did.
template <class Action>
void together(Comm& comm, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    share_failure(comm, &error);
  }
  share_failure(comm, nullptr);
}

}  // namespace tern::io

// MPI_T's conventions for arguments, and its handles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

#include "comm/info.hpp"
#include "mpid/ch3/match/context_table.hpp"

namespace tern::mpi::tools {

// Nobody sees a message, so none is made.
[[noreturn]] void refuse(int code);

// For an output that the caller may leave out.
template <class T>
void give(T* output, std::type_identity_t<T> value) noexcept {
  if (output != nullptr) *output = value;
}

// With no buffer, or a length of 0, it gives the length that is needed.
void give_string(std::string_view text, char* buffer, int* length) noexcept;

// Refuses anything but an info object or MPI_INFO_NULL.
void check_info(MPI_Info info);

// Of the communicator whose handle the pointer leads to. It outlasts the communicator.
Ref<ch3::MatchQueues> queues_behind(const void* obj_handle);

template <class All>
const auto& at(const All& all, int index) {
  if (index < 0 || index >= std::ssize(all)) refuse(MPI_T_ERR_INVALID_INDEX);
  return all[index];
}

template <class All, class Matches>
int index_where(const All& all, Matches matches) {
  const auto found = std::find_if(all.begin(), all.end(), matches);
  if (found == all.end()) refuse(MPI_T_ERR_INVALID_NAME);
  return static_cast<int>(found - all.begin());
}

// A handle's value is never given twice, so that one which has been freed is always refused.
std::uintptr_t next_handle() noexcept;

template <class Handle, class T, int kInvalid = MPI_T_ERR_INVALID_HANDLE>
struct HandleTable : std::map<Handle, T> {
  Handle add(T object) {
    return this->emplace(reinterpret_cast<Handle>(next_handle()), std::move(object)).first->first;
  }
  T& of(Handle handle) {
    const auto found = this->find(handle);
    if (found == this->end()) refuse(kInvalid);
    return found->second;
  }
  void free(Handle& handle) {
    if (this->erase(handle) == 0) refuse(kInvalid);
    handle = nullptr;
  }
};

// The one T, which is never destroyed: tools call MPI_T from their exit handlers.
template <class T>
T& lasting() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace tern::mpi::tools

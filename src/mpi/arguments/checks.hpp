// Checks of the user's arguments. Entry points make most of them; an implementation makes those
// that the API table marks raw. Each throws the standard's class and names the argument.
//
// A check that passes is a compare and a branch: all else is out of line.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/comm.hpp"
#include "datatype/datatype.hpp"
#include "mpi/arguments/handles.hpp"
#include "util/integers.hpp"

namespace tern {
class Group;
class Info;
class Op;
class Session;
namespace ch3 {
struct Request;
}
}  // namespace tern

namespace tern::mpi {

// Which of a collective's three calls was made. A blocking one gives no request.
enum class Form : std::uint8_t { blocking, nonblocking, persistent };

// Stands for MPI_ANY_TAG on a communicator that has lanes, so that the usual check refuses it.
constexpr int kRefusedAnyTag = -0x5a5a5a5a;

struct BufferNames {
  const char* base;
  const char* count;
  const char* type;
};

namespace detail {
[[noreturn, gnu::cold, gnu::noinline]] void null_pointer(const char* argument);
[[noreturn, gnu::cold, gnu::noinline]] void negative(Count value, const char* argument,
                                                     int error_class);
[[noreturn, gnu::cold, gnu::noinline]] void bad_rank(int rank, const Comm& comm,
                                                     const char* argument, const char* also_allowed,
                                                     int error_class = MPI_ERR_RANK);
[[noreturn, gnu::cold, gnu::noinline]] void bad_tag(int tag, const char* argument, bool may_be_any);
[[noreturn, gnu::cold, gnu::noinline]] void not_committed(const char* argument);
[[gnu::cold, gnu::noinline]] const Datatype& check_unusual_buffer(const void* base, Count count,
                                                                  MPI_Datatype type,
                                                                  const BufferNames& names);
[[gnu::cold, gnu::noinline]] void check_unusual_root(int root, const Comm& comm);

inline bool is_peer(int rank, const Comm& comm) noexcept {
  return static_cast<unsigned>(rank) < static_cast<unsigned>(comm.peer_count());
}
}  // namespace detail

template <class T>
void check_pointer(T* pointer, const char* argument) {
  if (pointer == nullptr) detail::null_pointer(argument);
}

// An empty array may be null.
inline void check_array(const void* array, Count length, const char* argument) {
  if (array == nullptr && length > 0) detail::null_pointer(argument);
}

inline void check_not_negative(Count value, const char* argument, int error_class) {
  if (value < 0) detail::negative(value, argument, error_class);
}
void check_not_negative(Integers values, const char* argument, int error_class);

// A rank of the group that messages go to, and nothing else.
inline void check_rank(int rank, const Comm& comm, const char* argument) {
  if (!detail::is_peer(rank, comm)) detail::bad_rank(rank, comm, argument, "");
}

inline void check_destination(int rank, const Comm& comm, const char* argument) {
  if (!detail::is_peer(rank, comm) && rank != MPI_PROC_NULL) {
    detail::bad_rank(rank, comm, argument, ", or MPI_PROC_NULL");
  }
}

inline void check_source(int rank, const Comm& comm, const char* argument) {
  // MPI_ANY_SOURCE and MPI_PROC_NULL are -2 and -1, so what is allowed is one range.
  if (rank < MPI_ANY_SOURCE || rank >= comm.peer_count()) {
    detail::bad_rank(rank, comm, argument, ", MPI_ANY_SOURCE or MPI_PROC_NULL");
  }
}

// An intercommunicator also takes MPI_ROOT and MPI_PROC_NULL.
inline void check_root(int root, const Comm& comm) {
  if (!detail::is_peer(root, comm)) detail::check_unusual_root(root, comm);
}

// MPI_TAG_UB is the largest int.
inline void check_tag(int tag, const char* argument) {
  if (tag < 0) detail::bad_tag(tag, argument, false);
}

inline void check_receive_tag(int tag, const char* argument) {
  if (tag < MPI_ANY_TAG) detail::bad_tag(tag, argument, true);
}

// Refuses null and MPI_STATUS_IGNORE.
void check_status(const MPI_Status* status, const char* argument);
void check_intracommunicator(const Comm& comm, const char* argument);
void check_intercommunicator(const Comm& comm, const char* argument);

inline bool is_null_or_in_place(const void* base) noexcept {
  return reinterpret_cast<std::uintptr_t>(base) + 1 <= 1;
}

inline Datatype& committed_type(MPI_Datatype handle, const char* argument) {
  auto& type = object<Datatype>(handle, argument);
  if (!type.committed) detail::not_committed(argument);
  return type;
}

// Refuses MPI_IN_PLACE, and a null address unless the type's displacements are absolute. With a
// count of 0, any address will do, and MPI_DATATYPE_NULL counts as MPI_BYTE.
[[gnu::always_inline]] inline Buffer checked_buffer(const void* base, Count count,
                                                    MPI_Datatype handle, const BufferNames& names) {
  const Datatype* type = detail::held<Datatype>(handle);
  Count bytes = 0;
  if (type == nullptr || !type->committed || count < 0 ||
      (is_null_or_in_place(base) && count != 0) ||
      __builtin_mul_overflow(count, type->size, &bytes)) [[unlikely]] {
    type = &detail::check_unusual_buffer(base, count, handle, names);
  }
  return {base, count, *type};
}

// A buffer, count and datatype that this process may have to ignore, so far unchecked.
struct RawBuffer {
  [[nodiscard]] bool in_place() const noexcept { return base == MPI_IN_PLACE; }
  [[nodiscard]] Buffer checked() const { return checked_buffer(base, count, type, names); }
  // The same count and type at another address, as a reduction's send buffer has.
  [[nodiscard]] Buffer checked_at(const void* other, const char* argument) const {
    return checked_buffer(other, count, type, {argument, names.count, names.type});
  }

  const void* base;
  Count count;
  MPI_Datatype type;
  const BufferNames& names;
};

// Each gives a raw array its length, once it is known to count here.
Integers checked_counts(Integers counts, std::size_t length, const char* argument);
Integers checked_displacements(Integers displacements, std::size_t length, const char* argument);
// The types need not be committed.
std::vector<Datatype*> datatypes_of(const MPI_Datatype* handles, Count length,
                                    const char* argument);

// Writes as much as fits in `capacity` bytes, with a terminating null.
void copy_string(std::string_view text, char* to, std::size_t capacity) noexcept;
// The same for calls whose length is the capacity on entry, and the size needed on return.
void copy_string_and_size(std::string_view text, char* to, int& length, const char* argument);

}  // namespace tern::mpi

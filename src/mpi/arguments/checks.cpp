#include "mpi/arguments/checks.hpp"

#include <climits>

#include "coll/state.hpp"

namespace tern::mpi {

void detail::null_pointer(const char* argument) {
  const bool is_status = std::string_view(argument).starts_with("status");
  fail(MPI_ERR_ARG, "{} is a null pointer{}", argument,
       is_status ? "; to have no status, pass MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE" : "");
}

void detail::negative(Count value, const char* argument, int error_class) {
  fail(error_class, "{} is {}, but must not be negative", argument, value);
}

void detail::bad_rank(int rank, const Comm& comm, const char* argument, const char* also_allowed,
                      int error_class) {
  coll::check_finished(comm);
  fail(error_class, "{} is {}, but must be a rank of {}{} (0 to {}){}", argument, rank,
       comm.is_inter() ? "the remote group of " : "",
       comm.name.empty() ? "the communicator" : comm.name, comm.peer_count() - 1, also_allowed);
}

void detail::bad_tag(int tag, const char* argument, bool may_be_any) {
  if (tag == kRefusedAnyTag) {
    fail(MPI_ERR_TAG,
         "argument {} is MPI_ANY_TAG, but the communicator was made with mpi_assert_no_any_tag; "
         "name a tag, or make it without that hint",
         argument);
  }
  fail(MPI_ERR_TAG, "{} is {}, but must be from 0 to {}{}", argument, tag, INT_MAX,
       may_be_any ? ", or MPI_ANY_TAG" : "");
}

void detail::not_committed(const char* argument) {
  fail(MPI_ERR_TYPE, "{} has not been committed; call MPI_Type_commit first", argument);
}

const Datatype& detail::check_unusual_buffer(const void* base, Count count, MPI_Datatype type,
                                             const BufferNames& names) {
  check_not_negative(count, names.count, MPI_ERR_COUNT);
  if (count == 0 && type == MPI_DATATYPE_NULL) return Datatype::predefined(MPI_BYTE);
  const Datatype& found = committed_type(type, names.type);
  if (base == MPI_IN_PLACE) {
    fail(MPI_ERR_BUFFER, "{} is MPI_IN_PLACE, which is not allowed here", names.base);
  }
  if (base == nullptr && found.size > 0 && found.true_lower_bound == 0) {
    fail(MPI_ERR_BUFFER, "{} is a null pointer, but {} is {}", names.base, names.count, count);
  }
  if (Count bytes = 0; __builtin_mul_overflow(count, found.size, &bytes)) {
    fail(MPI_ERR_COUNT, "{} is {}, which at {} bytes each is more bytes than an MPI_Count holds",
         names.count, count, found.size);
  }
  return found;
}

void detail::check_unusual_root(int root, const Comm& comm) {
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) return;
  bad_rank(root, comm, "root", comm.is_inter() ? ", MPI_ROOT or MPI_PROC_NULL" : "", MPI_ERR_ROOT);
}

void check_not_negative(Integers values, const char* argument, int error_class) {
  const bool any = values.visit([&](const auto* each) {
    std::remove_cvref_t<decltype(*each)> signs = 0;
#pragma omp simd reduction(| : signs)
    for (std::size_t i = 0; i < values.size(); ++i) signs |= each[i];
    return signs < 0;
  });
  for (std::size_t i = 0; any && i < values.size(); ++i) {
    if (values[i] < 0) {
      detail::negative(values[i], fmt::format("{}[{}]", argument, i).c_str(), error_class);
    }
  }
}

void check_status(const MPI_Status* status, const char* argument) {
  if (status == nullptr || status == MPI_STATUS_IGNORE) {
    fail(MPI_ERR_ARG, "{} is {}, but this call needs a real status", argument,
         status == nullptr ? "a null pointer" : "MPI_STATUS_IGNORE");
  }
}

void check_intracommunicator(const Comm& comm, const char* argument) {
  if (comm.is_inter()) {
    fail(MPI_ERR_COMM, "{} is an intercommunicator, which this call does not take", argument);
  }
}

void check_intercommunicator(const Comm& comm, const char* argument) {
  if (!comm.is_inter()) fail(MPI_ERR_COMM, "{} is not an intercommunicator", argument);
}

Integers checked_displacements(Integers displacements, std::size_t length, const char* argument) {
  check_array(displacements.data(), static_cast<Count>(length), argument);
  return displacements.with_size(length);
}

Integers checked_counts(Integers counts, std::size_t length, const char* argument) {
  const Integers sized = checked_displacements(counts, length, argument);
  check_not_negative(sized, argument, MPI_ERR_COUNT);
  return sized;
}

std::vector<Datatype*> datatypes_of(const MPI_Datatype* handles, Count length,
                                    const char* argument) {
  check_array(handles, length, argument);
  std::vector<Datatype*> types(length);
  for (Count i = 0; i < length; ++i) {
    types[i] = detail::held<Datatype>(handles[i]);
    if (types[i] == nullptr) {
      detail::bad_handle(handles[i], MPI_DATATYPE_NULL, fmt::format("{}[{}]", argument, i).c_str());
    }
  }
  return types;
}

void copy_string(std::string_view text, char* to, std::size_t capacity) noexcept {
  if (capacity > 0) to[text.copy(to, capacity - 1)] = '\0';
}

void copy_string_and_size(std::string_view text, char* to, int& length, const char* argument) {
  if (length < 0) fail(MPI_ERR_ARG, "the length of {} is {}, which is negative", argument, length);
  check_array(to, length, argument);
  copy_string(text, to, length);
  length = static_cast<int>(text.size() + 1);
}

}  // namespace tern::mpi

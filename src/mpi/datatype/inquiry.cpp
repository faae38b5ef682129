// What a user can ask about a type or an address.
#include <algorithm>
#include <climits>

#include "api/datatype.hpp"
#include "mpi/arguments/names.hpp"

namespace tern::mpi {
namespace {

template <class Values>
[[gnu::always_inline]] inline void check_room(const Values& values, const void* array, Count room,
                                              const char* name) {
  if (room < std::ssize(values)) {
    fail(MPI_ERR_ARG, "max_{} is {}, but there are {}; ask MPI_Type_get_envelope for the numbers",
         name, room, values.size());
  }
  check_array(array, std::ssize(values), name);
}

void check_small_contents(const Datatype& type) {
  if (type.contents &&
      (!type.contents->large_counts.empty() || type.contents->integers.size() > INT_MAX)) {
    fail(MPI_ERR_TYPE, "the datatype was made with large counts; use the _c form of this call");
  }
}

}  // namespace

void type_size(Datatype& datatype, Count& size) { size = datatype.size; }

void type_get_extent(Datatype& datatype, Count& lb, Count& extent) {
  lb = datatype.lower_bound;
  extent = datatype.extent;
}

void type_get_true_extent(Datatype& datatype, Count& true_lb, Count& true_extent) {
  true_lb = datatype.true_lower_bound;
  true_extent = datatype.true_extent;
}

void type_extent(Datatype& datatype, MPI_Aint& extent) { extent = datatype.extent; }

void type_lb(Datatype& datatype, MPI_Aint& displacement) { displacement = datatype.lower_bound; }

void type_ub(Datatype& datatype, MPI_Aint& displacement) {
  displacement = datatype.lower_bound + datatype.extent;
}

void type_get_name(Datatype* datatype, std::string& type_name) {
  type_name = datatype != nullptr ? datatype->name : "MPI_DATATYPE_NULL";
}

void type_set_name(Datatype& datatype, std::string_view type_name) {
  datatype.name = object_name(type_name);
}

void type_get_envelope_c(Datatype& datatype, MPI_Count& num_integers, MPI_Count& num_addresses,
                         MPI_Count& num_large_counts, MPI_Count& num_datatypes, int& combiner) {
  if (!datatype.contents) {
    num_integers = num_addresses = num_large_counts = num_datatypes = 0;
    combiner = MPI_COMBINER_NAMED;
    return;
  }
  const Contents& contents = *datatype.contents;
  num_integers = std::ssize(contents.integers);
  num_addresses = std::ssize(contents.addresses);
  num_large_counts = std::ssize(contents.large_counts);
  num_datatypes = std::ssize(contents.types);
  combiner = contents.combiner;
}

void type_get_envelope(Datatype& datatype, int& num_integers, int& num_addresses,
                       int& num_datatypes, int& combiner) {
  check_small_contents(datatype);
  Count integers = 0;
  Count addresses = 0;
  Count large_counts = 0;
  Count datatypes = 0;
  type_get_envelope_c(datatype, integers, addresses, large_counts, datatypes, combiner);
  num_integers = static_cast<int>(integers);
  num_addresses = static_cast<int>(addresses);
  num_datatypes = static_cast<int>(datatypes);
}

void type_get_contents_c(Datatype& datatype, MPI_Count max_integers, MPI_Count max_addresses,
                         MPI_Count max_large_counts, MPI_Count max_datatypes, int* integers,
                         MPI_Aint* addresses, MPI_Count* large_counts, MPI_Datatype* datatypes) {
  if (!datatype.contents) {
    fail(MPI_ERR_TYPE, "{} has no contents; check for MPI_COMBINER_NAMED first",
         datatype.describe());
  }
  const Contents& contents = *datatype.contents;
  check_room(contents.integers, integers, max_integers, "integers");
  check_room(contents.addresses, addresses, max_addresses, "addresses");
  check_room(contents.large_counts, large_counts, max_large_counts, "large_counts");
  check_room(contents.types, datatypes, max_datatypes, "datatypes");
  std::copy(contents.integers.begin(), contents.integers.end(), integers);
  std::copy(contents.addresses.begin(), contents.addresses.end(), addresses);
  std::copy(contents.large_counts.begin(), contents.large_counts.end(), large_counts);
  for (const Ref<Datatype>& type : contents.types) *datatypes++ = give_handle(type.get());
}

void type_get_contents(Datatype& datatype, int max_integers, int max_addresses, int max_datatypes,
                       int* integers, MPI_Aint* addresses, MPI_Datatype* datatypes) {
  check_small_contents(datatype);
  type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes, integers, addresses,
                      nullptr, datatypes);
}

void get_address(const void* location, MPI_Aint& address) {
  address = reinterpret_cast<MPI_Aint>(location);
}

// Addresses wrap around.
MPI_Aint aint_add(MPI_Aint base, MPI_Aint disp) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) + disp);
}

MPI_Aint aint_diff(MPI_Aint addr1, MPI_Aint addr2) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(addr1) - addr2);
}

}  // namespace tern::mpi

// The caching calls of communicators and datatypes.
#include <climits>

#include "api/attributes.hpp"
#include "mpi/attributes/keyval.hpp"
#include "mpi/errors/codes.hpp"
#include "pmi/client.hpp"

namespace tern::mpi {
namespace {

constexpr Keyval::Subject kComm = Keyval::Subject::communicator;
constexpr Keyval::Subject kType = Keyval::Subject::datatype;

// Every communicator has the predefined attributes. Gives nothing for another key, and null where
// the value is unknown.
std::optional<int*> predefined_attribute(int keyval) {
  static const pmi::JobFacts& job = pmi::client().job();
  static int tag_bound = INT_MAX;
  static int host = MPI_PROC_NULL;
  static int io = MPI_ANY_SOURCE;
  static int wtime_is_global = 0;
  static int universe_size = job.universe_size;
  static int appnum = job.appnum;
  switch (keyval) {
    case MPI_TAG_UB:
      return &tag_bound;
    case MPI_HOST:
      return &host;
    case MPI_IO:
      return &io;
    case MPI_WTIME_IS_GLOBAL:
      return &wtime_is_global;
    case MPI_UNIVERSE_SIZE:
      return universe_size > 0 ? &universe_size : nullptr;
    case MPI_APPNUM:
      return appnum >= 0 ? &appnum : nullptr;
    case MPI_LASTUSEDCODE:
      return &last_used_code();
    default:
      return std::nullopt;
  }
}

void report(std::optional<void*> found, void*& value, bool& flag) {
  flag = found.has_value();
  if (found) value = *found;
}

}  // namespace

void comm_create_keyval(MPI_Comm_copy_attr_function* copy_fn,
                        MPI_Comm_delete_attr_function* delete_fn, int& keyval, void* extra_state) {
  keyval = Keyval::create(kComm, copy_fn, delete_fn, extra_state);
}

void comm_free_keyval(int& keyval) { Keyval::free(keyval, kComm); }

void comm_set_attr(Comm& comm, int keyval, void* attribute_val) {
  Keyval::named(keyval, kComm)->set_in(comm.attributes, comm.handle(), attribute_val);
}

void comm_get_attr(Comm& comm, int keyval, void*& attribute_val, bool& flag) {
  // The user's keys are negative.
  const std::optional<int*> predefined = keyval < 0 ? std::nullopt : predefined_attribute(keyval);
  if (!predefined) {
    report(Keyval::named(keyval, kComm)->value_in(comm.attributes), attribute_val, flag);
  } else if (*predefined != nullptr) {
    report(*predefined, attribute_val, flag);
  }
}

void comm_delete_attr(Comm& comm, int keyval) {
  Keyval::named(keyval, kComm)->delete_in(comm.attributes, comm.handle());
}

void type_create_keyval(MPI_Type_copy_attr_function* copy_fn,
                        MPI_Type_delete_attr_function* delete_fn, int& keyval, void* extra_state) {
  keyval = Keyval::create(kType, copy_fn, delete_fn, extra_state);
}

void type_free_keyval(int& keyval) { Keyval::free(keyval, kType); }

void type_set_attr(Datatype& datatype, int keyval, void* attribute_val) {
  Keyval::named(keyval, kType)->set_in(datatype.attributes, datatype.handle(), attribute_val);
}

void type_get_attr(Datatype& datatype, int keyval, void*& attribute_val, bool& flag) {
  report(Keyval::named(keyval, kType)->value_in(datatype.attributes), attribute_val, flag);
}

void type_delete_attr(Datatype& datatype, int keyval) {
  Keyval::named(keyval, kType)->delete_in(datatype.attributes, datatype.handle());
}

}  // namespace tern::mpi

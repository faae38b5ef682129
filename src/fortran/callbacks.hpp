// The calls that take Fortran's callbacks or attributes. Each is given the C function to make the
// call with, MPI_ or PMPI_, and then Fortran's arguments; it returns the error code.
#pragma once

#include <mpi.h>

namespace tern::fortran {

using Procedure = void (*)();

// Calls a Fortran subroutine whose last argument is ierror, and returns that.
template <class... Arguments>
int call_fortran(Procedure procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(procedure)(arguments..., &code);
  return code;
}

// C passes everything to reductions and error handlers by reference, as Fortran does. The low
// half of an MPI_File is its Fortran handle.
template <class Callback, class... Parameters, class... Arguments>
int with_same_callback(int (*call)(Callback*, Parameters...), Procedure procedure,
                       Arguments... arguments) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  return call(reinterpret_cast<Callback*>(procedure), arguments...);
}

// Value is MPI_Aint, or int in MPI 1's calls. Every subject's handle is an int, so the
// communicator's functions have the types of all.
template <class Value>
int create_keyval(decltype(PMPI_Comm_create_keyval)* call, Procedure copy, Procedure erase,
                  int* keyval, const Value* state);
template <class Value>
int get_attribute(decltype(PMPI_Comm_get_attr)* call, int object, int keyval, Value* value,
                  int* flag);
int set_comm_attribute(decltype(PMPI_Comm_set_attr)* call, int comm, int keyval, const int* value);
int set_comm_attribute(decltype(PMPI_Comm_set_attr)* call, int comm, int keyval,
                       const MPI_Aint* value);
int set_type_attribute(decltype(PMPI_Type_set_attr)* call, int type, int keyval,
                       const MPI_Aint* value);
int set_win_attribute(decltype(PMPI_Win_set_attr)* call, int win, int keyval,
                      const MPI_Aint* value);

int start_generalized(decltype(PMPI_Grequest_start)* call, Procedure query, Procedure free,
                      Procedure cancel, MPI_Aint* state, MPI_Request* request);

// Conversion is MPI_Datarep_conversion_function or its large twin.
template <class Conversion>
int register_datarep(int (*call)(const char*, Conversion*, Conversion*,
                                 MPI_Datarep_extent_function*, void*),
                     const char* name, Procedure read, Procedure write, Procedure extent,
                     const MPI_Aint* state);

}  // namespace tern::fortran

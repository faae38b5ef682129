// The callbacks of generalized requests and of data representations.
#include "fortran/callbacks.hpp"

#include <memory>

namespace tern::fortran {

void no_conversion() asm("mpi_conversion_fn_null_");
void f08_no_conversion() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
void f08_no_large_conversion() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");

namespace {

struct Generalized {
  // Programs count on seeing what a callback assigns to its extra_state. Their variable is touched
  // only then, since it may have been a temporary.
  template <class... Arguments>
  int call(Procedure procedure, Arguments*... arguments) {
    const MPI_Aint before = state;
    const int code = call_fortran(procedure, &state, arguments...);
    if (state != before) *variable = state;
    return code;
  }

  Procedure query;
  Procedure free;
  Procedure cancel;
  MPI_Aint state;
  MPI_Aint* variable;
};

int query_generalized(void* context, MPI_Status* status) {
  auto* request = static_cast<Generalized*>(context);
  return request->call(request->query, status);
}

int free_generalized(void* context) {
  const std::unique_ptr<Generalized> request(static_cast<Generalized*>(context));
  return request->call(request->free);
}

int cancel_generalized(void* context, int complete) {
  auto* request = static_cast<Generalized*>(context);
  return request->call(request->cancel, &complete);
}

struct Representation {
  Procedure read;
  Procedure write;
  Procedure extent;
  MPI_Aint state;
};

template <Procedure Representation::*kDirection, class Count>
int convert(void* user, MPI_Datatype type, Count count, void* file, MPI_Offset position,
            void* context) {
  auto* representation = static_cast<Representation*>(context);
  return call_fortran(representation->*kDirection, user, &type, &count, file, &position,
                      &representation->state);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* context) {
  auto* representation = static_cast<Representation*>(context);
  return call_fortran(representation->extent, &type, extent, &representation->state);
}

bool converts(Procedure procedure) {
  return procedure != no_conversion && procedure != f08_no_conversion &&
         procedure != f08_no_large_conversion;
}

}  // namespace

int start_generalized(decltype(PMPI_Grequest_start)* call, Procedure query, Procedure free,
                      Procedure cancel, MPI_Aint* state, MPI_Request* request) {
  auto* context = new Generalized{query, free, cancel, *state, state};
  const int code = call(query_generalized, free_generalized, cancel_generalized, context, request);
  if (code != MPI_SUCCESS) delete context;
  return code;
}

template <class Conversion>
int register_datarep(int (*call)(const char*, Conversion*, Conversion*,
                                 MPI_Datarep_extent_function*, void*),
                     const char* name, Procedure read, Procedure write, Procedure extent,
                     const MPI_Aint* state) {
  // A representation lasts as long as the process.
  auto* context = new Representation{read, write, extent, *state};
  Conversion* const reader = convert<&Representation::read>;
  Conversion* const writer = convert<&Representation::write>;
  const int code = call(name, converts(read) ? reader : nullptr, converts(write) ? writer : nullptr,
                        extent_in_file, context);
  if (code != MPI_SUCCESS) delete context;
  return code;
}

template int register_datarep(decltype(PMPI_Register_datarep)*, const char*, Procedure, Procedure,
                              Procedure, const MPI_Aint*);
template int register_datarep(decltype(PMPI_Register_datarep_c)*, const char*, Procedure, Procedure,
                              Procedure, const MPI_Aint*);

}  // namespace tern::fortran

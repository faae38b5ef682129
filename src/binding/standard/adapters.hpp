// The calls of the standard ABI that need more than their arguments translated.
//
// An adapter is given the native entry point and its arguments, and returns a native code. The
// user's callbacks arrive under their native types, but take the standard ABI's values.
#pragma once

#include <tuple>

#include "binding/generated/native.hpp"

namespace tern::standard {

// Those that wrap callbacks, in callbacks.cpp
int create_keyval(decltype(native::Comm_create_keyval)* call, MPI_Copy_function* copy,
                  MPI_Delete_function* erase, int* keyval, void* state);
int start_request(decltype(native::Grequest_start)* call, MPI_Grequest_query_function* query,
                  MPI_Grequest_free_function* release, MPI_Grequest_cancel_function* cancel,
                  void* state, MPI_Request* request);

template <class Function>
using Registrar = int(const char*, Function*, Function*, MPI_Datarep_extent_function*, void*);
template <class Function>
int register_representation(Registrar<Function>* call, const char* name, Function* read,
                            Function* write, MPI_Datarep_extent_function* extent, void* state);

void adapt_error_handler(MPI_Errhandler handler);
template <class Call, class Function>
int create_error_handler(Call* call, Function* function, MPI_Errhandler* handler) {
  const int code = call(function, handler);
  if (code == MPI_SUCCESS) adapt_error_handler(*handler);
  return code;
}

void adapt_op(MPI_Op op);
template <class Call, class Function>
int create_op(Call* call, Function* function, int commute, MPI_Op* op) {
  const int code = call(function, commute, op);
  if (code == MPI_SUCCESS) adapt_op(*op);
  return code;
}

// Those whose results hold constants
int get_attribute(decltype(native::Comm_get_attr)* call, int object, int keyval, void* value,
                  int* flag);
void translate_contents(MPI_Datatype type, int* integers);

template <class Call, class... Rest>
int get_contents(Call* call, MPI_Datatype type, Rest&&... rest) {
  const int code = call(type, rest...);
  // The integers come after three limits, or four in the large-count form.
  if (code == MPI_SUCCESS)
    translate_contents(type, std::get<sizeof...(Rest) / 2>(std::tie(rest...)));
  return code;
}

int get_version(decltype(native::Get_version)* call, int* version, int* subversion);
int get_abi_version(decltype(native::Abi_get_version)* call, int* version, int* subversion);
int get_library_version(decltype(native::Get_library_version)* call, char* text, int* length);

// The handle that the tool interface is given by address, if the variable is bound to an object.
class BoundObject {
 public:
  BoundObject(int bind, const void* user) noexcept;
  [[nodiscard]] void* address() noexcept { return is_given_ ? &handle_ : nullptr; }

 private:
  union {
    int number;
    MPI_File file;
  } handle_{};
  bool is_given_;
};

template <auto kDescribe, class Call>
int bind_control_variable(Call* call, int index, void* object, MPI_T_cvar_handle* handle,
                          int* count) {
  int bind = MPI_T_BIND_NO_OBJECT;
  kDescribe(index, {}, {}, {}, {}, {}, {}, {}, &bind, {});
  return call(index, BoundObject(bind, object).address(), handle, count);
}

template <auto kDescribe, class Call>
int bind_performance_variable(Call* call, MPI_T_pvar_session session, int index, void* object,
                              MPI_T_pvar_handle* handle, int* count) {
  int bind = MPI_T_BIND_NO_OBJECT;
  kDescribe(index, {}, {}, {}, {}, {}, {}, {}, {}, &bind, {}, {}, {});
  return call(session, index, BoundObject(bind, object).address(), handle, count);
}

template <auto kDescribe, class Call>
int bind_event(Call* call, int index, void* object, MPI_Info info,
               MPI_T_event_registration* registration) {
  int bind = MPI_T_BIND_NO_OBJECT;
  kDescribe(index, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, &bind);
  return call(index, BoundObject(bind, object).address(), info, registration);
}

}  // namespace tern::standard

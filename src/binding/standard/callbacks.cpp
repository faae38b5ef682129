// The functions that the library calls in place of the user's, to give them the standard ABI's
// values and to translate what they return.
#include <map>

#include "binding/standard/adapters.hpp"
#include "binding/standard/arguments.hpp"
#include "comm/error_handler.hpp"
#include "datatype/op.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::standard {
namespace {

template <class Standard, class Native>
Standard* as(Native* function) noexcept {
  return reinterpret_cast<Standard*>(reinterpret_cast<void (*)()>(function));
}

struct AttributeCallbacks {
  using Copy = int(Handle, int keyval, void* state, void* in, void* out, int* flag);
  using Erase = int(Handle, int keyval, void* value, void* state);

  Copy* copy;
  Erase* erase;
};

// By native keyval; an entry lasts until that number is reused. Guarded by the library lock, and
// never destroyed, since users call MPI from exit handlers and static destructors.
std::map<int, AttributeCallbacks>& attribute_callbacks() {
  static auto* const all = new std::map<int, AttributeCallbacks>;
  return *all;
}

AttributeCallbacks callbacks_of(int keyval) {
  const ch3::Locked locked;
  return attribute_callbacks().at(keyval);
}

int copy_attribute(int object, int keyval, void* state, void* in, void* out, int* flag) {
  return Codes::native(
      callbacks_of(keyval).copy(standard_handle(object), keyval, state, in, out, flag));
}

int erase_attribute(int object, int keyval, void* value, void* state) {
  return Codes::native(callbacks_of(keyval).erase(standard_handle(object), keyval, value, state));
}

void handle_error(void (*function)(), int object, int& native_code) {
  Handle handle = standard_handle(object);
  int code = Codes::standard(native_code);
  as<void(Handle*, int*, ...)>(function)(&handle, &code);
  native_code = Codes::native(code);
}

void reduce(void (*function)(), void* in, void* inout, void* count, MPI_Datatype type) {
  Handle handle = Datatypes::standard(type);
  as<void(void*, void*, void*, Handle*)>(function)(in, inout, count, &handle);
}

// It is the native request's extra state, and goes when that is freed.
struct GeneralizedRequest {
  static int on_query(void* self, MPI_Status* native) {
    const auto& request = *static_cast<GeneralizedRequest*>(self);
    if (request.query == nullptr) return MPI_SUCCESS;
    Status status{};
    store_status(*native, status);
    const int code = request.query(request.state, &status);
    *native = {status.count_lo, status.count_hi_and_cancelled, Ranks::native(status.source),
               Tags::native(status.tag), Codes::native(status.error)};
    return Codes::native(code);
  }

  static int on_free(void* self) {
    const std::unique_ptr<GeneralizedRequest> request(static_cast<GeneralizedRequest*>(self));
    if (request->release == nullptr) return MPI_SUCCESS;
    return Codes::native(request->release(request->state));
  }

  static int on_cancel(void* self, int complete) {
    const auto& request = *static_cast<GeneralizedRequest*>(self);
    if (request.cancel == nullptr) return MPI_SUCCESS;
    return Codes::native(request.cancel(request.state, complete));
  }

  int (*query)(void* state, Status* status);
  MPI_Grequest_free_function* release;
  MPI_Grequest_cancel_function* cancel;
  void* state;
};

// It is the native representation's extra state, and neither ever goes.
struct Representation {
  template <void (*Representation::*kDirection)(), class Count>
  static int convert(void* memory, MPI_Datatype type, Count count, void* file, MPI_Offset position,
                     void* self) {
    const auto& user = *static_cast<Representation*>(self);
    auto* const function =
        as<int(void*, Handle, Count, void*, MPI_Offset, void*)>(user.*kDirection);
    return Codes::native(
        function(memory, Datatypes::standard(type), count, file, position, user.state));
  }

  static int measure(MPI_Datatype type, MPI_Aint* bytes, void* self) {
    const auto& user = *static_cast<Representation*>(self);
    return Codes::native(user.extent(Datatypes::standard(type), bytes, user.state));
  }

  void (*read)();
  void (*write)();
  int (*extent)(Handle, MPI_Aint*, void*);
  void* state;
};

}  // namespace

int create_keyval(decltype(native::Comm_create_keyval)* call, MPI_Copy_function* copy,
                  MPI_Delete_function* erase, int* keyval, void* state) {
  MPI_Copy_function* native_copy = copy == nullptr ? nullptr : copy_attribute;
  if (copy == as_pointer<MPI_Copy_function*>(kDupFn)) native_copy = MPI_DUP_FN;
  const int code = call(native_copy, erase == nullptr ? nullptr : erase_attribute, keyval, state);
  if (code != MPI_SUCCESS) return code;
  const ch3::Locked locked;
  attribute_callbacks()[*keyval] = {as<AttributeCallbacks::Copy>(copy),
                                    as<AttributeCallbacks::Erase>(erase)};
  return code;
}

void adapt_error_handler(MPI_Errhandler handler) {
  const ch3::Locked locked;
  ErrorHandler::find(handler)->set_adapter(handle_error);
}

void adapt_op(MPI_Op op) {
  const ch3::Locked locked;
  Op::find(op)->adapter = reduce;
}

int start_request(decltype(native::Grequest_start)* call, MPI_Grequest_query_function* query,
                  MPI_Grequest_free_function* release, MPI_Grequest_cancel_function* cancel,
                  void* state, MPI_Request* request) {
  using Wrapped = GeneralizedRequest;
  auto* const wrapped = new Wrapped{as<int(void*, Status*)>(query), release, cancel, state};
  const int code = call(Wrapped::on_query, Wrapped::on_free, Wrapped::on_cancel, wrapped, request);
  if (code != MPI_SUCCESS) delete wrapped;
  return code;
}

template <class Function>
int register_representation(Registrar<Function>* call, const char* name, Function* read,
                            Function* write, MPI_Datarep_extent_function* extent, void* state) {
  using Wrapped = Representation;
  auto* const wrapped = new Wrapped{as<void()>(read), as<void()>(write),
                                    as<int(Handle, MPI_Aint*, void*)>(extent), state};
  if (read != nullptr) read = Wrapped::convert<&Wrapped::read>;
  if (write != nullptr) write = Wrapped::convert<&Wrapped::write>;
  const int code = call(name, read, write, extent == nullptr ? nullptr : Wrapped::measure, wrapped);
  if (code != MPI_SUCCESS) delete wrapped;
  return code;
}

template int register_representation(Registrar<MPI_Datarep_conversion_function>*, const char*,
                                     MPI_Datarep_conversion_function*,
                                     MPI_Datarep_conversion_function*, MPI_Datarep_extent_function*,
                                     void*);
template int register_representation(Registrar<MPI_Datarep_conversion_function_c>*, const char*,
                                     MPI_Datarep_conversion_function_c*,
                                     MPI_Datarep_conversion_function_c*,
                                     MPI_Datarep_extent_function*, void*);

}  // namespace tern::standard

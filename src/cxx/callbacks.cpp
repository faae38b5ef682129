// The calls of the C++ interface that take callbacks, which expect objects in place of handles.
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "cxx/windows_and_files.hpp"

namespace tern::cxx {
namespace {

std::mutex mutex;  // guards the relays and the keys

// Calls `use` with the object for a handle. A communicator's has the class that suits it.
template <class Object, class Handle, class Use>
auto with_object(Handle handle, Use use) {
  if constexpr (!std::is_same_v<Object, MPI::Comm>) {
    return use(Object(handle));
  } else {
    if (handle == MPI_COMM_NULL) return use(MPI::Nullcomm(handle));
    if (result<int>(PMPI_Comm_test_inter, handle) != 0) return use(MPI::Intercomm(handle));
    const int topology = result<int>(PMPI_Topo_test, handle);
    if (topology == MPI_CART) return use(MPI::Cartcomm(handle));
    if (topology == MPI_GRAPH) return use(MPI::Graphcomm(handle));
    return use(MPI::Intracomm(handle));
  }
}

// C gives reductions and error handlers no context, so each of the user's functions gets a C
// function of its own, from a fixed stock. Adapter::relay<N> calls Relays<Adapter>::users[N].
template <class Adapter>
struct Relays {
  static constexpr std::size_t kStock = Adapter::kStock;
  static inline std::array<typename Adapter::User*, kStock> users{};

  // Null, which the C call reports, if the stock has run out.
  static auto of(typename Adapter::User* user) {
    static constexpr auto kRelays = []<std::size_t... kSlots>(std::index_sequence<kSlots...>) {
      return std::array{&Adapter::template relay<kSlots>...};
    }
    (std::make_index_sequence<kStock>());
    const std::lock_guard lock(mutex);
    std::size_t slot = 0;
    while (slot < kStock && users[slot] != nullptr && users[slot] != user) ++slot;
    if (slot == kStock || user == nullptr) return typename decltype(kRelays)::value_type{};
    if (users[slot] == nullptr) users[slot] = user;
    return kRelays[slot];
  }
};

struct Reduction {
  using User = void(const void*, void*, int, MPI::Type);
  static constexpr std::size_t kStock = 128;

  [[gnu::noinline]] static void run(User* user, void* in, void* inout, int count, int type) {
    user(in, inout, count, MPI::Datatype(type));
  }
  template <std::size_t kSlot>
  static void relay(void* in, void* inout, int* count, MPI_Datatype* type) {
    run(Relays<Reduction>::users[kSlot], in, inout, *count, *type);
  }
};

template <class Object, class Handle>
struct Handler {
  using User = void(Object&, int*, ...);
  static constexpr std::size_t kStock = 16;

  [[gnu::noinline]] static void run(User* user, Handle handle, int* code) {
    const int given = *code;
    with_object<Object>(handle, [&](auto object) { user(object, code); });
    handled_code = given;
  }
  template <std::size_t kSlot>
  static void relay(Handle* handle, int* code, ...) {
    run(Relays<Handler>::users[kSlot], *handle, code);
  }
};

template <class Object>
struct Key {
  typename Object::Copy* copy;
  typename Object::Delete* erase;
  void* state;

  static int on_copy(int handle, int keyval, void* context, void* in, void* out, int* flag) {
    const Key& key = *static_cast<Key*>(context);
    bool wanted = false;
    const int code = with_object<Object>(
        handle, [&](auto object) { return key.copy(object, keyval, key.state, in, out, wanted); });
    *flag = wanted ? 1 : 0;
    return code;
  }

  static int on_delete(int handle, int keyval, void* value, void* context) {
    const Key& key = *static_cast<Key*>(context);
    return with_object<Object>(
        handle, [&](auto object) { return key.erase(object, keyval, value, key.state); });
  }

  // The copy is kept until the key's handle is given out again, even in exit handlers.
  int create(decltype(MPI_Comm_create_keyval)* call) const {
    static auto* const kept = new std::map<int, std::unique_ptr<Key>>;
    auto key = std::make_unique<Key>(*this);
    int keyval = MPI_KEYVAL_INVALID;
    check(call(copy ? on_copy : nullptr, erase ? on_delete : nullptr, &keyval, key.get()));
    const std::lock_guard lock(mutex);
    (*kept)[keyval] = std::move(key);
    return keyval;
  }
};

struct Generalized {
  int (*query)(void*, MPI::Status&);
  int (*free)(void*);
  int (*cancel)(void*, bool);
  void* state;

  static int on_query(void* context, MPI_Status* status) {
    const auto& request = *static_cast<Generalized*>(context);
    MPI::Status object(*status);
    const int code = request.query(request.state, object);
    *status = object;
    return code;
  }

  static int on_free(void* context) {
    const std::unique_ptr<Generalized> request(static_cast<Generalized*>(context));
    return request->free(request->state);
  }

  static int on_cancel(void* context, int complete) {
    const auto& request = *static_cast<Generalized*>(context);
    return request.cancel(request.state, complete != 0);
  }
};

using Extent = int(MPI::Type, MPI_Aint&, void*);

template <class Offset>
struct Representation {
  using Conversion = int(void*, MPI::Datatype&, int, void*, Offset, void*);

  Conversion* read;
  Conversion* write;
  Extent* extent;
  void* state;

  template <Conversion* Representation::*kDirection>
  static int convert(void* user, MPI_Datatype type, int count, void* file, MPI_Offset position,
                     void* context) {
    const auto& self = *static_cast<Representation*>(context);
    MPI::Datatype object(type);
    return (self.*kDirection)(user, object, count, file, position, self.state);
  }

  static int measure(MPI_Datatype type, MPI_Aint* bytes, void* context) {
    const auto& self = *static_cast<Representation*>(context);
    return self.extent(type, *bytes, self.state);
  }

  // A representation lasts as long as the process.
  void add(const char* name) const {
    MPI_Datarep_conversion_function* const reader = convert<&Representation::read>;
    MPI_Datarep_conversion_function* const writer = convert<&Representation::write>;
    check_file(MPI_FILE_NULL,
               MPI_Register_datarep(name, read ? reader : nullptr, write ? writer : nullptr,
                                    extent ? measure : nullptr, new Representation(*this)));
  }
};

}  // namespace
}  // namespace tern::cxx

// NOLINTBEGIN(readability-identifier-naming): the ABI dictates these names.
namespace MPI {

void Op::Init(void (*function)(const void*, void*, int, Type), bool commutative) {
  handle_ = get<int>(MPI_Op_create, Relays<Reduction>::of(function), commutative);
}

Errhandler Comm::Create_errhandler(void (*function)(Comm&, int*, ...)) {
  return result<int>(MPI_Comm_create_errhandler, Relays<Handler<Comm, MPI_Comm>>::of(function));
}

Errhandler Win::Create_errhandler(void (*function)(Win&, int*, ...)) {
  return result<int>(MPI_Win_create_errhandler, Relays<Handler<Win, MPI_Win>>::of(function));
}

Errhandler File::Create_errhandler(void (*function)(File&, int*, ...)) {
  return result<int>(MPI_File_create_errhandler, Relays<Handler<File, MPI_File>>::of(function));
}

int Comm::Create_keyval(Copy* copy, Delete* erase, void* state) {
  return Key<Comm>{copy, erase, state}.create(MPI_Comm_create_keyval);
}

int Datatype::Create_keyval(Copy* copy, Delete* erase, void* state) {
  return Key<Datatype>{copy, erase, state}.create(MPI_Type_create_keyval);
}

int Win::Create_keyval(Copy* copy, Delete* erase, void* state) {
  return Key<Win>{copy, erase, state}.create(MPI_Win_create_keyval);
}

// Programs use either the result or the object that they called this on.
Grequest Grequest::Start(int (*query)(void*, Status&), int (*free)(void*),
                         int (*cancel)(void*, bool), void* state) {
  handle_ = get<int>(MPI_Grequest_start, Generalized::on_query, Generalized::on_free,
                     Generalized::on_cancel, new Generalized{query, free, cancel, state});
  return *this;
}

// MPI_Offset is long in some builds of MPICH and long long in others, which changes the symbol.
void Register_datarep(const char* name, Representation<long>::Conversion* read,
                      Representation<long>::Conversion* write, Extent* extent, void* state) {
  Representation<long>{read, write, extent, state}.add(name);
}

void Register_datarep(const char* name, Representation<long long>::Conversion* read,
                      Representation<long long>::Conversion* write, Extent* extent, void* state) {
  Representation<long long>{read, write, extent, state}.add(name);
}

}  // namespace MPI
// NOLINTEND(readability-identifier-naming)

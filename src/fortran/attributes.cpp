// Keys made in Fortran, and reading attributes. Fortran sees the integer in a cell, or else the
// address that C set.
#include <memory>
#include <mutex>
#include <unordered_map>

#include "fortran/callbacks.hpp"
#include "fortran/cells.hpp"

namespace tern::fortran {
namespace {

struct Key {
  Procedure copy;
  Procedure erase;
  MPI_Aint state;
};

class Store {
 public:
  // Never destroyed: users call MPI from exit handlers and static destructors.
  static Store& get() {
    static auto* const store = new Store;
    return *store;
  }

  // For what a key's copy callback gives. Its delete callback frees it.
  void* make_cell(MPI_Aint value) {
    auto cell = std::make_unique<Cell>(value);
    void* const address = cell->address();
    const std::lock_guard lock(mutex_);
    cells_[address] = std::move(cell);
    return address;
  }

  // Does nothing to any other attribute.
  void free_cell(void* attribute) {
    std::unique_lock lock(mutex_);
    const auto freed = cells_.extract(attribute);
    lock.unlock();
  }

  // Nothing says when a key has gone, until its handle is given out again.
  void keep(int keyval, std::unique_ptr<Key> key) {
    const std::lock_guard lock(mutex_);
    keys_[keyval] = std::move(key);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<void*, std::unique_ptr<Cell>> cells_;
  std::unordered_map<int, std::unique_ptr<Key>> keys_;
};

MPI_Aint value_of(void* attribute) {
  return Cell::is_at(attribute) ? *static_cast<MPI_Aint*>(attribute)
                                : reinterpret_cast<MPI_Aint>(attribute);
}

bool is_predefined(int keyval) {
  constexpr int kKindShift = 26;
  return keyval >> kKindShift == MPI_TAG_UB >> kKindShift;
}

MPI_Aint predefined_value(int keyval, void* attribute) {
  if (keyval == MPI_WIN_BASE) return reinterpret_cast<MPI_Aint>(attribute);
  if (keyval == MPI_WIN_SIZE) return *static_cast<MPI_Aint*>(attribute);
  return *static_cast<int*>(attribute);
}

template <class Value>
int copy_attribute(int object, int keyval, void* context, void* original, void* copy, int* flag) {
  const Key& key = *static_cast<Key*>(context);
  Value state = key.state;
  Value in = value_of(original);
  Value out = 0;
  const int code = call_fortran(key.copy, &object, &keyval, &state, &in, &out, flag);
  if (code == MPI_SUCCESS && *flag != 0) {
    const bool same_c_pointer = out == in && !Cell::is_at(original);
    *static_cast<void**>(copy) = same_c_pointer ? original : Store::get().make_cell(out);
  }
  return code;
}

template <class Value>
int delete_attribute(int object, int keyval, void* attribute, void* context) {
  const Key& key = *static_cast<Key*>(context);
  Value state = key.state;
  Value value = value_of(attribute);
  const int code = call_fortran(key.erase, &object, &keyval, &value, &state);
  if (code == MPI_SUCCESS) Store::get().free_cell(attribute);
  return code;
}

}  // namespace

template <class Value>
int create_keyval(decltype(PMPI_Comm_create_keyval)* call, Procedure copy, Procedure erase,
                  int* keyval, const Value* state) {
  auto key = std::make_unique<Key>(Key{copy, erase, *state});
  const int code = call(copy_attribute<Value>, delete_attribute<Value>, keyval, key.get());
  if (code == MPI_SUCCESS) Store::get().keep(*keyval, std::move(key));
  return code;
}

template <class Value>
int get_attribute(decltype(PMPI_Comm_get_attr)* call, int object, int keyval, Value* value,
                  int* flag) {
  // Fortran's predefined keys are one more than C's, which are odd.
  if (is_predefined(keyval)) keyval = (keyval - 1) | 1;
  void* attribute = nullptr;
  const int code = call(object, keyval, &attribute, flag);
  if (code == MPI_SUCCESS && *flag != 0) {
    *value = is_predefined(keyval) ? predefined_value(keyval, attribute) : value_of(attribute);
  }
  return code;
}

template int create_keyval(decltype(PMPI_Comm_create_keyval)*, Procedure, Procedure, int*,
                           const int*);
template int create_keyval(decltype(PMPI_Comm_create_keyval)*, Procedure, Procedure, int*,
                           const MPI_Aint*);
template int get_attribute(decltype(PMPI_Comm_get_attr)*, int, int, int*, int*);
template int get_attribute(decltype(PMPI_Comm_get_attr)*, int, int, MPI_Aint*, int*);

}  // namespace tern::fortran

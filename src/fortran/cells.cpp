// Setting attributes, and how long their cells live.
//
// A key made in C has no callback of ours, and its copy callback may share the pointer. So an
// object keeps its cells in one more attribute, under a key of this library's, and a duplicate
// shares them. Being set before them, that attribute is deleted after them.
#include "fortran/cells.hpp"

#include <list>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "fortran/callbacks.hpp"

namespace tern::fortran {
namespace {

// It guards all in this file. Recursive, as an error handler may run under it.
std::recursive_mutex cells_mutex;

// Never destroyed: users call MPI from exit handlers and static destructors.
std::unordered_set<void*>& cell_addresses() {
  static auto* const addresses = new std::unordered_set<void*>;
  return *addresses;
}

struct Holding {
  int keyval;
  std::shared_ptr<Cell> cell;
  bool being_set;
};
using Holdings = std::list<Holding>;

int share_holdings(int /*object*/, int /*keyval*/, void* /*state*/, void* original, void* copy,
                   int* flag) {
  const std::lock_guard lock(cells_mutex);
  auto* const shared = new Holdings(*static_cast<Holdings*>(original));
  for (Holding& holding : *shared) holding.being_set = false;
  *static_cast<void**>(copy) = shared;
  *flag = 1;
  return MPI_SUCCESS;
}

int drop_holdings(int /*object*/, int /*keyval*/, void* holdings, void* /*state*/) {
  delete static_cast<Holdings*>(holdings);
  return MPI_SUCCESS;
}

// Communicators, datatypes or windows.
struct Subject {
  int set(decltype(PMPI_Comm_set_attr)* call, int object, int keyval, MPI_Aint value);
  int find_holdings(int object, Holdings*& holdings);

  decltype(PMPI_Comm_create_keyval)* create_keyval;
  decltype(PMPI_Comm_set_attr)* set_attr;
  decltype(PMPI_Comm_get_attr)* get_attr;
  int holdings_key = MPI_KEYVAL_INVALID;
};

Subject communicators{PMPI_Comm_create_keyval, PMPI_Comm_set_attr, PMPI_Comm_get_attr};
Subject datatypes{PMPI_Type_create_keyval, PMPI_Type_set_attr, PMPI_Type_get_attr};
Subject windows{PMPI_Win_create_keyval, PMPI_Win_set_attr, PMPI_Win_get_attr};

int Subject::find_holdings(int object, Holdings*& holdings) {
  int code = MPI_SUCCESS;
  if (holdings_key == MPI_KEYVAL_INVALID) {
    code = create_keyval(share_holdings, drop_holdings, &holdings_key, nullptr);
  }
  int found = 0;
  if (code == MPI_SUCCESS)
    code = get_attr(object, holdings_key, static_cast<void*>(&holdings), &found);
  if (code != MPI_SUCCESS || found != 0) return code;
  auto made = std::make_unique<Holdings>();
  code = set_attr(object, holdings_key, made.get());
  if (code == MPI_SUCCESS) holdings = made.release();
  return code;
}

int Subject::set(decltype(PMPI_Comm_set_attr)* call, int object, int keyval, MPI_Aint value) {
  std::unique_lock lock(cells_mutex);
  Holdings* holdings = nullptr;
  if (const int code = find_holdings(object, holdings); code != MPI_SUCCESS) return code;
  const auto own = holdings->insert(holdings->end(), {keyval, std::make_shared<Cell>(value), true});

  lock.unlock();  // the old value's delete callback may wait for another thread
  const int code = call(object, keyval, own->cell->address());
  lock.lock();
  if (code != MPI_SUCCESS) {
    holdings->erase(own);
    return code;
  }
  // Another thread may have set the key since.
  own->being_set = false;
  void* current = nullptr;
  int found = 0;
  get_attr(object, keyval, static_cast<void*>(&current), &found);
  holdings->remove_if([&](const Holding& holding) {
    return holding.keyval == keyval && !holding.being_set && holding.cell->address() != current;
  });
  return code;
}

}  // namespace

Cell::Cell(MPI_Aint value) : value_(value) {
  const std::lock_guard lock(cells_mutex);
  cell_addresses().insert(address());
}

Cell::~Cell() {
  const std::lock_guard lock(cells_mutex);
  cell_addresses().erase(address());
}

bool Cell::is_at(void* attribute) {
  const std::lock_guard lock(cells_mutex);
  return cell_addresses().contains(attribute);
}

int set_comm_attribute(decltype(PMPI_Comm_set_attr)* call, int comm, int keyval, const int* value) {
  return communicators.set(call, comm, keyval, *value);
}

int set_comm_attribute(decltype(PMPI_Comm_set_attr)* call, int comm, int keyval,
                       const MPI_Aint* value) {
  return communicators.set(call, comm, keyval, *value);
}

int set_type_attribute(decltype(PMPI_Type_set_attr)* call, int type, int keyval,
                       const MPI_Aint* value) {
  return datatypes.set(call, type, keyval, *value);
}

int set_win_attribute(decltype(PMPI_Win_set_attr)* call, int win, int keyval,
                      const MPI_Aint* value) {
  return windows.set(call, win, keyval, *value);
}

}  // namespace tern::fortran

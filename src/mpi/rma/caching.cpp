// A window's attributes.

#include "api/rma.hpp"
#include "mpi/attributes/keyval.hpp"

namespace tern::mpi {
namespace {

constexpr Keyval::Subject kWindow = Keyval::Subject::window;

std::optional<void*> predefined_attribute(Window& win, int keyval) {
  switch (keyval) {
    case MPI_WIN_BASE:
      return win.base;
    case MPI_WIN_SIZE:
      return &win.shape.size;
    case MPI_WIN_DISP_UNIT:
      return &win.disp_unit;
    case MPI_WIN_CREATE_FLAVOR:
      return &win.flavor;
    case MPI_WIN_MODEL:
      return &win.model;
    default:
      return std::nullopt;
  }
}

}  // namespace

void win_create_keyval(MPI_Win_copy_attr_function* copy_fn, MPI_Win_delete_attr_function* delete_fn,
                       int& keyval, void* extra_state) {
  keyval = Keyval::create(kWindow, copy_fn, delete_fn, extra_state);
}

void win_free_keyval(int& keyval) { Keyval::free(keyval, kWindow); }

void win_set_attr(Window& win, int keyval, void* attribute_val) {
  Keyval::named(keyval, kWindow)->set_in(win.attributes, win.handle(), attribute_val);
}

void win_get_attr(Window& win, int keyval, void*& attribute_val, bool& flag) {
  std::optional<void*> found = predefined_attribute(win, keyval);
  if (!found) found = Keyval::named(keyval, kWindow)->value_in(win.attributes);
  flag = found.has_value();
  if (found) attribute_val = *found;
}

void win_delete_attr(Window& win, int keyval) {
  Keyval::named(keyval, kWindow)->delete_in(win.attributes, win.handle());
}

}  // namespace tern::mpi

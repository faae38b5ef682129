// The integers that Fortran sets as attributes. The standard has C see a pointer to one, so each
// lies in a cell, whose address is the attribute.
#pragma once

#include <mpi.h>

namespace tern::fortran {

// Being little-endian, a cell also serves C as the int that MPI_ATTR_PUT sets.
class Cell {
 public:
  explicit Cell(MPI_Aint value);
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell();

  [[nodiscard]] void* address() { return &value_; }
  // Tells an attribute that Fortran set from one that C set.
  static bool is_at(void* attribute);

 private:
  MPI_Aint value_;
};

}  // namespace tern::fortran

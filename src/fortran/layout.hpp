// Where the elements of a buffer lie, in a call that takes array sections.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <vector>

namespace tern::fortran {

// What gfortran passes for an assumed-rank argument of a procedure without BIND(C).
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t stride;  // in spans
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;
  };
  static constexpr int kMaxRank = 15;

  char* base;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_bytes;
  int version;
  signed char rank;
  signed char type;
  short attribute;
  std::ptrdiff_t span;
  Dimension dimensions[kMaxRank];  // only `rank` of them exist
};

// What it passes with BIND(C): the CFI_cdesc_t of ISO_Fortran_binding.h.
struct CDescriptor {
  struct Dimension {
    std::ptrdiff_t lower;
    std::ptrdiff_t extent;
    std::ptrdiff_t stride;  // in bytes
  };

  // A quick test, which misses some sections that have a dimension of one element.
  [[nodiscard]] bool contiguous() const;

  char* base;
  std::ptrdiff_t element_bytes;
  int version;
  signed char rank;
  signed char attribute;
  short type;
  Dimension dimensions[Descriptor::kMaxRank];  // only `rank` of them exist
};

void convert(const CDescriptor& from, Descriptor& to);

// Equal runs of contiguous bytes, repeated along each axis, the first of which varies fastest.
class ArrayLayout {
 public:
  explicit ArrayLayout(const Descriptor& array);

  [[nodiscard]] bool contiguous() const { return axes_.empty(); }
  [[nodiscard]] MPI_Count bytes() const;

  // Finds out whether it is on a GPU, as the next three need. If not, they do not call MPI.
  void locate();
  [[nodiscard]] bool on_gpu() const { return on_gpu_ != 0; }
  void gather(char* packed) const;
  void scatter(char* packed) const;

  // A committed datatype, relative to the first element, for what `count` of `type` would be in a
  // packed copy. The type's `extent` divides run(), and that many fit.
  [[nodiscard]] MPI_Datatype datatype(MPI_Count count, MPI_Datatype type, MPI_Count extent) const;
  [[nodiscard]] MPI_Count run() const { return run_; }

 private:
  struct Axis {
    MPI_Count extent;
    MPI_Count stride;  // in bytes
  };

  template <bool kGather>
  void copy(char* packed) const;
  template <bool kGather>
  char* copy(char* packed, char* element, std::size_t axis) const;

  char* base_;
  MPI_Count run_;
  std::vector<Axis> axes_;
  int on_gpu_ = 0;
};

}  // namespace tern::fortran

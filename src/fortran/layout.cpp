#include "fortran/layout.hpp"

#include <cstring>
#include <span>

namespace tern::fortran {

// A rank that ignores a buffer may pass an unallocated array, whose dimensions are not set.
static int rank_of(const auto& array) { return array.base == nullptr ? 0 : array.rank; }

bool CDescriptor::contiguous() const {
  std::ptrdiff_t run = element_bytes;
  for (const Dimension& dimension : std::span(dimensions, rank_of(*this))) {
    if (dimension.stride != run) return false;
    run *= dimension.extent;
  }
  return true;
}

void convert(const CDescriptor& from, Descriptor& to) {
  constexpr signed char kDerivedType = 5;
  to.base = from.base;
  to.offset = 0;
  to.element_bytes = from.element_bytes;
  to.version = 0;
  to.rank = from.rank;
  to.type = kDerivedType;
  to.attribute = 0;
  to.span = 1;
  for (int i = 0; i < rank_of(from); ++i) {
    to.dimensions[i] = {from.dimensions[i].stride, 0, from.dimensions[i].extent - 1};
  }
}

ArrayLayout::ArrayLayout(const Descriptor& array) : base_(array.base), run_(array.element_bytes) {
  for (const Descriptor::Dimension& dimension : std::span(array.dimensions, rank_of(array))) {
    const Axis axis{dimension.upper - dimension.lower + 1, dimension.stride * array.span};
    // The array is empty, or of assumed size and so contiguous.
    if (axis.extent <= 0 || run_ == 0) {
      axes_.clear();
      return;
    }
    if (axes_.empty() && axis.stride == run_) {
      run_ *= axis.extent;
    } else if (axis.extent > 1) {
      axes_.push_back(axis);
    }
  }
}

MPI_Count ArrayLayout::bytes() const {
  MPI_Count total = run_;
  for (const Axis& axis : axes_) total *= axis.extent;
  return total;
}

// Returns the end of what it copied in `packed`.
template <bool kGather>
char* ArrayLayout::copy(char* packed, char* element, std::size_t axis) const {
  const Axis along = axes_[axis];
  const auto copy_runs = [&](std::size_t run) {
    for (MPI_Count i = 0; i < along.extent; ++i, packed += run, element += along.stride) {
      std::memcpy(kGather ? packed : element, kGather ? element : packed, run);
    }
  };
  if (axis > 0) {
    for (MPI_Count i = 0; i < along.extent; ++i) {
      packed = copy<kGather>(packed, element + i * along.stride, axis - 1);
    }
  } else if (run_ == sizeof(double)) {  // A known length becomes one move.
    copy_runs(sizeof(double));
  } else if (run_ == sizeof(float)) {
    copy_runs(sizeof(float));
  } else {
    copy_runs(run_);
  }
  return packed;
}

template <bool kGather>
void ArrayLayout::copy(char* packed) const {
  if (!on_gpu()) return void(copy<kGather>(packed, base_, axes_.size() - 1));
  MPI_Datatype section = datatype(bytes(), MPI_BYTE, 1);
  if (kGather) {
    PMPIX_Copy_local_c(base_, 1, section, packed, bytes(), MPI_BYTE);
  } else {
    PMPIX_Copy_local_c(packed, bytes(), MPI_BYTE, base_, 1, section);
  }
  PMPI_Type_free(&section);
}

void ArrayLayout::locate() { PMPIX_GPU_query_buffer(base_, &on_gpu_); }
void ArrayLayout::gather(char* packed) const { copy<true>(packed); }
void ArrayLayout::scatter(char* packed) const { copy<false>(packed); }

// The count is a number whose digits are the axes, with a place for the items within one run. Each
// digit gives a block of that many whole slices.
MPI_Datatype ArrayLayout::datatype(MPI_Count count, MPI_Datatype type, MPI_Count extent) const {
  std::vector<Axis> places{{run_ / extent, extent}};
  places.insert(places.end(), axes_.begin(), axes_.end());
  std::vector<MPI_Datatype> made;
  const auto repeated = [&made](MPI_Count times, MPI_Count stride, MPI_Datatype part) {
    PMPI_Type_create_hvector_c(times, 1, stride, part, &made.emplace_back());
    return made.back();
  };

  // The outermost block comes first in the message.
  std::vector<MPI_Datatype> blocks(places.size());
  std::vector<MPI_Count> starts(places.size());
  MPI_Datatype slice = type;
  for (std::size_t block = places.size(); const Axis& place : places) {
    const MPI_Count digit = --block == 0 ? count : count % place.extent;
    count /= place.extent;
    blocks[block] = repeated(digit, place.stride, slice);
    for (std::size_t later = block + 1; later < places.size(); ++later) {
      starts[later] += digit * place.stride;
    }
    if (block > 0) slice = repeated(place.extent, place.stride, slice);
  }

  const std::vector<MPI_Count> ones(places.size(), 1);
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  PMPI_Type_create_struct_c(std::ssize(blocks), ones.data(), starts.data(), blocks.data(), &whole);
  PMPI_Type_commit(&whole);
  for (MPI_Datatype& part : made) PMPI_Type_free(&part);
  return whole;
}

}  // namespace tern::fortran

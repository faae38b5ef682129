// Subarrays and distributed arrays. Both wrap the element in one dimension after another.
#include <algorithm>

#include "api/datatype.hpp"
#include "datatype/checked.hpp"
#include "datatype/construct.hpp"
#include "mpi/datatype/recorder.hpp"

namespace tern::mpi {
namespace {

// The arguments of make_dimension.
struct Dimension {
  Count total;
  Count first;
  Count length;
  Count period;
};

using Dimensions = SmallVector<Dimension, 8>;

Ref<Datatype> make_array(Dimensions& dimensions, int order, Datatype& element) {
  if (dimensions.empty()) fail(MPI_ERR_ARG, "ndims is 0; an array has at least one dimension");
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) {
    fail(MPI_ERR_ARG, "order is {}; use MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
  }
  if (order == MPI_ORDER_C) std::reverse(dimensions.begin(), dimensions.end());
  Ref<Datatype> type = &element;
  for (const auto& [total, first, length, period] : dimensions) {
    type = make_dimension(*type, total, first, length, period);
  }
  return type;
}

// The length of the blocks that a dimension is dealt out in.
Count block_length(int dimension, Count total, int distribution, int argument, int processes) {
  if (distribution == MPI_DISTRIBUTE_NONE) {
    if (processes != 1) {
      fail(MPI_ERR_ARG, "psizes[{}] is {}; it must be 1 with MPI_DISTRIBUTE_NONE", dimension,
           processes);
    }
    return std::max<Count>(total, 1);
  }
  if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC) {
    fail(MPI_ERR_ARG, "distribs[{}] is {}; use MPI_DISTRIBUTE_BLOCK, _CYCLIC or _NONE", dimension,
         distribution);
  }
  const Count shortest = distribution == MPI_DISTRIBUTE_BLOCK ? (total - 1) / processes + 1 : 1;
  if (argument == MPI_DISTRIBUTE_DFLT_DARG) return std::max<Count>(shortest, 1);
  if (argument < shortest || argument < 1) {
    fail(MPI_ERR_ARG, "dargs[{}] is {}; use at least {}, or MPI_DISTRIBUTE_DFLT_DARG", dimension,
         argument, std::max<Count>(shortest, 1));
  }
  return argument;
}

void check_grid(int size, int rank, Integers psizes) {
  if (rank >= size) fail(MPI_ERR_RANK, "rank is {}; it must be less than size, {}", rank, size);
  Count processes = 1;
  for (std::size_t i = 0; i < psizes.size() && processes <= size; ++i) processes *= psizes[i];
  if (processes != size) fail(MPI_ERR_ARG, "the product of psizes must equal size, {}", size);
}

}  // namespace

void type_create_subarray(int ndims, Integers sizes, Integers subsizes, Integers starts, int order,
                          Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  Dimensions dimensions;
  for (int i = 0; i < ndims; ++i) {
    if (starts[i] > sizes[i] - subsizes[i]) {
      fail(MPI_ERR_ARG,
           "in dimension {}, {} elements from index {} do not fit in an array of {}; "
           "reduce starts or subsizes",
           i, subsizes[i], starts[i], sizes[i]);
    }
    dimensions.push_back({sizes[i], starts[i], subsizes[i], sizes[i]});
  }
  newtype = make_array(dimensions, order, oldtype);
  Recorder(*newtype, MPI_COMBINER_SUBARRAY, large)
      .integer(ndims)
      .counts(sizes)
      .counts(subsizes)
      .counts(starts)
      .integer(order)
      .finish(oldtype);
}

void type_create_darray(int size, int rank, int ndims, Integers gsizes, const int* distribs,
                        const int* dargs, const int* psizes, int order, Datatype& oldtype,
                        Ref<Datatype>& newtype, bool large) {
  check_grid(size, rank, Integers(psizes, ndims));
  Dimensions dimensions;
  int ranks_per_step = size;  // the grid of processes is in row-major order, whatever the array's
  for (int i = 0; i < ndims; ++i) {
    ranks_per_step /= psizes[i];
    const int coordinate = rank / ranks_per_step % psizes[i];
    const Count length = block_length(i, gsizes[i], distribs[i], dargs[i], psizes[i]);
    const Count period = checked_product(length, psizes[i]);
    dimensions.push_back({gsizes[i], coordinate * length, length, period});
  }
  newtype = make_array(dimensions, order, oldtype);
  Recorder(*newtype, MPI_COMBINER_DARRAY, large)
      .integer(size)
      .integer(rank)
      .integer(ndims)
      .counts(gsizes)
      .integers(Integers(distribs, ndims))
      .integers(Integers(dargs, ndims))
      .integers(Integers(psizes, ndims))
      .integer(order)
      .finish(oldtype);
}

}  // namespace tern::mpi

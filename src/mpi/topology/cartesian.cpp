// Cartesian topologies.
#include <climits>

#include "api/topology.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/topology/balance.hpp"
#include "mpi/topology/common.hpp"

namespace tern::mpi {
namespace {

using Axes = std::vector<Cartesian::Axis>;

const Axes& axes_of(const Comm& comm) {
  return static_cast<const Cartesian&>(topology_of(comm, MPI_CART)).axes;
}

// The product of the extents that are not 0, though it stops growing once it exceeds any int.
Count checked_volume(int ndims, const int* dims, int least_extent) {
  check_not_negative(ndims, "ndims", MPI_ERR_DIMS);
  Count volume = 1;
  for (int axis = 0; axis < ndims; ++axis) {
    if (dims[axis] < least_extent) {
      fail(MPI_ERR_DIMS, "dims[{}] is {}; it must be at least {}", axis, dims[axis], least_extent);
    }
    if (volume <= INT_MAX) volume *= std::max(dims[axis], 1);
  }
  return volume;
}

void find_coordinates(const Axes& axes, int rank, int* coordinates) {
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    const int extent = axes[axis].extent;
    coordinates[axis] = rank % extent;
    rank /= extent;
  }
}

// Nothing beyond the edge of an axis that is not periodic.
std::optional<int> wrapped(const Cartesian::Axis& axis, Count coordinate) {
  if (coordinate >= 0 && coordinate < axis.extent) return coordinate;
  if (!axis.periodic) return std::nullopt;
  const Count rest = coordinate % axis.extent;
  return rest < 0 ? rest + axis.extent : rest;
}

// `stride` is the difference in rank between neighbours along the axis.
int shifted(const Cartesian::Axis& axis, int stride, int rank, Count distance) {
  const int from = rank / stride % axis.extent;
  const std::optional<int> to = wrapped(axis, from + distance);
  return to ? rank + (*to - from) * stride : MPI_PROC_NULL;
}

void lay_grid(Comm& comm, Axes axes) {
  const auto grid = make_ref<Cartesian>();
  grid->sources.reserve(2 * axes.size());
  int stride = comm.size();
  for (const Cartesian::Axis& axis : axes) {
    stride /= axis.extent;
    for (const int step : {-1, 1})
      grid->sources.push_back(shifted(axis, stride, comm.rank(), step));
  }
  grid->destinations = grid->sources;
  grid->axes = std::move(axes);
  comm.topology = grid;
}

void check_room(int maxdims, const Axes& axes) {
  if (static_cast<std::size_t>(maxdims) >= axes.size()) return;
  fail(MPI_ERR_ARG, "maxdims is {}, but the grid has {} dimensions", maxdims, axes.size());
}

}  // namespace

void dims_create(int nnodes, int ndims, int* dims) {
  const Count fixed = checked_volume(ndims, dims, 0);
  if (nnodes < 1) fail(MPI_ERR_ARG, "nnodes is {}; it must be at least 1", nnodes);
  const int open = static_cast<int>(std::count(dims, dims + ndims, 0));
  if (open == 0 ? nnodes != fixed : nnodes % fixed != 0) {
    fail(MPI_ERR_DIMS,
         "no grid of {} nodes has the extents in dims; set the entries to be chosen to 0", nnodes);
  }
  if (open == 0) return;
  const Factors factors = balanced_factors(static_cast<int>(nnodes / fixed), open);
  const int* next = factors.begin();
  for (int& extent : std::span(dims, ndims)) {
    if (extent == 0) extent = *next++;
  }
}

void cart_create(Comm& comm_old, int ndims, const int* dims, const int* periods, bool /*reorder*/,
                 Ref<Comm>& comm_cart) {
  comm_cart = leading_ranks(comm_old, checked_volume(ndims, dims, 1));
  if (!comm_cart) return;
  Axes axes(ndims);
  for (int axis = 0; axis < ndims; ++axis) axes[axis] = {dims[axis], periods[axis] != 0};
  lay_grid(*comm_cart, std::move(axes));
}

void cart_map(Comm& comm, int ndims, const int* dims, const int* /*periods*/, int& newrank) {
  newrank = mapped_rank(comm, checked_volume(ndims, dims, 1));
}

void cart_sub(Comm& comm, const int* remain_dims, Ref<Comm>& newcomm) {
  const Axes& axes = axes_of(comm);
  check_array(remain_dims, std::ssize(axes), "remain_dims");
  std::vector<int> place(axes.size());
  find_coordinates(axes, comm.rank(), place.data());
  Axes kept;
  Color slice;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (remain_dims[axis] != 0) {
      kept.push_back(axes[axis]);
    } else {
      slice.number = slice.number * axes[axis].extent + place[axis];
    }
  }
  newcomm = split(comm, slice, 0);
  lay_grid(*newcomm, std::move(kept));
}

void cartdim_get(Comm& comm, int& ndims) { ndims = static_cast<int>(axes_of(comm).size()); }

void cart_get(Comm& comm, int maxdims, int* dims, int* periods, int* coords) {
  cart_coords(comm, comm.rank(), maxdims, coords);
  for (const Cartesian::Axis& axis : axes_of(comm)) {
    *dims++ = axis.extent;
    *periods++ = axis.periodic ? 1 : 0;
  }
}

void cart_rank(Comm& comm, const int* coords, int& rank) {
  const Axes& axes = axes_of(comm);
  check_array(coords, std::ssize(axes), "coords");
  int found = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::optional<int> coordinate = wrapped(axes[axis], coords[axis]);
    if (!coordinate) {
      fail(MPI_ERR_ARG, "coords[{}] is {}; that dimension is not periodic, so it must be 0 to {}",
           axis, coords[axis], axes[axis].extent - 1);
    }
    found = found * axes[axis].extent + *coordinate;
  }
  rank = found;
}

void cart_coords(Comm& comm, int rank, int maxdims, int* coords) {
  const Axes& axes = axes_of(comm);
  check_rank(rank, comm, "rank");
  check_room(maxdims, axes);
  find_coordinates(axes, rank, coords);
}

void cart_shift(Comm& comm, int direction, int disp, int& rank_source, int& rank_dest) {
  const Axes& axes = axes_of(comm);
  if (direction < 0 || direction >= std::ssize(axes)) {
    fail(MPI_ERR_ARG, "direction is {}, but the grid has {} dimensions, counted from 0", direction,
         axes.size());
  }
  if (disp == 1) {
    const int* const neighbours = &comm.topology->sources[2 * static_cast<std::size_t>(direction)];
    rank_source = neighbours[0];
    rank_dest = neighbours[1];
    return;
  }
  int stride = comm.size();
  for (int axis = 0; axis <= direction; ++axis) stride /= axes[axis].extent;
  rank_source = shifted(axes[direction], stride, comm.rank(), -Count{disp});
  rank_dest = shifted(axes[direction], stride, comm.rank(), disp);
}

}  // namespace tern::mpi

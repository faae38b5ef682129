// Making and freeing windows, and attaching memory to them.

#include "api/rma.hpp"
#include "coll/coll.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/communicator/draft.hpp"
#include "mpi/rma/regions.hpp"
#include "mpi/rma/shm_origin.hpp"
#include "mpi/rma/target.hpp"

namespace tern::mpi {
namespace {

constexpr std::string_view kNoncontiguous = "alloc_shared_noncontig";

struct Facts {
  rma::Shape shape;
  ContextIds context_ids;
  int padding = 0;
};
static_assert(std::has_unique_object_representations_v<Facts>);

void check_size(Aint size) {
  if (size < 0) fail(MPI_ERR_SIZE, "size is {}, but must not be negative", size);
}

// The context ids and shapes travel with the slab's own exchange, so a window takes no other.
Ref<Window> make_window(Comm& parent, int flavor, void* base, rma::Shape shape, const Info* info,
                        SlabRequest request) {
  check_intracommunicator(finished(parent), "comm");
  check_size(shape.size);
  if (shape.unit <= 0) fail(MPI_ERR_DISP, "disp_unit is {}, but must be positive", shape.unit);

  // The first search makes an index, which MPI_Win_post may not do under its channel alone.
  static_cast<void>(parent.members->rank_of(ch3::self()));

  Draft draft(Draft::Kind::intra, parent);
  const Facts own{shape, draft.ids()};
  std::vector<Facts> all(parent.size());
  request.control_size = sizeof(rma::Control);
  request.own_facts = std::as_bytes(std::span(&own, 1));
  request.all_facts = std::as_writable_bytes(std::span(all));
  Slab slab(parent, request);

  Side side{parent.members, {}};
  std::vector<rma::Shape> shapes;
  side.ids.reserve(all.size());
  shapes.reserve(all.size());
  for (const Facts& facts : all) {
    side.ids.push_back(facts.context_ids);
    shapes.push_back(facts.shape);
  }
  Ref<Window> window = make_ref<Window>(draft.finish(side, parent.rank()), flavor, std::move(slab),
                                        base, std::move(shapes));
  rma::apply_hints(*window, info, true);
  window->mark_own_defined();
  return window;
}

SlabRequest request_for(Aint size, const Info* info, ch3::MemoryKind kind) {
  return {.size = static_cast<std::size_t>(size), .alignment = alignment_for(info), .kind = kind};
}

rma::Regions& regions_of(const Window& win) {
  if (!win.regions) {
    fail(MPI_ERR_RMA_FLAVOR, "the window is not dynamic; make it with MPI_Win_create_dynamic");
  }
  return *win.regions;
}

}  // namespace

void win_create(void* base, MPI_Aint size, Count disp_unit, const Info* info, Comm& comm,
                Ref<Window>& win) {
  check_array(base, size, "base");
  win = make_window(comm, MPI_WIN_FLAVOR_CREATE, base, {size, disp_unit}, info, {});
}

void win_create_dynamic(const Info* info, Comm& comm, Ref<Window>& win) {
  win = make_window(comm, MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, {}, info, {});
}

void win_allocate(MPI_Aint size, Count disp_unit, const Info* info, Comm& comm, void*& baseptr,
                  Ref<Window>& win) {
  win = make_window(comm, MPI_WIN_FLAVOR_ALLOCATE, nullptr, {size, disp_unit}, info,
                    request_for(size, info, ch3::MemoryKind::win_allocate));
  baseptr = win->base;
}

void win_allocate_shared(MPI_Aint size, Count disp_unit, const Info* info, Comm& comm,
                         void*& baseptr, Ref<Window>& win) {
  SlabRequest request = request_for(size, info, ch3::MemoryKind::win_allocate_shared);
  request.contiguous = !boolean_hint(info, kNoncontiguous).value_or(false);
  win = make_window(comm, MPI_WIN_FLAVOR_SHARED, nullptr, {size, disp_unit}, info, request);
  baseptr = win->base;
}

void win_shared_query(Window& win, int rank, MPI_Aint& size, Count& disp_unit, void*& baseptr) {
  if (win.regions) {
    fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no shared memory; use MPI_Win_allocate_shared");
  }
  check_destination(rank, win.comm(), "rank");
  const auto shared_size = [&](const rma::TargetView& target) {
    return target.mapped && (!target.on_gpu || target.control == win.control(win.rank()))
               ? target.shape.size
               : 0;
  };
  rma::TargetView target = win.view_of(rank == MPI_PROC_NULL ? 0 : rank);
  for (int next = 1; rank == MPI_PROC_NULL && shared_size(target) == 0 && next < win.rank_count();
       ++next) {
    target = win.view_of(next);
  }
  size = shared_size(target);
  disp_unit = target.shape.unit;
  // Programs find the start of a contiguous window by rank 0's address, even if that has no bytes.
  const bool in_sequence = win.flavor == MPI_WIN_FLAVOR_SHARED &&
                           !boolean_hint(win.hints.get(), kNoncontiguous).value_or(false);
  baseptr = size != 0 || in_sequence ? reinterpret_cast<void*>(target.base) : nullptr;
}

void win_attach(Window& win, void* base, MPI_Aint size) {
  rma::Regions& regions = regions_of(win);
  check_size(size);
  if (size != 0 && gpu::holds(base)) win.control(win.rank())->on_gpu = true;
  regions.attach(reinterpret_cast<Aint>(base), size);
}

void win_detach(Window& win, const void* base) {
  win.mark_own_defined();
  regions_of(win).detach(reinterpret_cast<Aint>(base));
}

void win_free(Window& win) {
  win.epochs.check_closed();
  delete_attributes(win);
  win.flush(rma::kEveryone, rma::Completion::remote);
  if (rma::ShmOrigin* const origin = win.shm_origin()) origin->close();
  // After it, every batch has been answered and nobody touches the slab.
  coll::barrier_with_tag(win.comm(), rma::kBarrierTag);
  if (const rma::RmaTarget* target = win.target()) ch3::wait_until([&] { return target->idle(); });
  win.mark_own_defined();
}

}  // namespace tern::mpi

#include "mpi/rma/window.hpp"

#include "gpu/gpu.hpp"
#include "gpu/watch.hpp"
#include "mpi/rma/origin.hpp"
#include "mpi/rma/regions.hpp"
#include "mpi/rma/shm_origin.hpp"
#include "mpi/rma/target.hpp"
#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/neighbor.hpp"
#include "util/settings.hpp"

namespace tern {

using rma::Control;

namespace {

bool lies_in_slab(int flavor) noexcept {
  return flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
}

// The others wait for the description, so a failure here only leaves them to send messages.
void describe_gpu_memory(Control& own, const std::byte* base) noexcept {
  own.on_gpu = true;
  error_of([&] {
    if (!settings().gpu_ipc) return;
    gpu::Gpu& gpu = gpu::Gpu::of(gpu::allocation_at(base));
    own.exported = gpu::Export::of(gpu, base, own.size).value_or(gpu::Export{});
  });
}

}  // namespace

Window::Window(Ref<Comm> comm, int flavor, mpi::Slab slab, void* base,
               std::vector<rma::Shape> shapes)
    : CommOwner(std::move(comm)),
      base(lies_in_slab(flavor) ? slab.part(rank()) : base),
      shape(shapes[rank()]),
      disp_unit(shape.unit > INT_MAX ? MPI_UNDEFINED : static_cast<int>(shape.unit)),
      flavor(flavor),
      slab_(std::move(slab)) {
  if (!on_one_node() && std::count(shapes.begin(), shapes.end(), shape) != rank_count()) {
    shapes_ = std::move(shapes);
  }
  Control& own = *control(rank());
  own.size = shape.size;
  own.address = reinterpret_cast<Aint>(this->base);
  own.heap_offset =
      flavor == MPI_WIN_FLAVOR_CREATE
          ? ch3::shared_heap().offset_of(base, shape.size).value_or(Control::kNotInHeap)
          : Control::kNotInHeap;
  own.has_heap = ch3::shared_heap().open();
  if (flavor == MPI_WIN_FLAVOR_CREATE && shape.size != 0 && gpu::holds(base)) {
    describe_gpu_memory(own, static_cast<std::byte*>(base));
  }
  // Pairs with the acquire in view_of().
  own.unit.store(shape.unit, std::memory_order_release);
  if (flavor == MPI_WIN_FLAVOR_DYNAMIC) regions = std::make_unique<rma::Regions>(own);
  if (on_one_node() && lies_in_slab(flavor)) return;
  target_ = std::make_unique<rma::RmaTarget>(this->comm(), slab_, regions.get());
  if (!on_one_node()) serving_.emplace(this->comm());
  ch3::keep_helper_ready();
}

Window::~Window() {
  for (auto& [rank, each] : gpu_mappings_) {
    if (!each.mapping) continue;
    std::exchange(each.mapping, {})->stale = true;
    each.gpu->mappings.trim();
  }
}

const std::byte* Window::map_gpu_memory(int rank) {
  const gpu::Export& exported = control(rank)->exported;
  const auto [place, is_new] = gpu_mappings_.try_emplace(rank);
  auto& [gpu, mapping] = place->second;
  if (is_new && exported.size != 0 && (gpu = gpu::Gpu::current()) != nullptr) {
    const ch3::Process owner = comm().members->at(rank);
    mapping = gpu->mappings.map({owner.job->id(), owner.rank}, exported);
  }
  return mapping ? mapping->start + exported.offset : nullptr;
}

rma::TargetView Window::view_of(int rank) {
  Control* const area = control(rank);
  if (area == nullptr) return {shapes_.empty() ? shape : shapes_[rank]};
  // Pairs with the release in the constructor. Waiting here spares creation a barrier.
  const auto described = [&] { return area->unit.load(std::memory_order_acquire) != 0; };
  while (!described()) {
    if (!ch3::wait_until(described, now() + kMillisecond)) {
      ch3::check_alive(comm().members->at(rank));
    }
  }

  const std::byte* mapping = nullptr;
  const bool on_gpu = area->on_gpu;
  if (on_gpu && rank != this->rank()) {
    mapping = map_gpu_memory(rank);
  } else if (lies_in_slab(flavor)) {
    mapping = slab_.part(rank);
  } else if (area->heap_offset != Control::kNotInHeap) {
    mapping = ch3::shared_heap().address_of(area->heap_offset, area->size);
  }
  return {{area->size, area->unit.load(std::memory_order_relaxed)},
          area,
          mapping != nullptr || rank == this->rank(),
          on_gpu,
          mapping != nullptr ? reinterpret_cast<Aint>(mapping) : area->address};
}

void Window::mark_own_defined() const noexcept {
  if (regions && memcheck::running) regions->mark_defined();
  if (base != MPI_BOTTOM) memcheck::mark_defined(base, shape.size);
}

void Window::mark_all_defined() {
  mark_own_defined();
  for (const auto& neighbor : neighbors()) {
    if (neighbor.rank == rank()) continue;
    const rma::TargetView other = view_of(neighbor.rank);
    if (other.mapped) memcheck::mark_defined(reinterpret_cast<void*>(other.base), other.shape.size);
  }
}

rma::RmaOrigin& Window::need_origin() {
  if (!origin_) origin_ = std::make_unique<rma::RmaOrigin>(comm(), slab_, epochs);
  return *origin_;
}

rma::ShmOrigin& Window::need_shm_origin() {
  if (!shm_origin_) shm_origin_ = std::make_unique<rma::ShmOrigin>(comm(), epochs);
  return *shm_origin_;
}

void Window::send(int rank) const noexcept {
  if (shm_origin_) shm_origin_->send(rank);
  if (origin_) origin_->send(rank);
}

bool Window::flush_origins(int rank, rma::Completion completion) const {
  if (shm_origin_) shm_origin_->send(rank);
  const bool waited = origin_ && origin_->flush(rank, completion);
  return (shm_origin_ && shm_origin_->flush(rank, completion)) || waited;
}

void Window::report_failure() const {
  if (origin_) origin_->report_failure();
  if (shm_origin_) shm_origin_->report_failure();
}

}  // namespace tern

// A window. A rank reaches a target in one of five ways:
//   - by loads and stores, if the target's memory is mapped here (action.hpp);
//   - by its GPU's copies, if that memory is on a GPU and is mapped likewise;
//   - by a batch in shared memory, for other memory on this node (shared_batch.hpp);
//   - by cross-memory attach, for a long run of that memory (issue.cpp);
//   - by messages, from its RmaOrigin to the target's RmaTarget.
// What a rank must know of the others on its node lies in their control areas, not in a copy here.
//
// Operations and their synchronisation hold only the channel of the window's communicator.
#pragma once

#include <climits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/comm_owner.hpp"
#include "comm/info.hpp"
#include "mpi/memory/slab.hpp"
#include "mpi/rma/epochs.hpp"
#include "mpid/ch3/progress.hpp"
#include "util/memcheck.hpp"

namespace tern {

namespace gpu {
class Gpu;
}

namespace rma {

class RmaOrigin;
class Regions;
class RmaTarget;
class ShmOrigin;

struct Shape {
  bool operator==(const Shape&) const = default;

  Aint size = 0;
  Aint unit = 1;
};

// A rank's part of the window, as an origin sees it.
struct TargetView {
  Shape shape;
  Control* control = nullptr;  // null on another node
  bool mapped = false;
  bool on_gpu = false;  // perhaps only in part
  Aint base = 0;        // here if it is mapped, and otherwise in its owner
};

}  // namespace rma

class Window : public CommOwner, public Handled<Window, MPI_WIN_NULL> {
 public:
  // `shapes` has every rank's. `base` matters only to a created window.
  Window(Ref<Comm> comm, int flavor, mpi::Slab slab, void* base, std::vector<rma::Shape> shapes);

  [[nodiscard]] int owner_handle() const override { return handle(); }
  [[nodiscard]] int rank() const noexcept { return comm().rank(); }
  [[nodiscard]] int rank_count() const noexcept { return comm().peer_count(); }

  // Null for a rank on another node.
  [[nodiscard]] rma::Control* control(int rank) const noexcept {
    return rma::control_of(slab_, rank);
  }
  // May wait for a rank that has not quite finished making the window.
  rma::TargetView view_of(int rank);
  [[nodiscard]] bool on_one_node() const noexcept { return slab_.on_one_node(); }
  // The ranks of this node.
  [[nodiscard]] std::span<const mpi::Slab::Place> neighbors() const noexcept {
    return slab_.places();
  }

  // Null if no operation can come by message.
  [[nodiscard]] rma::RmaTarget* target() const noexcept { return target_.get(); }
  // Null until an operation has gone by message.
  [[nodiscard]] rma::RmaOrigin* origin() const noexcept { return origin_.get(); }
  [[gnu::noinline]] rma::RmaOrigin& need_origin();
  // Likewise for batches in shared memory.
  [[nodiscard]] rma::ShmOrigin* shm_origin() const noexcept { return shm_origin_.get(); }
  rma::ShmOrigin& need_shm_origin();

  // These do for both origins what RmaOrigin says of them.
  void send(int rank) const noexcept;
  bool flush(int rank, rma::Completion completion) const {  // NOLINT(modernize-use-nodiscard)
    return (origin_ || shm_origin_) && flush_origins(rank, completion);
  }
  void report_failure() const;

  void release_lock(int rank, rma::LockType type) const noexcept {
    rma::release_epoch_lock(comm(), slab_, rank, type);
  }

  // Where others' writes may have become visible. Nothing says which bytes they wrote.
  void tell_memcheck() {
    if (memcheck::running) [[unlikely]] {
      mark_all_defined();
    }
  }
  // The same for this rank's memory alone, when the others' may not be there.
  void mark_own_defined() const noexcept;

  void set_access(rma::Epochs::Access access) noexcept {
    epochs.access = access;
    recent.rank = recent.batched_rank = Recent::kNobody;
  }

  // The last target, while the epoch that allowed the access lasts.
  struct Recent {
    static constexpr long kNobody = LONG_MIN;  // no int
    long rank = kNobody;                       // if it is mapped host memory
    long batched_rank = kNobody;               // if it is reached by batches, of either kind
    rma::TargetView target;
    // The last plain, predefined type of a put or get. Such a type never changes, so a call that
    // names it again need not look it up.
    MPI_Datatype type = MPI_BYTE;
    std::size_t type_size = 1;
  } recent;
  rma::Epochs epochs;

  // For completion.hpp.
  static constexpr unsigned kCallsBetweenYields = 1024;
  unsigned calls_before_yield = kCallsBetweenYields;
  bool unfenced_put = false;

  // The predefined attributes point at these.
  void* base;
  rma::Shape shape;
  int disp_unit;
  int flavor;
  int model = MPI_WIN_UNIFIED;

  std::unique_ptr<rma::Regions> regions;  // of a dynamic window
  Ref<Info> hints;                        // those that differ from the defaults, or null
  std::string asserted_memory_kinds;
  Attributes attributes;

 private:
  ~Window() override;
  [[gnu::cold]] void mark_all_defined();
  [[nodiscard]] bool flush_origins(int rank, rma::Completion completion) const;

  // Where that rank's exported memory lies here, or null. The first answer stands.
  const std::byte* map_gpu_memory(int rank);

  struct GpuMapping {
    gpu::Gpu* gpu = nullptr;
    Ref<gpu::Mapping> mapping;
  };

  std::map<int, GpuMapping> gpu_mappings_;
  mpi::Slab slab_;
  std::vector<rma::Shape> shapes_;  // empty if all are equal, or all in control areas
  std::unique_ptr<rma::RmaTarget> target_;
  std::optional<ch3::ServingRemoteOrigins> serving_;
  std::unique_ptr<rma::RmaOrigin> origin_;
  std::unique_ptr<rma::ShmOrigin> shm_origin_;
};

namespace rma {

// Waits until that rank has posted. False if it is not in the group of MPI_Win_start.
bool await_post(Window& window, int rank);

// Takes up the hints that a window knows. `info` may be null.
void apply_hints(Window& window, const Info* info, bool creating);

}  // namespace rma
}  // namespace tern

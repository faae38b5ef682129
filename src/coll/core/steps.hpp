// What an algorithm is written against: it emits steps, and never learns whether they run at once,
// are kept for later, or are only counted. So it may look at data only by plan_after().
//
// Steps start in order. A copy or combination is over when it has started; transfers are over only
// after the next await.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "coll/core/call.hpp"
#include "gpu/block_pool.hpp"

namespace tern::coll {

// Which context of an intercommunicator a transfer uses. An intracommunicator has only the first.
enum class Side : std::uint8_t { local, remote };

struct Step {
  enum class Action : std::uint8_t {
    send,     // `source` to `peer`
    receive,  // `target` from `peer`
    copy,     // `source` to `target`
    combine,  // target = source op right; a sum, if the call has no operation
    await,
    stage,  // of a schedule: the one numbered `peer`
  };

  Action action;
  Side side = Side::local;
  int peer = 0;
  Buffer source;
  Buffer target;
  void* right = nullptr;
  bool sets_up = false;  // a schedule drops it once it has served
};

// Scratch buffers of one count and type. They are not slices of a longer one, in which they could
// overlap: a type's extent may be less than the span of its data.
struct Spares {
  [[nodiscard]] Buffer at(int index) const noexcept {
    return {displaced(first.base, index * apart), first.count, *first.type};
  }

  Buffer first;
  Aint apart;
};

class Steps {
 public:
  virtual void add(const Step& step) = 0;
  // Makes this the collective's error code, unless it has one.
  virtual void report(int error) noexcept = 0;
  // That code so far.
  [[nodiscard]] virtual int error() const noexcept { return MPI_SUCCESS; }

  // For an algorithm whose steps depend on what other members know. `set_up` emits steps that find
  // it out and a last await; a persistent collective runs those only once. `plan` is called when
  // they are over, which may be after the call has returned, and must use no shared memory.
  virtual void plan_after(const std::function<void()>& set_up, std::function<void()> plan) = 0;
  // Makes it last as long as the steps.
  virtual void keep(const Datatype& /*type*/) {}

  // Scratch memory, which lasts as long as the steps. Long buffers lie on the GPU of the call's.
  Buffer scratch_bytes(std::size_t length) {
    return Buffer::of_bytes(allocate_data(length), length);
  }
  Buffer scratch(Count count, const Datatype& type) { return spares(1, count, type).first; }
  Spares spares(int buffers, Count count, const Datatype& type);
  template <class T>
  T* scratch_table(int count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return static_cast<T*>(allocate(count * sizeof(T)));
  }
  Count* scratch_numbers(int count) { return scratch_table<Count>(count); }

  // The latest long blocks are kept for the next collective, since touching new pages takes longer
  // than sending them. This frees them.
  static void release_spare_memory() noexcept;

  const Call* call = nullptr;  // valid while its steps are emitted

 protected:
  static constexpr std::size_t kAlignment = 64;

  // The heap is used only once `storage`, which has that alignment, is spent.
  explicit Steps(std::span<std::byte> storage) noexcept : storage_(storage) {}
  ~Steps() = default;

  // Memory beyond `storage`. Steps that are only counted need not have it.
  virtual void* from_heap(std::size_t length);

 private:
  struct Recycle {
    void operator()(std::byte* block) const noexcept;
    std::size_t length;
  };

  void* allocate(std::size_t length);
  void* allocate_data(std::size_t length);
  void* from_gpu(std::size_t length);

  std::span<std::byte> storage_;
  std::vector<std::unique_ptr<std::byte[], Recycle>> blocks_;
  std::vector<gpu::Block> gpu_blocks_;
};

}  // namespace tern::coll

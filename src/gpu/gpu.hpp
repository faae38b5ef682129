// What Tern keeps in one of the program's GPU contexts: a stream of its own, staging memory, other
// processes' memory and kernels. It lasts until exit.
#pragma once

#include <map>

#include "gpu/block_pool.hpp"
#include "gpu/ipc.hpp"
#include "gpu/open_context.hpp"

namespace tern::gpu {

// A point in a Gpu's stream.
using Ticket = std::uint32_t;

class Gpu : public OpenContext {
 public:
  // Of memory that is not pageable.
  static Gpu& of(const Allocation& allocation);
  static Gpu& of(Stream stream);
  // Of the calling thread's context, or null if it has none.
  static Gpu* current();

  explicit Gpu(std::unique_ptr<Context> opened);

  // `add` gives the stream work, which the ticket follows. If it throws, no work is left running.
  template <class Add>
  Ticket submit(Add add) try {
    add();
    return mark();
  } catch (...) {
    settle();
    throw;
  }
  // Throws if the work has failed.
  bool passed(Ticket ticket);
  // It makes no MPI progress: Tern's own stream waits for nothing but the GPU.
  void wait(Ticket ticket);
  // For memory that is about to be given up: afterwards the stream has no more use for it.
  void settle() noexcept;

  // Loads the kernel if that needs no waiting.
  bool has_kernel(const Reduction& reduction);

  const std::uint64_t id;
  const Stream stream;
  BlockPool pinned{*this, Residence::pinned};
  BlockPool scratch{*this, Residence::device};
  IpcCache mappings{*this};

 private:
  Ticket mark();

  Block counter_;  // the last ticket that the stream has passed; the GPU writes it
  Ticket last_ticket_ = 0;
  unsigned looks_ = 0;
  std::map<Reduction, bool> kernels_;
};

// The word that a stream stores to, as the host reads it.
std::uint32_t load_word(std::uint32_t* word) noexcept;

}  // namespace tern::gpu

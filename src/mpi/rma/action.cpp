#include "mpi/rma/action.hpp"

#include <array>
#include <cstring>

#include "datatype/copy_loops.hpp"
#include "datatype/cursor.hpp"
#include "datatype/kernels.hpp"
#include "mpid/ch3/neighbor.hpp"
#include "util/cpu.hpp"

namespace tern::rma {
namespace {

using Piece = std::array<std::byte, kPieceBytes>;
struct alignas(kLine) StagedPieces {
  Piece input;
  Piece output;
  Piece target;
};
// Each is guarded by its channel, and takes memory only once it is used.
std::array<StagedPieces, ch3::kMostChannels> staged;

// Through a cursor, which knows what lies on a GPU.
[[gnu::noinline]] void copy_gpu_stripes(Aint base, Stripes stripes, std::byte* packed, bool reads) {
  const Ref<Datatype> type = type_of(stripes, base);
  Cursor cursor({MPI_BOTTOM, 1, *type});
  reads ? cursor.pack(packed, type->size) : cursor.unpack(packed, type->size);
}

bool read(const Memory& memory, Stripes stripes, std::byte* packed) {
  if (memory.on_gpu) return copy_gpu_stripes(memory.base, stripes, packed, true), true;
  if (memory.owner != nullptr)
    return ch3::read_stripes(*memory.owner, memory.base, stripes, packed);
  pack_stripes(memory.base, stripes, packed);
  return true;
}

bool write(const Memory& memory, Stripes stripes, const std::byte* packed) {
  if (memory.on_gpu)
    return copy_gpu_stripes(memory.base, stripes, const_cast<std::byte*>(packed), false), true;
  if (memory.owner != nullptr) {
    return ch3::write_stripes(*memory.owner, memory.base, stripes, packed);
  }
  unpack_stripes(memory.base, stripes, packed);
  return true;
}

// Says whether the target was written.
bool update(const Action& action, std::byte* target, Count bytes, const std::byte* input) noexcept {
  if (action.verb == Verb::fetch) return false;
  if (action.verb == Verb::compare_swap) {
    if (std::memcmp(target, input, bytes) != 0) return false;
    input += bytes;
  }
  if (action.kernel != nullptr) {
    action.kernel(input, target, target, bytes);
  } else {
    copy_overlapping(target, input, bytes);
  }
  return true;
}

}  // namespace

std::optional<Action> Action::accumulating(Verb verb, MPI_Op op, Scalar scalar,
                                           Count element) noexcept {
  const bool computes = op != MPI_REPLACE && op != MPI_NO_OP;
  const Kernel kernel = computes ? find_kernel(op, scalar, has_wide_vectors()) : nullptr;
  if (computes && kernel == nullptr) return std::nullopt;
  return Action{verb, op, scalar, element, kernel};
}

void Access::resume(StripeWalk& walk) const {
  for (Count skipped = 0; skipped < done;) skipped += walk.next(done - skipped, 1);
}

bool perform(const Action& action, const Memory& memory, Stripes stripes, Count bytes,
             const std::byte* input, std::byte* output) {
  if (action.verb == Verb::put) return write(memory, stripes, input);
  if (action.verb == Verb::get) return read(memory, stripes, output);
  if (action.verb == Verb::check) return true;

  const auto guard = memory.control->accumulate_lock.hold(memory.window);
  if (action.verb == Verb::accumulate && action.kernel == nullptr) {
    return write(memory, stripes, input);
  }
  const bool in_place =
      memory.owner == nullptr && !memory.on_gpu && stripes.size() == 1 && stripes[0].count == 1;
  std::byte* const target =
      in_place ? byte_at(memory.base + stripes[0].offset) : staged[memory.channel].target.data();
  if (!in_place && !read(memory, stripes, target)) return false;
  if (action.fetches()) copy_overlapping(output, target, bytes);
  return !update(action, target, bytes, input) || in_place || write(memory, stripes, target);
}

bool perform(Access& access, const Memory& memory) {
  const Action& action = access.action;
  const bool puts = action.verb == Verb::put;
  if (memory.owner == nullptr && !action.atomic()) {
    const Buffer target(byte_at(memory.base + access.offset), access.count, *access.type);
    copy_buffer(puts ? access.input : target, puts ? target : access.output, access.bytes);
    return true;
  }
  Cursor input(access.input);
  Cursor output(access.output);
  const bool has_input = action.input_for(1) != 0;
  // Programs give one variable as both the operand and the result.
  const bool stages_input = has_input && (!access.input.contiguous() || input.is_on_gpu() ||
                                          access.input.base == access.output.base);
  const bool stages_output =
      action.fetches() && (!access.output.contiguous() || output.is_on_gpu());
  const bool in_pieces = action.atomic() || stages_input || stages_output;
  // A wait for a lock that another job may hold lets other threads use the channel.
  const bool may_wait = stages_input && action.atomic() && memory.window != nullptr &&
                        !memory.window->comm().members->within_own_job();
  const auto own_input = may_wait ? std::make_unique_for_overwrite<Piece>() : nullptr;
  StripeWalk walk(*access.type, access.count, access.offset);
  access.resume(walk);
  input.seek(access.done);
  output.seek(access.done);
  while (access.done < access.bytes) {
    const Count bytes =
        walk.next(in_pieces ? access.next_piece() : access.bytes - access.done, action.element);
    std::byte* from = (own_input ? *own_input : staged[memory.channel].input).data();
    std::byte* to = staged[memory.channel].output.data();
    if (has_input && !stages_input) from = access.input.first_byte() + access.done;
    if (action.fetches() && !stages_output) to = access.output.first_byte() + access.done;
    if (stages_input) input.pack(from, action.input_for(bytes));
    if (!perform(action, memory, walk.piece(), bytes, from, to)) return false;
    if (stages_output) output.unpack(to, bytes);
    access.done += bytes;
  }
  return true;
}

}  // namespace tern::rma

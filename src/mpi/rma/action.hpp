// What an operation does to the target's bytes. The same code does it for an origin on the node and
// for a target that serves another node.
#pragma once

#include <optional>

#include "datatype/op.hpp"
#include "datatype/stripes.hpp"
#include "mpi/rma/control.hpp"
#include "mpid/ch3/process.hpp"

namespace tern::rma {

// The most bytes that are staged, sent inside a batch or accumulated under one hold of the lock.
constexpr Count kPieceBytes = 32 << 10;
// Of a predefined type.
constexpr Count kLargestElement = 32;

enum class Verb : std::uint8_t {
  check,  // of the range alone
  put,
  get,
  accumulate,
  fetch_accumulate,
  fetch,
  compare_swap,  // its input is the value to compare with, and then the new one
};

struct Action {
  // Finds the kernel. Nothing if the operation is not defined on such elements.
  static std::optional<Action> accumulating(Verb verb, MPI_Op op, Scalar scalar,
                                            Count element) noexcept;

  [[nodiscard]] bool atomic() const noexcept { return verb >= Verb::accumulate; }
  [[nodiscard]] bool fetches() const noexcept {
    return verb == Verb::get || verb >= Verb::fetch_accumulate;
  }
  // How many bytes the origin gives, for that many at the target.
  [[nodiscard]] Count input_for(Count bytes) const noexcept {
    if (verb == Verb::check || verb == Verb::get || verb == Verb::fetch) return 0;
    return verb == Verb::compare_swap ? 2 * bytes : bytes;
  }

  Verb verb = Verb::check;
  MPI_Op op = MPI_REPLACE;
  Scalar scalar{};
  Count element = 1;        // a piece has a whole number of these
  Kernel kernel = nullptr;  // null replaces
};

// One call's arguments, checked.
struct Access {
  // The size of a piece that may come next.
  [[nodiscard]] Count next_piece(Count most = kPieceBytes) const noexcept {
    const Count rest = bytes - done;
    return rest <= most ? rest : most - most % action.element;
  }
  // Takes a new walk past what is done.
  void resume(StripeWalk& walk) const;

  Action action;
  Buffer input;
  Buffer output;
  int rank;
  Aint offset;  // in bytes from the window's base
  Count count;
  const Datatype* type;
  Count bytes;     // of the target's, packed
  Count done = 0;  // of those
};

// A rank's part of a window, as this process reaches it.
struct Memory {
  Aint base;
  ch3::Vc* owner;  // null if `base` is in this address space
  Control* control;
  int channel;                        // the window's
  bool on_gpu = false;                // perhaps only in part
  const CommOwner* window = nullptr;  // for SpinLock::hold
};

// On one piece, with packed input and output. False if cross-memory attach is refused. Only a GPU's
// failure, or the death of another job, is thrown.
bool perform(const Action& action, const Memory& memory, Stripes stripes, Count bytes,
             const std::byte* input, std::byte* output);

// On what is not yet done of an access. False, likewise, if some is still not done.
bool perform(Access& access, const Memory& memory);

}  // namespace tern::rma

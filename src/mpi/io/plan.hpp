// Whether a collective access is aggregated, and how. Every process reaches the same answer from
// the same footprints.
//
// The file is cut into aligned blocks, which are dealt to the aggregators in turn. A round is one
// block for each, so that a process's data for a round is the next stretch of its buffer.
#pragma once

#include <optional>
#include <span>

#include "mpi/io/hints.hpp"
#include "mpi/io/view.hpp"

namespace tern::io {

// The error when some processes read while others write.
Error mixed_directions();

struct Plan {
  // Nothing if each process does better alone. May throw mixed_directions().
  static std::optional<Plan> make(std::span<const Footprint> footprints, const Hints& hints,
                                  bool one_host);

  // Empty beyond the end.
  [[nodiscard]] Range block_of(Count round, int aggregator) const noexcept;
  [[nodiscard]] int rank_of(int aggregator) const noexcept {
    return static_cast<int>(Count{aggregator} * ranks / aggregators);
  }

  Range range;
  Count block = 0;
  Count rounds = 0;
  int aggregators = 0;
  int ranks = 0;
  int grain_bits = 0;  // every run and block starts and ends at a multiple of 2 to this power
};

}  // namespace tern::io

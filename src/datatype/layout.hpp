// Where a datatype's bytes lie, in packed order, with no regard to what they hold. A layout is
// simplified as it is built, and its size follows the description, never the number of elements.
// Bodies are immutable, and shared with the layouts that are built from them.
#pragma once

#include <tern/mpi_defs.h>

#include "util/counted.hpp"
#include "util/recycled.hpp"
#include "util/small_vector.hpp"

namespace tern {

using Count = MPI_Count;
using Aint = MPI_Aint;

struct Body;

// `count` units, `stride` bytes apart. With no body a unit is one run of bytes, so that the layout
// is contiguous (count 1) or strided. An empty layout has count 0.
struct Layout {
  static Layout run(Aint offset, Count length) noexcept;

  [[nodiscard]] Count size() const noexcept { return count * unit; }
  [[nodiscard]] bool is_run() const noexcept { return count == 1 && !body; }
  // The caller has checked that the result's size and bounds do not overflow.
  [[nodiscard]] Layout repeated(Count times, Aint step) const;

  Aint offset = 0;
  Count count = 0;
  Aint stride = 0;
  Count unit = 0;  // packed bytes in each
  Ref<const Body> body;
};

// Runs of bytes, in packed order.
struct RunTable {
  // A layout of at most this many runs is spelled out in the table of the one that contains it.
  static constexpr Count kFewRuns = 8;

  [[nodiscard]] Count start_of(Count index) const noexcept {
    return run_length != 0 ? index * run_length : starts[index];
  }
  [[nodiscard]] Count length_of(Count index) const noexcept {
    return run_length != 0 ? run_length : starts[index + 1] - starts[index];
  }
  // The run or part that holds a packed position.
  [[nodiscard]] Count index_at(Count position) const noexcept;

  SmallVector<Aint, 2 * kFewRuns> offsets;
  Count run_length = 0;  // if all runs are equally long
  // Otherwise the packed position of each run or part, and the end.
  SmallVector<Count, 2 * kFewRuns + 1> starts;
};

// The inside of a unit: either a table of runs or a sequence of layouts.
struct Body final : SharedCounted, RunTable, Recycled {
  explicit Body(RunTable&& runs) noexcept : RunTable(std::move(runs)) {}
  explicit Body(SmallVector<Layout, 2>&& sequence);
  ~Body() override;
  // It touches only other bodies, so a cursor that made one needs no lock to drop it.
  void dispose() const noexcept override { delete this; }

  [[nodiscard]] bool is_table() const noexcept { return parts.empty(); }

  SmallVector<Layout, 2> parts;
};

inline Layout Layout::run(Aint offset, Count length) noexcept {
  return {offset, length == 0 ? 0 : 1, 0, length, {}};
}

namespace detail {
[[gnu::noinline]] Layout nest(const Layout& layout, Count times, Aint step);
void release_flatly(Ref<const SharedCounted> object) noexcept;
}  // namespace detail

[[gnu::always_inline]] inline Layout Layout::repeated(Count times, Aint step) const {
  if (times == 0 || count == 0) return {};
  if (times == 1) return *this;
  if (is_run() && step == unit) return run(offset, times * unit);
  if (count == 1) return {offset, times, step, unit, body};
  Aint span = 0;
  if (!__builtin_mul_overflow(count, stride, &span) && span == step) {
    return {offset, times * count, stride, unit, body};
  }
  return detail::nest(*this, times, step);
}

// Joins layouts one after another.
class LayoutBuilder {
 public:
  struct Run {
    Aint offset;
    Count length;
  };

  void add(const Layout& layout, Aint displacement);
  // Adds run_at(0) to run_at(count - 1), but for those that are empty.
  template <class RunAt>
  void add_runs(std::size_t count, RunAt run_at);
  Layout finish();

 private:
  void spell_out_starts(Count runs);
  void merge_adjacent_runs();
  Layout close_runs();

  SmallVector<Layout, 2> parts_;
  RunTable runs_;  // those after the last part
};

template <class RunAt>
void LayoutBuilder::add_runs(std::size_t count, RunAt run_at) {
  Aint* offset = runs_.offsets.extend(count);
  std::size_t index = 0;
  if (runs_.starts.empty()) {
    Count length = runs_.run_length;
    for (; index < count; ++index) {
      const Run run = run_at(index);
      if (run.length == 0) continue;
      if (length != 0 && run.length != length) break;
      length = run.length;
      *offset++ = run.offset;
    }
    runs_.run_length = length;
    if (index < count) spell_out_starts(offset - runs_.offsets.data());
  }
  if (index < count) {
    Count end = runs_.starts.back();
    Count* start = runs_.starts.extend(count - index);
    for (; index < count; ++index) {
      const Run run = run_at(index);
      if (run.length == 0) continue;
      *offset++ = run.offset;
      *start++ = end += run.length;
    }
    runs_.starts.erase_from(start);
  }
  runs_.offsets.erase_from(offset);
}

// Drops a reference from a destructor without recursing, since types nest to any depth.
template <class T>
void release_flatly(Ref<T>& reference) noexcept {
  if (reference && reference->references() == 1) detail::release_flatly(std::move(reference));
  reference = {};
}

}  // namespace tern

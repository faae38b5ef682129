// Where a datatype's bytes lie, in packed order, with no regard to what they hold. A layout is
// simplified as it is built, and its size follows the description, never the number of elements.
// Bodies are immutable, and shared with the layouts that are built from them.
#pragma once

#include <tern/mpi_defs.h>

#include <vector>

#include "util/counted.hpp"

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

// The inside of a unit: either a table of runs or a sequence of layouts.
struct Body : SharedCounted {
  ~Body() override;
  // It touches only other bodies, so a cursor that made one needs no lock to drop it.
  void dispose() const noexcept override { delete this; }

  [[nodiscard]] bool is_table() const noexcept { return parts.empty(); }
  [[nodiscard]] Count start_of(Count index) const noexcept {
    return run_length != 0 ? index * run_length : starts[index];
  }
  [[nodiscard]] Count length_of(Count index) const noexcept {
    return start_of(index + 1) - start_of(index);
  }
  // The run or part that holds a packed position.
  [[nodiscard]] Count index_at(Count position) const noexcept;

  std::vector<Aint> offsets;  // of the runs
  std::vector<Layout> parts;
  Count run_length = 0;       // if all runs are equally long
  std::vector<Count> starts;  // otherwise the packed position of each run or part, and the end
};

inline Layout Layout::run(Aint offset, Count length) noexcept {
  return {offset, length == 0 ? 0 : 1, 0, length, {}};
}

// Joins layouts one after another.
class LayoutBuilder {
 public:
  void add(const Layout& layout, Aint displacement);
  Layout finish();

 private:
  struct Run {
    Aint offset;
    Count length;
  };

  [[nodiscard]] bool runs_are_equally_long() const noexcept;
  void merge_adjacent_runs();
  void close_runs();

  std::vector<Layout> parts_;
  std::vector<Run> runs_;  // those after the last part
};

namespace detail {
void release_flatly(Ref<const SharedCounted> object) noexcept;
}  // namespace detail

// Drops a reference from a destructor without recursing, since types nest to any depth.
template <class T>
void release_flatly(Ref<T>& reference) noexcept {
  Ref<const SharedCounted> object = reference;
  reference = {};
  detail::release_flatly(std::move(object));
}

}  // namespace tern

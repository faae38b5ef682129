#include "datatype/layout.hpp"

#include <algorithm>
#include <cstddef>

namespace tern {
namespace {

bool has_few_runs(const Layout& layout) {
  if (layout.count > RunTable::kFewRuns) return false;
  if (!layout.body) return true;
  return layout.body->is_table() &&
         layout.count * std::ssize(layout.body->offsets) <= RunTable::kFewRuns;
}

Layout layout_of(Ref<const Body> body, Count entries) {
  const Count size = body->start_of(entries);
  return {0, 1, 0, size, std::move(body)};
}

// How many runs would be left if adjacent ones were merged. It stops counting beyond `most`.
Count count_merged(const RunTable& runs, Count most) {
  const Aint* const offsets = runs.offsets.data();
  Count merged = 1;
  for (Count i = 1; i < std::ssize(runs.offsets) && merged <= most; ++i) {
    merged += offsets[i - 1] + runs.length_of(i - 1) != offsets[i] ? 1 : 0;
  }
  return merged;
}

template <class Numbers>
bool rises_evenly(const Numbers& numbers) {
  return std::adjacent_find(numbers.begin(), numbers.end(), [&](Count a, Count b) {
           return b - a != numbers[1] - numbers[0];
         }) == numbers.end();
}

}  // namespace

Layout detail::nest(const Layout& layout, Count times, Aint step) {
  SmallVector<Layout, 2> parts;
  parts.push_back(layout);
  return {0, times, step, layout.size(), make_ref<Body>(std::move(parts))};
}

Body::Body(SmallVector<Layout, 2>&& sequence) : parts(std::move(sequence)) {
  Count* start = starts.extend(parts.size() + 1);
  Count end = *start = 0;
  for (const Layout& part : parts) *++start = end += part.size();
}

Body::~Body() {
  for (Layout& part : parts) release_flatly(part.body);
}

Count RunTable::index_at(Count position) const noexcept {
  if (position == 0) return 0;
  if (run_length != 0) return position / run_length;
  return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
}

void LayoutBuilder::add(const Layout& layout, Aint displacement) {
  const Aint origin = displacement + layout.offset;
  if (!has_few_runs(layout)) {
    if (!runs_.offsets.empty()) parts_.push_back(close_runs());
    parts_.push_back(layout);
    parts_.back().offset = origin;
  } else if (!layout.body) {
    add_runs(layout.count, [&](Count i) { return Run{origin + i * layout.stride, layout.unit}; });
  } else {
    const Body& table = *layout.body;
    for (Count i = 0; i < layout.count; ++i) {
      add_runs(table.offsets.size(), [&](Count j) {
        return Run{origin + i * layout.stride + table.offsets[j], table.length_of(j)};
      });
    }
  }
}

Layout LayoutBuilder::finish() {
  if (parts_.empty()) return close_runs();
  if (!runs_.offsets.empty()) parts_.push_back(close_runs());
  if (parts_.size() == 1) return std::move(parts_.back());
  const Count parts = std::ssize(parts_);
  return layout_of(make_ref<Body>(std::move(parts_)), parts);
}

// Of the first `runs`, which are equally long.
void LayoutBuilder::spell_out_starts(Count runs) {
  runs_.starts.expect(runs_.offsets.size() + 1);
  Count* const starts = runs_.starts.extend(runs + 1);
  for (Count i = 0; i <= runs; ++i) starts[i] = i * runs_.run_length;
  runs_.run_length = 0;
}

void LayoutBuilder::merge_adjacent_runs() {
  const Count runs = std::ssize(runs_.offsets);
  // Equal runs are copied with no branch on their length, which is worth more than a few merges.
  constexpr Count kWorthwhileRatio = 4;
  const bool equal = runs_.run_length != 0;
  const Count most = equal ? std::max(RunTable::kFewRuns, runs / kWorthwhileRatio) : runs;
  const Count merged = count_merged(runs_, most);
  if (merged == runs || merged > most) return;
  if (equal) spell_out_starts(runs);
  Aint* const offsets = runs_.offsets.data();
  Count* const starts = runs_.starts.data();
  Count last = 0;
  for (Count i = 1; i < runs; ++i) {
    if (offsets[last] + (starts[i] - starts[last]) == offsets[i]) continue;
    offsets[++last] = offsets[i];
    starts[last] = starts[i];
  }
  starts[merged] = starts[runs];
  runs_.offsets.erase_from(offsets + merged);
  runs_.starts.erase_from(starts + merged + 1);
  if (!rises_evenly(runs_.starts)) return;
  runs_.run_length = starts[1];
  runs_.starts.clear();
}

Layout LayoutBuilder::close_runs() {
  if (runs_.offsets.empty()) return {};
  if (runs_.offsets.size() > 1) merge_adjacent_runs();
  const Count runs = std::ssize(runs_.offsets);
  Layout layout;
  if (runs_.run_length != 0 && rises_evenly(runs_.offsets)) {
    const Aint stride = runs > 1 ? runs_.offsets[1] - runs_.offsets[0] : 0;
    layout = Layout::run(runs_.offsets[0], runs_.run_length).repeated(runs, stride);
    runs_.offsets.clear();
  } else {
    runs_.offsets.trim();
    runs_.starts.trim();
    layout = layout_of(make_ref<Body>(std::move(runs_)), runs);
  }
  runs_.run_length = 0;
  return layout;
}

void detail::release_flatly(Ref<const SharedCounted> object) noexcept {
  using Doomed = SmallVector<Ref<const SharedCounted>, 8>;
  // The outermost call's list.
  [[gnu::tls_model("initial-exec")]] static thread_local Doomed* doomed = nullptr;
  if (doomed != nullptr) return doomed->push_back(std::move(object));
  Doomed list;
  doomed = &list;
  object = {};
  while (!list.empty()) {
    const Ref<const SharedCounted> last = std::move(list.back());
    list.pop_back();
  }
  doomed = nullptr;
}

}  // namespace tern

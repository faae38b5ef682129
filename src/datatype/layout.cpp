#include "datatype/layout.hpp"

#include <algorithm>
#include <cstddef>

namespace tern {
namespace {

// A layout of at most this many runs is spelled out in the table of the one that contains it.
constexpr Count kMostRunsInlined = 8;

bool has_few_runs(const Layout& layout) {
  if (layout.count > kMostRunsInlined) return false;
  if (!layout.body) return true;
  return layout.body->is_table() &&
         layout.count * std::ssize(layout.body->offsets) <= kMostRunsInlined;
}

Layout sequence_of(std::vector<Layout> parts) {
  const Ref<Body> body = make_ref<Body>();
  body->starts.reserve(parts.size() + 1);
  body->starts.push_back(0);
  for (const Layout& part : parts) body->starts.push_back(body->starts.back() + part.size());
  body->parts = std::move(parts);
  return {0, 1, 0, body->starts.back(), body};
}

}  // namespace

Layout Layout::repeated(Count times, Aint step) const {
  if (times == 0 || count == 0) return {};
  if (times == 1) return *this;
  if (is_run() && step == unit) return run(offset, times * unit);
  if (count == 1) return {offset, times, step, unit, body};
  Aint span = 0;
  if (!__builtin_mul_overflow(count, stride, &span) && span == step) {
    return {offset, times * count, stride, unit, body};
  }
  return {0, times, step, size(), sequence_of({*this}).body};
}

Body::~Body() {
  for (Layout& part : parts) release_flatly(part.body);
}

Count Body::index_at(Count position) const noexcept {
  if (position == 0) return 0;
  if (run_length != 0) return position / run_length;
  return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
}

void LayoutBuilder::add(const Layout& layout, Aint displacement) {
  if (!has_few_runs(layout)) {
    close_runs();
    parts_.push_back(layout);
    parts_.back().offset += displacement;
    return;
  }
  for (Count i = 0; i < layout.count; ++i) {
    const Aint origin = displacement + layout.offset + i * layout.stride;
    if (!layout.body) {
      runs_.push_back({origin, layout.unit});
      continue;
    }
    for (Count j = 0; j < std::ssize(layout.body->offsets); ++j) {
      runs_.push_back({origin + layout.body->offsets[j], layout.body->length_of(j)});
    }
  }
}

Layout LayoutBuilder::finish() {
  close_runs();
  if (parts_.empty()) return {};
  if (parts_.size() == 1) return parts_.front();
  return sequence_of(std::move(parts_));
}

bool LayoutBuilder::runs_are_equally_long() const noexcept {
  return std::all_of(runs_.begin(), runs_.end(),
                     [&](const Run& run) { return run.length == runs_.front().length; });
}

void LayoutBuilder::merge_adjacent_runs() {
  std::vector<Run> merged;
  for (const Run& run : runs_) {
    if (!merged.empty() && merged.back().offset + merged.back().length == run.offset) {
      merged.back().length += run.length;
    } else {
      merged.push_back(run);
    }
  }
  // Equal runs are copied with no branch on their length, which is worth more than a few merges.
  constexpr std::size_t kWorthwhileRatio = 4;
  if (std::ssize(merged) > kMostRunsInlined && merged.size() * kWorthwhileRatio > runs_.size() &&
      runs_are_equally_long()) {
    return;
  }
  runs_ = std::move(merged);
}

void LayoutBuilder::close_runs() {
  if (runs_.empty()) return;
  if (runs_.size() > 1) merge_adjacent_runs();
  const Run first = runs_.front();
  const Aint stride = runs_.size() > 1 ? runs_[1].offset - first.offset : 0;
  const auto breaks_stride = [&](const Run& a, const Run& b) {
    return b.offset - a.offset != stride;
  };
  const bool equally_long = runs_are_equally_long();
  if (equally_long &&
      std::adjacent_find(runs_.begin(), runs_.end(), breaks_stride) == runs_.end()) {
    parts_.push_back(Layout::run(first.offset, first.length).repeated(std::ssize(runs_), stride));
  } else {
    const Ref<Body> table = make_ref<Body>();
    table->offsets.reserve(runs_.size());
    for (const Run& run : runs_) table->offsets.push_back(run.offset);
    if (equally_long) {
      table->run_length = first.length;
    } else {
      table->starts.reserve(runs_.size() + 1);
      table->starts.push_back(0);
      for (const Run& run : runs_) table->starts.push_back(table->starts.back() + run.length);
    }
    parts_.push_back({0, 1, 0, table->start_of(std::ssize(runs_)), table});
  }
  runs_.clear();
}

void detail::release_flatly(Ref<const SharedCounted> object) noexcept {
  // The outermost call's list.
  [[gnu::tls_model(
      "initial-exec")]] static thread_local std::vector<Ref<const SharedCounted>>* doomed = nullptr;
  if (!object || object->references() > 1) return;
  if (doomed != nullptr) {
    doomed->push_back(std::move(object));
    return;
  }
  std::vector<Ref<const SharedCounted>> list;
  doomed = &list;
  object = {};
  while (!list.empty()) {
    const Ref<const SharedCounted> last = std::move(list.back());
    list.pop_back();
  }
  doomed = nullptr;
}

}  // namespace tern

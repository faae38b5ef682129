#include "datatype/construct.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "datatype/checked.hpp"

namespace tern {
namespace {

void set_extent(Datatype& type, Aint lower_bound, Aint extent) {
  checked_sum(lower_bound, extent);
  type.lower_bound = lower_bound;
  type.extent = extent;
  type.contiguous = type.size == 0 || (type.layout.is_run() && extent == type.size);
}

[[gnu::always_inline]] inline void add_member(Datatype& whole, const Datatype& type, Count count) {
  // A type that only repeats another adds no level to the signature.
  const Datatype* member = &type;
  if (type.members.size() == 1 && type.basic != &type) {
    member = type.members.front().type.get();
    count *= type.members.front().count;
  }
  if (!whole.members.empty() && whole.members.back().type.get() == member) {
    whole.members.back().count += count;
  } else {
    whole.members.push_back({member, count});
  }
}

// Of blocks that TypeFacts has checked.
[[gnu::always_inline]] inline Layout layout_of_blocks(const Datatype& type, Count length,
                                                      Count blocks, Aint stride) {
  if (blocks == 0) return {};
  return type.layout.repeated(length, type.extent).repeated(blocks, stride);
}

struct SameLength {
  Count operator()(std::size_t /*block*/) const { return length; }
  Count length;
};

template <class Number>
std::pair<Number, Number> extremes(const Number* numbers, std::size_t count) {
  Number least = numbers[0];
  Number most = numbers[0];
#pragma omp simd reduction(min : least) reduction(max : most)
  for (std::size_t i = 0; i < count; ++i) {
    least = numbers[i] < least ? numbers[i] : least;
    most = numbers[i] > most ? numbers[i] : most;
  }
  return {least, most};
}

Ref<Datatype> resized(Ref<Datatype> type, Aint lower_bound, Aint extent) {
  type->lower_bound_is_set = true;
  type->upper_bound_is_set = true;
  set_extent(*type, lower_bound, extent);
  return type;
}

}  // namespace

[[gnu::always_inline]] inline void TypeFacts::add(const Datatype& type, Count copies, Aint lowest,
                                                  Aint highest) {
  Datatype& result = *result_;
  if (type.lower_bound_is_set) {
    result.lower_bound_is_set = true;
    set_lower_bound_ = std::min(set_lower_bound_, checked_sum(lowest, type.lower_bound));
  }
  if (type.upper_bound_is_set) {
    result.upper_bound_is_set = true;
    set_upper_bound_ =
        std::max(set_upper_bound_, checked_sum(highest, type.lower_bound + type.extent));
  }
  if (type.size == 0) return;

  data_begin_ = std::min(data_begin_, checked_sum(lowest, type.true_lower_bound));
  data_end_ = std::max(data_end_, checked_sum(highest, type.true_lower_bound + type.true_extent));
  result.true_extent = checked_difference(data_end_, data_begin_);
  result.size = checked_sum(result.size, checked_product(copies, type.size));
  result.elements += copies * type.elements;
  result.external_size += copies * type.external_size;
  result.alignment = std::max(result.alignment, type.alignment);
  add_member(result, type, copies);
}

[[gnu::always_inline]] inline void TypeFacts::add(const Datatype& type, Count length,
                                                  Aint displacement, Count blocks, Aint stride) {
  if (length == 0 || blocks == 0) return;
  const Aint within = checked_product(length - 1, type.extent);
  const Aint across = checked_product(blocks - 1, stride);
  const Aint lowest =
      checked_sum(checked_sum(displacement, std::min<Aint>(within, 0)), std::min<Aint>(across, 0));
  const Aint highest =
      checked_sum(checked_sum(displacement, std::max<Aint>(within, 0)), std::max<Aint>(across, 0));
  add(type, type.size != 0 ? checked_product(length, blocks) : 1, lowest, highest);
}

[[gnu::always_inline]] inline Ref<Datatype> TypeFacts::finish(Layout layout) {
  Datatype& result = *result_;
  result.layout = std::move(layout);
  if (result.members.size() == 1) result.basic = result.members.front().type->basic;
  if (result.size == 0) data_begin_ = data_end_ = 0;
  result.true_lower_bound = data_begin_;

  const Aint lower = result.lower_bound_is_set ? set_lower_bound_ : data_begin_;
  Aint extent = checked_difference(result.upper_bound_is_set ? set_upper_bound_ : data_end_, lower);
  // Alignments are powers of two.
  if (!result.upper_bound_is_set && extent > 0) {
    extent = checked_sum(extent, -extent & (result.alignment - 1));
  }
  set_extent(result, lower, extent);
  return std::move(result_);
}

void TypeBuilder::add(const Datatype& type, Count length, Aint displacement, Count blocks,
                      Aint stride) {
  facts_.add(type, length, displacement, blocks, stride);
  layout_.add(layout_of_blocks(type, length, blocks, stride), displacement);
}

void TypeBuilder::add_struct(std::span<Datatype* const> types, Integers lengths,
                             Integers displacements) {
  facts_.expect_members(types.size());
  bool all_runs = true;
  for (std::size_t i = 0; i < types.size(); ++i) {
    facts_.add(*types[i], lengths[i], displacements[i], 1, 0);
    all_runs &= types[i]->contiguous;
  }
  if (all_runs) {
    return layout_.add_runs(types.size(), [=](std::size_t i) {
      const Count bytes = lengths[i] * types[i]->size;
      return LayoutBuilder::Run{bytes != 0 ? types[i]->layout.offset + displacements[i] : 0, bytes};
    });
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    layout_.add(layout_of_blocks(*types[i], lengths[i], 1, 0), displacements[i]);
  }
}

template <class Lengths, class Displacement>
void TypeBuilder::add_list(const Datatype& type, std::size_t count, Lengths length_of,
                           const Displacement* displacements, Aint unit) {
  const Aint extent = type.extent;
  Aint lowest = std::numeric_limits<Aint>::max();
  Aint highest = std::numeric_limits<Aint>::min();
  Count copies = 0;
  const auto reach = [&](Count displacement, Count length, Count blocks) {
    if (length == 0) return;
    const Aint first = checked_product(displacement, unit);
    const Aint last = checked_sum(first, checked_product(length - 1, extent));
    lowest = std::min(lowest, extent < 0 ? last : first);
    highest = std::max(highest, extent < 0 ? first : last);
    copies = type.size != 0 ? checked_sum(copies, checked_product(length, blocks)) : 1;
  };
  if constexpr (std::is_same_v<Lengths, SameLength>) {
    const auto [least, most] = extremes(displacements, count);
    reach(least, length_of.length, static_cast<Count>(count));
    reach(most, length_of.length, 0);
  } else {
    for (std::size_t i = 0; i < count; ++i) reach(displacements[i], length_of(i), 1);
  }
  if (copies == 0) return;
  facts_.add(type, copies, lowest, highest);
  if (type.size == 0) return;

  if (type.contiguous) {
    layout_.add_runs(count, [=, origin = type.layout.offset](std::size_t i) {
      const Count length = length_of(i);
      return LayoutBuilder::Run{length != 0 ? origin + displacements[i] * unit : 0,
                                length * extent};
    });
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (length_of(i) == 0) continue;
    layout_.add(type.layout.repeated(length_of(i), extent), displacements[i] * unit);
  }
}

void TypeBuilder::add_list(const Datatype& type, Integers lengths, Integers displacements,
                           Aint unit) {
  const auto add_with = [&](auto length_of) {
    displacements.visit(
        [&](const auto* each) { add_list(type, displacements.size(), length_of, each, unit); });
  };
  if (displacements.size() == 0) return;
  if (lengths.size() == 1) return add_with(SameLength{lengths[0]});
  lengths.visit([&](const auto* each) { add_with([each](std::size_t i) { return each[i]; }); });
}

Ref<Datatype> TypeBuilder::finish() { return facts_.finish(layout_.finish()); }

Ref<Datatype> make_vector(Count blocks, Count length, Aint byte_stride, const Datatype& type) {
  TypeFacts facts;
  facts.add(type, length, 0, blocks, byte_stride);
  Layout layout = layout_of_blocks(type, length, blocks, byte_stride);
  if (layout.body && layout.count > 1) {
    // A few copies of a short table may join up into something simpler.
    LayoutBuilder builder;
    builder.add(layout, 0);
    layout = builder.finish();
  }
  return facts.finish(std::move(layout));
}

[[gnu::flatten]] Ref<Datatype> make_contiguous(Count count, const Datatype& type) {
  return make_vector(1, count, 0, type);
}

Ref<Datatype> make_resized(const Datatype& type, Aint lower_bound, Aint extent) {
  return resized(make_contiguous(1, type), lower_bound, extent);
}

Ref<Datatype> make_dimension(const Datatype& element, Count total, Count first, Count length,
                             Count period) {
  const Aint extent = checked_product(total, element.extent);
  TypeBuilder builder;
  if (first < total && length > 0) {
    const Count periods = total - first < period ? 0 : (total - first) / period;
    if (periods != 0) {
      builder.add(element, length, first * element.extent, periods,
                  periods > 1 ? period * element.extent : 0);
    }
    const Count last = first + periods * period;
    if (last < total) builder.add(element, std::min(length, total - last), last * element.extent);
  }
  return resized(builder.finish(), 0, extent);
}

}  // namespace tern

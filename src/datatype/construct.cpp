#include "datatype/construct.hpp"

#include <algorithm>

#include "datatype/checked.hpp"

namespace tern {
namespace {

void lower_to(std::optional<Aint>& bound, Aint value) {
  bound = std::min(bound.value_or(value), value);
}

void raise_to(std::optional<Aint>& bound, Aint value) {
  bound = std::max(bound.value_or(value), value);
}

void set_extent(Datatype& type, Aint lower_bound, Aint extent) {
  checked_sum(lower_bound, extent);
  type.lower_bound = lower_bound;
  type.extent = extent;
  type.contiguous = type.size == 0 || (type.layout.is_run() && extent == type.size);
}

}  // namespace

void TypeBuilder::add(const Datatype& type, Count length, Aint displacement, Count blocks,
                      Aint stride) {
  if (length == 0 || blocks == 0) return;
  // The lowest and the highest origin of any copy of the type.
  Aint lowest = displacement;
  Aint highest = displacement;
  for (const Aint reach :
       {checked_product(length - 1, type.extent), checked_product(blocks - 1, stride)}) {
    Aint& origin = reach < 0 ? lowest : highest;
    origin = checked_sum(origin, reach);
  }
  if (type.lower_bound_is_set) lower_to(set_lower_bound_, checked_sum(lowest, type.lower_bound));
  if (type.upper_bound_is_set) {
    raise_to(set_upper_bound_, checked_sum(highest, type.lower_bound + type.extent));
  }
  if (type.size == 0) return;

  lower_to(data_begin_, checked_sum(lowest, type.true_lower_bound));
  raise_to(data_end_, checked_sum(highest, type.true_lower_bound + type.true_extent));
  Datatype& result = *result_;
  result.true_extent = checked_difference(data_end_.value_or(0), data_begin_.value_or(0));
  const Count copies = checked_product(length, blocks);
  result.size = checked_sum(result.size, checked_product(copies, type.size));
  result.elements += copies * type.elements;
  result.external_size += copies * type.external_size;
  result.alignment = std::max(result.alignment, type.alignment);
  add_member(type, copies);
  layout_.add(type.layout.repeated(length, type.extent).repeated(blocks, stride), displacement);
}

void TypeBuilder::add_member(const Datatype& type, Count count) {
  // A type that only repeats another adds no level to the signature.
  const Datatype* member = &type;
  if (type.members.size() == 1 && type.basic != &type) {
    member = type.members.front().type.get();
    count *= type.members.front().count;
  }
  std::vector<Member>& members = result_->members;
  if (!members.empty() && members.back().type.get() == member) {
    members.back().count += count;
  } else {
    members.push_back({member, count});
  }
}

Ref<Datatype> TypeBuilder::finish() {
  Datatype& result = *result_;
  result.layout = layout_.finish();
  if (result.members.size() == 1) result.basic = result.members.front().type->basic;
  result.true_lower_bound = data_begin_.value_or(0);
  result.lower_bound_is_set = set_lower_bound_.has_value();
  result.upper_bound_is_set = set_upper_bound_.has_value();

  const Aint lower = set_lower_bound_.value_or(result.true_lower_bound);
  Aint extent = checked_difference(set_upper_bound_.value_or(data_end_.value_or(0)), lower);
  if (!result.upper_bound_is_set && extent % result.alignment > 0) {
    extent = checked_sum(extent, result.alignment - extent % result.alignment);
  }
  set_extent(result, lower, extent);
  return std::move(result_);
}

Ref<Datatype> make_contiguous(Count count, const Datatype& type) {
  return make_vector(1, count, 0, type);
}

Ref<Datatype> make_vector(Count blocks, Count length, Aint byte_stride, const Datatype& type) {
  TypeBuilder builder;
  builder.add(type, length, 0, blocks, byte_stride);
  return builder.finish();
}

Ref<Datatype> make_resized(const Datatype& type, Aint lower_bound, Aint extent) {
  Ref<Datatype> result = make_contiguous(1, type);
  result->lower_bound_is_set = true;
  result->upper_bound_is_set = true;
  set_extent(*result, lower_bound, extent);
  return result;
}

Ref<Datatype> make_dimension(const Datatype& element, Count total, Count first, Count length,
                             Count period) {
  const Aint extent = checked_product(total, element.extent);
  TypeBuilder builder;
  if (first < total && length > 0) {
    const Count periods = (total - first) / period;
    builder.add(element, length, first * element.extent, periods,
                periods > 1 ? period * element.extent : 0);
    const Count last = first + periods * period;
    builder.add(element, std::min(length, total - last), last * element.extent);
  }
  return make_resized(*builder.finish(), 0, extent);
}

}  // namespace tern

#include "datatype/stripes.hpp"

#include <algorithm>

#include "datatype/copy_loops.hpp"

namespace tern {

std::optional<Bounds> Stripe::bounds() const noexcept {
  Aint span = 0;
  Bounds result;
  if (length <= 0 || count <= 0 || __builtin_mul_overflow(count - 1, stride, &span) ||
      __builtin_add_overflow(offset, std::min<Aint>(span, 0), &result.first) ||
      __builtin_add_overflow(offset, std::max<Aint>(span, 0), &result.end) ||
      __builtin_add_overflow(result.end, length, &result.end)) {
    return std::nullopt;
  }
  return result;
}

std::optional<Bounds> bounds_of(const Datatype& type, Count count, Aint offset) noexcept {
  if (__builtin_add_overflow(offset, type.true_lower_bound, &offset)) return std::nullopt;
  return Stripe{offset, type.true_extent, count, type.extent}.bounds();
}

void pack_stripes(Aint base, Stripes stripes, std::byte* packed) noexcept {
  for (const auto& [offset, length, count, stride] : stripes) {
    if (count == 1) {
      copy_bytes(packed, byte_at(base + offset), length);
    } else {
      copy_strided(packed, length, byte_at(base + offset), stride, length, count);
    }
    packed += length * count;
  }
}

void unpack_stripes(Aint base, Stripes stripes, const std::byte* packed) noexcept {
  for (const auto& [offset, length, count, stride] : stripes) {
    if (count == 1) {
      copy_bytes(byte_at(base + offset), packed, length);
    } else {
      copy_strided(byte_at(base + offset), stride, packed, length, length, count);
    }
    packed += length * count;
  }
}

Ref<Datatype> type_of(Stripes stripes, Aint base) {
  LayoutBuilder builder;
  for (const auto& [offset, length, count, stride] : stripes) {
    builder.add(Layout::run(0, length).repeated(count, stride), base + offset);
  }
  Ref<Datatype> type = make_ref<Datatype>();
  type->layout = builder.finish();
  type->size = type->extent = type->layout.size();
  type->contiguous = type->layout.is_run();
  type->true_lower_bound = base + stripes.front().offset;
  return type;
}

StripeWalk::StripeWalk(const Datatype& type, Count count, Aint offset)
    : layout_(type.layout.repeated(count, type.extent)) {
  enter(layout_, offset);
}

void StripeWalk::enter(const Layout& layout, Aint origin) {
  if (layout.body) {
    levels_.push_back({&layout, origin + layout.offset});
  } else {
    rest_ = {origin + layout.offset, layout.unit, layout.count, layout.stride};
  }
}

void StripeWalk::find_stripe() {
  while (rest_.count == 0) {
    Level& level = levels_.back();
    const Layout& layout = *level.layout;
    const Body& body = *layout.body;
    const Aint origin = level.origin + level.unit * layout.stride;
    const std::size_t part = level.part++;
    if (level.part == (body.is_table() ? body.offsets.size() : body.parts.size())) {
      level.part = 0;
      if (++level.unit == layout.count) levels_.pop_back();
    }
    if (body.is_table()) {
      rest_ = {origin + body.offsets[part], body.length_of(static_cast<Count>(part)), 1, 0};
    } else {
      enter(body.parts[part], origin);
    }
  }
}

Count StripeWalk::next(Count most, Count element) {
  piece_.clear();
  Count bytes = 0;
  while (bytes < most) {
    find_stripe();
    const Count room = most - bytes;
    Count runs_finished = 0;
    if (taken_ == 0 && room >= rest_.length) {
      runs_finished = std::min(rest_.count, room / rest_.length);
      piece_.push_back({rest_.offset, rest_.length, runs_finished, rest_.stride});
    } else {
      piece_.push_back({rest_.offset + taken_, std::min(room, rest_.length - taken_), 1, 0});
      taken_ = (taken_ + piece_.back().length) % rest_.length;
      runs_finished = taken_ == 0 ? 1 : 0;
    }
    rest_.count -= runs_finished;
    if (rest_.count != 0) rest_.offset += runs_finished * rest_.stride;
    bytes += piece_.back().length * piece_.back().count;
    if (piece_.size() == kEnoughStripes) most = (bytes + element - 1) / element * element;
  }
  return bytes;
}

}  // namespace tern

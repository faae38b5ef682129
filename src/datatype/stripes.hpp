// A layout as a flat list of strided runs, a bounded piece at a time. This is the form in which a
// datatype goes to the kernel or to another process: it has no nesting, so a receiver can check it
// against its memory with a little arithmetic.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "datatype/datatype.hpp"

namespace tern {

// Offsets from `first` up to `end`.
struct Bounds {
  [[nodiscard]] bool contains(const Bounds& inner) const noexcept {
    return first <= inner.first && inner.end <= end;
  }

  Aint first = 0;
  Aint end = 0;
};

// `count` runs of `length` bytes, `stride` apart.
struct Stripe {
  // Nothing unless the length and count are positive and no offset overflows.
  [[nodiscard]] std::optional<Bounds> bounds() const noexcept;

  Aint offset = 0;
  Count length = 0;
  Count count = 0;
  Aint stride = 0;
};

using Stripes = std::span<const Stripe>;

// Of `count` elements at `offset`, which are not empty. Nothing if that overflows.
std::optional<Bounds> bounds_of(const Datatype& type, Count count, Aint offset) noexcept;

// Copies between the stripes at `base` and their packed form.
void pack_stripes(Aint base, Stripes stripes, std::byte* packed) noexcept;
void unpack_stripes(Aint base, Stripes stripes, const std::byte* packed) noexcept;

// A type of the library's whose one element is those stripes, which are not empty, at `base`.
Ref<Datatype> type_of(Stripes stripes, Aint base);

class StripeWalk {
 public:
  // A piece ends with the element that brings it to this many stripes.
  static constexpr std::size_t kEnoughStripes = 1024;

  // Over `count` elements at `offset`, whose bounds do not overflow.
  StripeWalk(const Datatype& type, Count count, Aint offset);
  StripeWalk(const StripeWalk&) = delete;
  StripeWalk& operator=(const StripeWalk&) = delete;

  // Makes the next piece, of at most `most` packed bytes, and gives its size. `most` is a positive
  // multiple of `element` and no more than remains.
  Count next(Count most, Count element);
  [[nodiscard]] Stripes piece() const noexcept { return piece_; }

 private:
  struct Level {
    const Layout* layout;
    Aint origin;
    Count unit = 0;
    std::size_t part = 0;
  };

  void enter(const Layout& layout, Aint origin);
  void find_stripe();

  Layout layout_;
  std::vector<Level> levels_;  // not the call stack, since types nest to any depth
  Stripe rest_;                // of the stripe being cut
  Count taken_ = 0;            // bytes of its first run
  std::vector<Stripe> piece_;
};

}  // namespace tern

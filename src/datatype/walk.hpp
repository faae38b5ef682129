// Visits a range of a layout's packed bytes as runs, and has a Mover copy them one way or the
// other. A Mover has run(), strided() and indexed(), and may have columns(). It chooses when units
// are copied run by run across a batch of them, which gives an array of structures the strided
// copies.
#pragma once

#include <algorithm>

#include "datatype/layout.hpp"

namespace tern {

// Every call of range() at least halves the size of the layout within two levels, which bounds the
// recursion.
template <class Mover>
class Walk : public Mover {
 public:
  using Byte = typename Mover::Byte;
  using Mover::Mover;

  // Packed bytes [from, from + length) of the layout, which are at `packed`. Not empty.
  void range(const Layout& layout, Aint origin, Count from, Count length, Byte* packed) {
    origin += layout.offset;
    if (layout.count == 1) return within_unit(layout, origin, from, length, packed);
    if (from != 0) {
      origin += from / layout.unit * layout.stride;
      from %= layout.unit;
    }
    if (from != 0) {
      const Count head = std::min(length, layout.unit - from);
      within_unit(layout, origin, from, head, packed);
      origin += layout.stride;
      packed += head;
      length -= head;
    }
    const Count whole = length == layout.size() ? layout.count : length / layout.unit;
    const Count tail = length - whole * layout.unit;
    if (whole != 0) whole_units(layout, origin, whole, packed);
    if (tail != 0) {
      within_unit(layout, origin + whole * layout.stride, 0, tail, packed + length - tail);
    }
  }

 private:
  using Mover::kBatchUnits;
  using Mover::run;
  using Mover::strided;

  void whole_units(const Layout& layout, Aint origin, Count count, Byte* packed) {
    const Count unit = layout.unit;
    const Aint stride = layout.stride;
    if (!layout.body) return strided(origin, stride, unit, count, packed, unit);
    const Body& body = *layout.body;
    if (Mover::goes_across(body, stride, count)) {
      for (Count done = 0; done < count; done += kBatchUnits) {
        across(layout, origin + done * stride, std::min(kBatchUnits, count - done),
               packed + done * unit);
      }
      return;
    }
    for (Count i = 0; i < count; ++i) {
      within_unit(layout, origin + i * stride, 0, unit, packed + i * unit);
    }
  }

  void across(const Layout& layout, Aint origin, Count count, Byte* packed) {
    const Body& body = *layout.body;
    if (body.is_table()) {
      for (Count i = 0; i < std::ssize(body.offsets); ++i) {
        strided(origin + body.offsets[i], layout.stride, body.length_of(i), count,
                packed + body.start_of(i), layout.unit);
      }
      return;
    }
    const Layout& inner = body.parts.front();
    if constexpr (requires { &Mover::columns; }) {
      if (layout.stride == inner.unit) {
        return Mover::columns(origin + inner.offset, inner.stride, inner.unit, inner.count, count,
                              packed);
      }
    }
    for (Count i = 0; i < inner.count; ++i) {
      strided(origin + inner.offset + i * inner.stride, layout.stride, inner.unit, count,
              packed + i * inner.unit, layout.unit);
    }
  }

  void within_unit(const Layout& layout, Aint origin, Count from, Count length, Byte* packed) {
    if (!layout.body) return run(origin + from, length, packed);
    if (layout.body->is_table()) return within_table(*layout.body, origin, from, length, packed);
    for (Slice slice{layout.body.get(), origin, from, length, packed}; slice.body != nullptr;) {
      slice = within_sequence(slice);
    }
  }

  void within_table(const Body& table, Aint origin, Count from, Count length, Byte* packed) {
    const Aint* const offsets = table.offsets.data();
    Count index = table.index_at(from);
    if (const Count skipped = from - table.start_of(index); skipped != 0) {
      const Count head = std::min(length, table.length_of(index) - skipped);
      run(origin + offsets[index++] + skipped, head, packed);
      packed += head;
      length -= head;
    }
    if (table.run_length != 0) {
      const Count whole = length / table.run_length;
      Mover::indexed(origin, offsets + index, table.run_length, whole, packed);
      index += whole;
      packed += whole * table.run_length;
      length %= table.run_length;
      if (length != 0) run(origin + offsets[index], length, packed);
      return;
    }
    for (const Count* const starts = table.starts.data(); length != 0; ++index) {
      const Count piece = std::min(length, starts[index + 1] - starts[index]);
      run(origin + offsets[index], piece, packed);
      packed += piece;
      length -= piece;
    }
  }

  struct Slice {
    const Body* body = nullptr;
    Aint origin = 0;
    Count from = 0;
    Count length = 0;
    Byte* packed = nullptr;
  };

  // An inner sequence that holds most of the bytes is returned for the caller's loop to copy, so
  // that structures nested to any depth need little stack.
  Slice within_sequence(Slice slice) {
    const Body& body = *slice.body;
    Slice deferred;
    Count index = body.index_at(slice.from);
    for (Count from = slice.from - body.starts[index]; slice.length != 0; from = 0, ++index) {
      const Layout& part = body.parts[index];
      const Count piece = std::min(slice.length, part.size() - from);
      if (part.count == 1 && part.body && !part.body->is_table() &&
          part.unit > body.starts.back() / 2) {
        deferred = {part.body.get(), slice.origin + part.offset, from, piece, slice.packed};
      } else {
        range(part, slice.origin, from, piece, slice.packed);
      }
      slice.packed += piece;
      slice.length -= piece;
    }
    return deferred;
  }
};

}  // namespace tern

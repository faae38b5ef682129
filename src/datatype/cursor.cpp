#include "datatype/cursor.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

#include "datatype/copy_loops.hpp"

namespace tern {
namespace {

// Units with at most this many runs are copied run by run across a batch of units, so that an
// array of structures gets the strided loops. A batch stays in the first-level cache.
constexpr Count kMostRunsAcross = 16;
constexpr Count kFewestUnitsAcross = 8;
constexpr Count kBatchUnits = 64;

// Copies between a layout in memory and its packed form: Byte is const when unpacking. Every call
// of range() at least halves the size of the layout within two levels, which bounds the recursion.
template <class Byte>
class Walk {
 public:
  // Packed bytes [from, from + length) of the layout, which are at `packed`. Not empty.
  static void range(const Layout& layout, Aint origin, Count from, Count length, Byte* packed) {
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
    const Count whole = length / layout.unit;
    const Count tail = length % layout.unit;
    if (whole != 0) whole_units(layout, origin, whole, packed);
    if (tail != 0) {
      within_unit(layout, origin + whole * layout.stride, 0, tail, packed + length - tail);
    }
  }

 private:
  static constexpr bool kPacking = !std::is_const_v<Byte>;

  [[gnu::always_inline]] static void run(Aint address, Count length, Byte* packed) {
    if constexpr (kPacking) {
      copy_bytes(packed, byte_at(address), length);
    } else {
      copy_bytes(byte_at(address), packed, length);
    }
  }

  static void strided(Aint address, Aint stride, Count length, Count count, Byte* packed,
                      Count packed_stride) {
    if constexpr (kPacking) {
      copy_strided(packed, packed_stride, byte_at(address), stride, length, count);
    } else {
      copy_strided(byte_at(address), stride, packed, packed_stride, length, count);
    }
  }

  static void whole_units(const Layout& layout, Aint origin, Count count, Byte* packed) {
    const Count unit = layout.unit;
    const Aint stride = layout.stride;
    if (!layout.body) return strided(origin, stride, unit, count, packed, unit);
    const Body& body = *layout.body;
    if (count >= kFewestUnitsAcross && goes_across(body, stride)) {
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

  static bool goes_across(const Body& body, Aint stride) {
    if (body.is_table()) return std::ssize(body.offsets) <= kMostRunsAcross;
    const Layout& inner = body.parts.front();
    if (body.parts.size() > 1 || inner.body) return false;
    // The second case is a matrix taken by columns: across them, each cache line is visited once.
    return inner.count <= kMostRunsAcross || std::abs(stride) < std::abs(inner.stride);
  }

  static void across(const Layout& layout, Aint origin, Count count, Byte* packed) {
    const Body& body = *layout.body;
    if (body.is_table()) {
      for (Count i = 0; i < std::ssize(body.offsets); ++i) {
        strided(origin + body.offsets[i], layout.stride, body.length_of(i), count,
                packed + body.start_of(i), layout.unit);
      }
      return;
    }
    const Layout& inner = body.parts.front();
    for (Count i = 0; i < inner.count; ++i) {
      strided(origin + inner.offset + i * inner.stride, layout.stride, inner.unit, count,
              packed + i * inner.unit, layout.unit);
    }
  }

  static void within_unit(const Layout& layout, Aint origin, Count from, Count length,
                          Byte* packed) {
    if (!layout.body) return run(origin + from, length, packed);
    if (layout.body->is_table()) return within_table(*layout.body, origin, from, length, packed);
    for (Slice slice{layout.body.get(), origin, from, length, packed}; slice.body != nullptr;) {
      slice = within_sequence(slice);
    }
  }

  static void within_table(const Body& table, Aint origin, Count from, Count length, Byte* packed) {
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
      if constexpr (kPacking) {
        pack_indexed(packed, origin, offsets + index, table.run_length, whole);
      } else {
        unpack_indexed(packed, origin, offsets + index, table.run_length, whole);
      }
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
  static Slice within_sequence(Slice slice) {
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

}  // namespace

Cursor::Cursor(const Buffer& buffer)
    : type_(buffer.type),
      layout_(type_->layout.repeated(buffer.count, type_->extent)),
      base_(reinterpret_cast<Aint>(buffer.base)) {}

void Cursor::pack(std::byte* to, std::size_t length) noexcept {
  if (length == 0) return;
  Walk<std::byte>::range(layout_, base_, position_, static_cast<Count>(length), to);
  position_ += static_cast<Count>(length);
}

void Cursor::unpack(const std::byte* from, std::size_t length) noexcept {
  if (length == 0) return;
  Walk<const std::byte>::range(layout_, base_, position_, static_cast<Count>(length), from);
  position_ += static_cast<Count>(length);
}

void copy_buffer(const Buffer& from, const Buffer& to, std::size_t length) {
  if (length == 0) return;
  if (from.contiguous() && to.contiguous()) {
    copy_overlapping(to.first_byte(), from.first_byte(), length);
  } else if (to.contiguous()) {
    Cursor(from).pack(to.first_byte(), length);
  } else if (from.contiguous()) {
    Cursor(to).unpack(from.first_byte(), length);
  } else {
    Cursor reader(from);
    Cursor writer(to);
    std::array<std::byte, 8192> staging;
    for (std::size_t done = 0; done < length; done += staging.size()) {
      const std::size_t piece = std::min(staging.size(), length - done);
      reader.pack(staging.data(), piece);
      writer.unpack(staging.data(), piece);
    }
  }
}

}  // namespace tern

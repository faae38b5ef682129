#include "datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "datatype/cursor.hpp"
#include "datatype/gpu_buffer.hpp"
#include "datatype/signature.hpp"
#include "util/cpu.hpp"

namespace tern {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Count kStagingBytes = 4096;

// Like numbers. A complex number counts as two.
struct Numbers {
  Format format;
  Count width;
  Count external_width;  // never more than width
  Count count;
};

Numbers numbers_of(const Datatype& scalar, Count count) {
  const int halved = scalar.scalar.family == Family::complex ? 1 : 0;
  return {scalar.scalar.format, scalar.size >> halved, scalar.external_size >> halved,
          count << halved};
}

// In pieces of at most kStagingBytes.
template <class Visit>
void visit_signature(const Buffer& buffer, Visit visit) {
  Signature signature(buffer);
  for (auto scalars = signature.next(); scalars.count != 0; scalars = signature.next()) {
    const Count most = kStagingBytes / scalars.type->size;
    for (Count done = 0; done < scalars.count; done += most) {
      visit(numbers_of(*scalars.type, std::min(most, scalars.count - done)));
    }
  }
}

template <class From, class To>
void convert_in_place(std::byte* number) {
  static_assert(sizeof(From) == sizeof(To));
  From value;
  std::memcpy(&value, number, sizeof value);
  const auto converted = static_cast<To>(value);
  std::memcpy(number, &converted, sizeof converted);
}

template <class Word>
[[gnu::always_inline]] inline void reverse_words(std::byte* to, const std::byte* from,
                                                 Count count) {
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, from + i * sizeof word, sizeof word);
    if constexpr (sizeof word == 2) word = __builtin_bswap16(word);
    if constexpr (sizeof word == 4) word = __builtin_bswap32(word);
    if constexpr (sizeof word == 8) word = __builtin_bswap64(word);
    std::memcpy(to + i * sizeof word, &word, sizeof word);
  }
}

[[gnu::always_inline]] inline void reverse_each(std::byte* to, const std::byte* from, Count width,
                                                Count count) {
  if (width == 8) return reverse_words<std::uint64_t>(to, from, count);
  if (width == 4) return reverse_words<std::uint32_t>(to, from, count);
  if (width == 2) return reverse_words<std::uint16_t>(to, from, count);
  std::memcpy(to, from, count);
}

TERN_WIDE_VECTORS void reverse_each_widely(std::byte* to, const std::byte* from, Count width,
                                           Count count) {
  reverse_each(to, from, width, count);
}

// Converts either way, if the numbers are words that differ only in the order of their bytes.
bool convert_if_words(std::byte* to, const std::byte* from, const Numbers& numbers) {
  if (numbers.width != numbers.external_width || numbers.width > 8) return false;
  if (has_wide_vectors()) {
    reverse_each_widely(to, from, numbers.width, numbers.count);
  } else {
    reverse_each(to, from, numbers.width, numbers.count);
  }
  return true;
}

// The same for a whole buffer at once, if it is an array of them that needs no staging.
bool convert_if_array(std::byte* to, const std::byte* from, const Buffer& buffer) {
  const Datatype* const scalar = buffer.type->basic;
  if (buffer.bytes() == 0 || !buffer.contiguous() || scalar == nullptr ||
      !scalar->members.empty() || on_gpu(buffer)) {
    return false;
  }
  return convert_if_words(to, from, numbers_of(*scalar, buffer.count * buffer.type->elements));
}

}  // namespace

void pack_external32(const Buffer& from, std::byte* to) {
  if (convert_if_array(to, from.first_byte(), from)) return;
  Cursor cursor(from);
  std::array<std::byte, kStagingBytes> staging;
  Count staged_from = 0;  // packed positions
  Count staged_to = 0;
  Count position = 0;
  visit_signature(from, [&](const Numbers& numbers) {
    if (position + numbers.count * numbers.width > staged_to) {
      staged_from = position;
      staged_to = std::min(position + kStagingBytes, static_cast<Count>(from.bytes()));
      cursor.seek(staged_from);
      cursor.pack(staging.data(), staged_to - staged_from);
    }
    if (convert_if_words(to, staging.data() + (position - staged_from), numbers)) {
      position += numbers.count * numbers.width;
      to += numbers.count * numbers.width;
      return;
    }
    for (Count i = 0; i < numbers.count; ++i, position += numbers.width) {
      std::byte* const number = staging.data() + (position - staged_from);
      if (numbers.format == Format::long_double) convert_in_place<long double, Quad>(number);
      // An integer that is wider here loses its high bytes, as the standard says.
      to = std::reverse_copy(number, number + numbers.external_width, to);
    }
  });
}

void unpack_external32(const std::byte* from, const Buffer& to) {
  if (convert_if_array(to.first_byte(), from, to)) return;
  Cursor cursor(to);
  std::array<std::byte, kStagingBytes> staging;
  Count staged = 0;
  visit_signature(to, [&](const Numbers& numbers) {
    if (staged + numbers.count * numbers.width > kStagingBytes) {
      cursor.unpack(staging.data(), std::exchange(staged, 0));
    }
    if (convert_if_words(staging.data() + staged, from, numbers)) {
      staged += numbers.count * numbers.width;
      from += numbers.count * numbers.width;
      return;
    }
    for (Count i = 0; i < numbers.count; ++i, from += numbers.external_width) {
      std::byte* const number = staging.data() + staged;
      staged += numbers.width;
      std::reverse_copy(from, from + numbers.external_width, number);
      // long is the only signed type that widens.
      const bool negative = numbers.format == Format::int64 && from[0] >= std::byte{0x80};
      std::fill(number + numbers.external_width, number + numbers.width,
                negative ? std::byte{0xff} : std::byte{0});
      if (numbers.format == Format::long_double) convert_in_place<Quad, long double>(number);
    }
  });
  cursor.unpack(staging.data(), staged);
}

}  // namespace tern

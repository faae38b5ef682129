#include "datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "datatype/cursor.hpp"
#include "datatype/signature.hpp"
#include "util/cpu.hpp"

namespace tern {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Count kStagingBytes = 4096;

// Like numbers, at most kStagingBytes of them. A complex number counts as two.
struct Numbers {
  Format format;
  Count width;
  Count external_width;  // never more than width
  Count count;
};

template <class Visit>
void visit_scalars(const Datatype& scalar, Count count, Visit& visit) {
  const Count halves = scalar.scalar.family == Family::complex ? 2 : 1;
  const Count most = kStagingBytes / scalar.size;
  for (Count done = 0; done < count; done += most) {
    visit(Numbers{scalar.scalar.format, scalar.size / halves, scalar.external_size / halves,
                  std::min(most, count - done) * halves});
  }
}

template <class Visit>
void visit_signature(const Buffer& buffer, Visit visit) {
  Signature signature(buffer);
  for (auto scalars = signature.next(); scalars.count != 0; scalars = signature.next()) {
    visit_scalars(*scalars.type, scalars.count, visit);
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

}  // namespace

void pack_external32(const Buffer& from, std::byte* to) {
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
    for (Count i = 0; i < numbers.count; ++i, position += numbers.width) {
      std::byte* const number = staging.data() + (position - staged_from);
      if (numbers.format == Format::long_double) convert_in_place<long double, Quad>(number);
      // An integer that is wider here loses its high bytes, as the standard says.
      to = std::reverse_copy(number, number + numbers.external_width, to);
    }
  });
}

void unpack_external32(const std::byte* from, const Buffer& to) {
  Cursor cursor(to);
  std::array<std::byte, kStagingBytes> staging;
  Count staged = 0;
  visit_signature(to, [&](const Numbers& numbers) {
    if (staged + numbers.count * numbers.width > kStagingBytes) {
      cursor.unpack(staging.data(), std::exchange(staged, 0));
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

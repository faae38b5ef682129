#include "netmod/proof.hpp"

#include <endian.h>

#include <bit>
#include <cstring>

namespace tern::netmod {
namespace {

std::uint64_t little_endian(const void* bytes, std::size_t length) noexcept {
  std::uint64_t word = 0;
  if (length != 0) std::memcpy(&word, bytes, length);
  return le64toh(word);
}

struct SipState {
  std::uint64_t v0, v1, v2, v3;

  void stir(int rounds) noexcept {
    for (int round = 0; round < rounds; ++round) {
      v0 += v1;
      v2 += v3;
      v1 = std::rotl(v1, 13) ^ v0;
      v3 = std::rotl(v3, 16) ^ v2;
      v0 = std::rotl(v0, 32) + v3;
      v2 += v1;
      v1 = std::rotl(v1, 17) ^ v2;
      v3 = std::rotl(v3, 21) ^ v0;
      v2 = std::rotl(v2, 32);
    }
  }

  void absorb(std::uint64_t word) noexcept {
    v3 ^= word;
    stir(2);
    v0 ^= word;
  }
};

}  // namespace

std::uint64_t siphash(const Secret& key, std::span<const std::byte> message) noexcept {
  const std::uint64_t low = little_endian(key.data(), 8);
  const std::uint64_t high = little_endian(key.data() + 8, 8);
  SipState state{low ^ 0x736f6d6570736575, high ^ 0x646f72616e646f6d, low ^ 0x6c7967656e657261,
                 high ^ 0x7465646279746573};
  const std::uint64_t length = message.size();
  for (; message.size() >= 8; message = message.subspan(8)) {
    state.absorb(little_endian(message.data(), 8));
  }
  state.absorb(little_endian(message.data(), message.size()) | length << 56);
  state.v2 ^= 0xff;
  state.stir(4);
  return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

}  // namespace tern::netmod

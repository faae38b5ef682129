// Proof of knowing a secret that does not give the secret away: SipHash-2-4 keyed with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "tern/netmod.hpp"

namespace tern::netmod {

std::uint64_t siphash(const Secret& key, std::span<const std::byte> message) noexcept;

template <class Statement>
std::uint64_t prove(const Secret& secret, const Statement& statement) noexcept {
  static_assert(std::has_unique_object_representations_v<Statement>);
  return siphash(secret, std::as_bytes(std::span(&statement, 1)));
}

}  // namespace tern::netmod

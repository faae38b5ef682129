#include "util/memory_reserve.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <span>

#include "util/recycled.hpp"

namespace tern {
namespace {

// Short enough that malloc keeps a freed piece for the next request, and does not unmap it. No
// shorter, since each piece costs every process a page fault as it starts.
constexpr std::size_t kReservePiece = 127 << 10;
constexpr std::size_t kReservePieces = 16;

std::array<std::atomic<void*>, kReservePieces> reserve_pieces;
std::atomic<bool> reserve_kept;
std::atomic<bool> reserve_short;

}  // namespace

bool spend_reserve(Spender spender) noexcept {
  const std::size_t within_reach = kReservePieces / (spender == Spender::essential ? 1 : 2);
  for (std::atomic<void*>& place : std::span(reserve_pieces).first(within_reach)) {
    if (void* const piece = place.exchange(nullptr)) {
      reserve_short = true;
      std::free(piece);
      return true;
    }
  }
  return false;
}

bool restore_reserve() noexcept {
  if (!reserve_short || !reserve_kept) return true;
  reserve_short = false;
  Recycled::drop_spares();
  for (std::size_t index = kReservePieces; index-- > 0;) {
    if (reserve_pieces[index] != nullptr) continue;
    void* const piece = std::malloc(kReservePiece);
    if (piece == nullptr) {
      reserve_short = true;
      return false;
    }
    std::free(reserve_pieces[index].exchange(piece));
  }
  return true;
}

void check_reserve() {
  if (reserve_short && !restore_reserve()) throw std::bad_alloc();
}

void keep_reserve() noexcept {
  reserve_kept = true;
  reserve_short = true;
  restore_reserve();
}

void give_up_reserve() noexcept {
  reserve_kept = false;
  for (std::atomic<void*>& place : reserve_pieces) std::free(place.exchange(nullptr));
}

}  // namespace tern

#include "binding/standard/values.hpp"

#include <algorithm>
#include <mutex>

#include "util/error.hpp"

namespace tern::standard {
namespace {

// The standard ABI has room for few codes below MPI_ERR_LASTCODE, and for a native code that
// carries a message it gets `slot * 64 + class`. The slots are a ring of recent native codes, which
// is longer than the library's memory of messages.
constexpr int kClassesPerSlot = 64;
constexpr int kFirstSlot = 16;  // above the tool interface's codes
constexpr int kSlotCount = (kErrLastcode + 1) / kClassesPerSlot - kFirstSlot;
// The program's own codes lie above MPI_ERR_LASTCODE.
constexpr int kUserCodeShift = MPI_ERR_LASTCODE - kErrLastcode;
// A number that is no code, as a careless callback may return, is kept in a negative range.
constexpr int kNoCodeBase = INT_MIN + 1;

std::mutex slots_mutex;
std::array<int, kSlotCount> slots;
int next_slot = 0;

int slot_of(int native_code) {
  const std::lock_guard lock(slots_mutex);
  const auto* const found = std::find(slots.begin(), slots.end(), native_code);
  if (found != slots.end()) return kFirstSlot + static_cast<int>(found - slots.begin());
  next_slot %= kSlotCount;
  slots[next_slot] = native_code;
  return kFirstSlot + next_slot++;
}

const Pair* find_class(int Pair::*side, int value) {
  const auto* const found = std::find_if(std::begin(kErrorClasses), std::end(kErrorClasses),
                                         [&](const Pair& pair) { return pair.*side == value; });
  return found == std::end(kErrorClasses) ? nullptr : found;
}

constexpr HandleTable make_handle_table() {
  HandleTable table{};
  for (const Pair& pair : kAllHandles) table.at(pair.standard) = pair.native;
  return table;
}

}  // namespace

constinit const HandleTable native_handles = make_handle_table();

int to_native(std::span<const Pair> family, int value) noexcept {
  return permuted(family, value, &Pair::standard, &Pair::native);
}

int to_standard(std::span<const Pair> family, int value) noexcept {
  return permuted(family, value, &Pair::native, &Pair::standard);
}

Handle standard_handle(int handle) noexcept {
  if (handle == 0) return kFileNull;
  return handle == MPI_REQUEST_NULL ? Requests::standard(handle)
                                    : Handles<kAllHandles>::standard(handle);
}

int Codes::native(int code) noexcept {
  if (code < 0) return code;
  if (code >= kErrLastcode) return code > INT_MAX - kUserCodeShift ? -1 : code + kUserCodeShift;
  if (const Pair* plain = find_class(&Pair::standard, code)) return plain->native;
  const int slot = code / kClassesPerSlot - kFirstSlot;
  const Pair* const error_class = find_class(&Pair::standard, code % kClassesPerSlot);
  if (slot < 0 || error_class == nullptr || error_class->native == MPI_SUCCESS) {
    return kNoCodeBase + code;
  }
  const std::lock_guard lock(slots_mutex);
  if (slots[slot] == 0) return kNoCodeBase + code;
  return recorded_class(slots[slot]) == error_class->native ? slots[slot] : error_class->native;
}

int Codes::failure(int code) noexcept {
  if (code >= MPI_ERR_LASTCODE) return code - kUserCodeShift;
  if (code > kNoCodeBase && code < kNoCodeBase + kErrLastcode) return code - kNoCodeBase;
  const Pair* const error_class = find_class(&Pair::native, recorded_class(code));
  if (error_class == nullptr) return code;
  if (code == error_class->native || error_class->standard >= kClassesPerSlot) {
    return error_class->standard;
  }
  return slot_of(code) * kClassesPerSlot + error_class->standard;
}

}  // namespace tern::standard

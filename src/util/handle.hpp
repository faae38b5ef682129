// The integer handles of MPICH's ABI. Bits 31-30 say predefined (01) or made at run time (10),
// bits 29-26 give the kind of object, and the rest is an index.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "util/error.hpp"
#include "util/lasting.hpp"

namespace tern {

// A base for class T, whose null handle is kNull. An object gets its handle when first asked for
// it and keeps it until destroyed, so a callback can be given an object that the user has freed.
template <class T, int kNull>
class Handled {
 public:
  static constexpr int kNullHandle = kNull;

  Handled() = default;
  Handled(const Handled&) = delete;
  Handled& operator=(const Handled&) = delete;

  // The object with that handle, or null.
  [[gnu::always_inline]] static T* find(int handle) noexcept {
    const Shortcut& shortcut = shortcut_for(handle);
    if (shortcut.handle == handle) [[likely]] {
      return shortcut.object;
    }
    return find_in_table(handle);
  }

  // The same, but it may miss one that is not among the latest.
  static T* find_recent(int handle) noexcept {
    const Shortcut& shortcut = shortcut_for(handle);
    return shortcut.handle == handle ? shortcut.object : nullptr;
  }

  // Visits every object that has a handle.
  template <class Visit>
  static void for_each(Visit visit) {
    for (T* const object : table().slots) {
      if (object != nullptr) visit(*object);
    }
  }

  [[nodiscard]] int handle() const {
    if (handle_ == kNull) assign_handle();
    return handle_;
  }

  // The null handle, until it has been asked for one.
  [[nodiscard]] int given_handle() const noexcept { return handle_; }

  // Makes this the object behind one of mpi.h's constants.
  void predefine(int handle) {
    predefined_ = true;
    user_references = 1;  // for ever
    if (table().slots.empty()) table().slots.resize(kReservedSlots);
    occupy(handle);
    if constexpr (requires(T & object) { object.make_lasting(); }) {
      static_cast<T*>(this)->make_lasting();
    }
  }
  [[nodiscard]] bool is_predefined() const noexcept { return predefined_; }

  // How many handles to it the user holds, each with a counted reference. A program that never
  // frees what MPI_Comm_group gives it would soon overflow an int.
  long user_references = 0;

 protected:
  ~Handled() {
    if (handle_ == kNull) return;
    Table& all = table();
    const std::uint32_t index = index_of(handle_);
    all.slots[index] = nullptr;
    if (shortcut_for(handle_).handle == handle_) shortcut_for(handle_).object = nullptr;
    if (!predefined_) all.next_vacant[index] = std::exchange(all.vacant, index);
  }

 private:
  static constexpr std::uint32_t kMadeAtRunTime = 0x80000000;
  static constexpr std::uint32_t kIndexMask = 0x03ffffff;
  static constexpr std::uint32_t kPredefinedSlots = 256;
  // The pair datatypes are predefined, but look as if made at run time.
  static constexpr std::uint32_t kReservedSlots = kPredefinedSlots + 16;

  struct Table {
    std::vector<T*> slots;
    // A stack of the vacant slots, which ends in 0.
    std::uint32_t vacant = 0;
    std::vector<std::uint32_t> next_vacant;
  };

  // Never destroyed, like lasting<Table>(), but there from the start, so that a use tests no guard.
  union Lasting {
    constexpr Lasting() : table{} {}
    ~Lasting() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    Table table;
  };
  static Table& table() noexcept { return lasting_table_.table; }

  static std::uint32_t index_of(int handle) noexcept {
    const auto bits = static_cast<std::uint32_t>(handle);
    return handle < 0 ? (bits & kIndexMask) + kPredefinedSlots : bits % kPredefinedSlots;
  }

  // The latest object with each low byte, predefined or not. It spares a call three dependent
  // loads.
  struct Shortcut {
    int handle;
    T* object;
  };
  static Shortcut& shortcut_for(int handle) noexcept {
    return shortcuts_[std::rotl(static_cast<std::uint32_t>(handle), 1) % shortcuts_.size()];
  }

  [[gnu::noinline]] static T* find_in_table(int handle) noexcept {
    const std::vector<T*>& slots = table().slots;
    T* const object = index_of(handle) < slots.size() ? slots[index_of(handle)] : nullptr;
    return object != nullptr && object->handle_ == handle ? object : nullptr;
  }

  [[gnu::noinline]] static void add_slot() {
    Table& all = table();
    if (all.slots.size() > kIndexMask) fail(MPI_ERR_NO_MEM, "out of handles; free some");
    const std::size_t index = std::max<std::size_t>(all.slots.size(), kReservedSlots);
    all.slots.resize(index + 1);
    all.next_vacant.resize(index + 1);
    all.vacant = index;
  }

  void assign_handle() const {
    Table& all = table();
    if (all.vacant == 0) add_slot();
    const std::uint32_t index = std::exchange(all.vacant, all.next_vacant[all.vacant]);
    occupy(static_cast<int>(kMadeAtRunTime | kNull | (index - kPredefinedSlots)));
  }

  void occupy(int handle) const {
    T* const object = const_cast<T*>(static_cast<const T*>(this));
    table().slots[index_of(handle)] = object;
    shortcut_for(handle) = {handle, object};
    handle_ = handle;
  }

  static inline constinit Lasting lasting_table_;
  static inline std::array<Shortcut, 2 * kPredefinedSlots> shortcuts_{};

  mutable int handle_ = kNull;
  bool predefined_ = false;
};

}  // namespace tern

// A base for objects that programs make and free in their loops. Each thread keeps some freed
// blocks of each size for its next objects, which is far quicker than malloc and free.
#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace tern {

class Recycled {
 public:
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): its delete is the sized one.
  static void* operator new(std::size_t size) {
    if (size > kLargest) return ::operator new(size);
    Spare*& first = spares_->by_size[size_class(size)];
    Spare* const spare = first;
    if (spare == nullptr) return allocate(size);
    first = spare->next;
    return spare;
  }

  static void operator delete(void* block, std::size_t size) noexcept {
    if (size > kLargest || spares_ == &none_) return ::operator delete(block);
    Spare*& first = spares_->by_size[size_class(size)];
    const std::size_t kept = size + (first != nullptr ? first->kept : 0);
    if (kept > kMostOfASize) return ::operator delete(block);
    first = new (block) Spare{first, kept};
  }

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }

  // Frees what this thread keeps, as its end does.
  static void drop_spares() noexcept;

 private:
  static constexpr std::size_t kGrain = 16;
  static constexpr std::size_t kLargest = 1024;
  static constexpr std::size_t kMostOfASize = 8 << 20;  // bytes

  struct Spare {
    Spare* next;
    std::size_t kept;  // bytes in the list from here on
  };
  struct Spares {
    std::array<Spare*, kLargest / kGrain> by_size;
  };

  static constexpr std::size_t size_class(std::size_t size) noexcept { return (size - 1) / kGrain; }
  [[gnu::noinline]] static void* allocate(std::size_t size);

  static inline Spares none_;  // always empty
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Spares* spares_ = &none_;
};

}  // namespace tern

// A vector that needs no heap for its first kInline elements, and that can grow without clearing.
// It moves its elements as bytes, so they may not point into themselves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

namespace tern {

template <class T, std::size_t kInline>
class SmallVector {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): that would let `{}` clear the room.
  SmallVector() noexcept {}
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    clear();
    move_to(room(), kInline);
    take(other);
    return *this;
  }
  ~SmallVector() {
    std::destroy(begin(), end());
    if (data_ != room()) ::operator delete(data_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }
  T& operator[](std::size_t index) noexcept { return data_[index]; }
  const T& operator[](std::size_t index) const noexcept { return data_[index]; }
  [[nodiscard]] const T& front() const noexcept { return data_[0]; }
  [[nodiscard]] T& back() noexcept { return data_[size_ - 1]; }
  [[nodiscard]] const T& back() const noexcept { return data_[size_ - 1]; }

  // Makes room for that many more.
  void expect(std::size_t more) {
    if (more > capacity_ - size_) [[unlikely]] {
      reallocate(std::max(size_ + more, 2 * capacity_));
    }
  }
  void push_back(T value) {
    expect(1);
    std::construct_at(data_ + size_++, std::move(value));
  }
  void pop_back() noexcept { std::destroy_at(data_ + --size_); }
  // Adds that many elements, for the caller to write, and gives the first.
  T* extend(std::size_t more) {
    static_assert(std::is_trivially_copyable_v<T>);
    expect(more);
    return data_ + std::exchange(size_, size_ + more);
  }
  void erase_from(T* first) noexcept {
    std::destroy(first, end());
    size_ = first - data_;
  }
  void clear() noexcept { erase_from(data_); }
  // Gives the heap back what is not used, if that is most of it.
  void trim() {
    if (data_ != room() && size_ < capacity_ / 4) reallocate(size_);
  }

 private:
  T* room() noexcept { return reinterpret_cast<T*>(room_); }

  [[gnu::noinline]] void reallocate(std::size_t capacity) {
    move_to(std::allocator<T>().allocate(capacity), capacity);
  }

  void move_to(T* data, std::size_t capacity) noexcept {
    if (size_ != 0)
      std::memcpy(static_cast<void*>(data), static_cast<void*>(data_), size_ * sizeof(T));
    if (data_ != room()) ::operator delete(data_);
    data_ = data;
    capacity_ = capacity;
  }

  void take(SmallVector& other) noexcept {
    size_ = std::exchange(other.size_, 0);
    if (other.data_ == other.room()) {
      std::memcpy(room_, other.room_, sizeof room_);
    } else {
      data_ = std::exchange(other.data_, other.room());
      capacity_ = std::exchange(other.capacity_, kInline);
    }
  }

  T* data_ = room();
  std::size_t size_ = 0;
  std::size_t capacity_ = kInline;
  alignas(T) std::byte room_[kInline * sizeof(T)];
};

}  // namespace tern

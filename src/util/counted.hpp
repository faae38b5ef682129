// Intrusive reference counts. Most are plain integers, which the library lock or one channel
// guards.
#pragma once

#include <atomic>
#include <utility>

#include "util/disposable.hpp"

namespace tern {

class Counted : public Disposable {
 public:
  void retain() const noexcept { ++references_; }
  void release() const noexcept {
    if (--references_ == 0) [[unlikely]] {
      destroy();
    }
  }
  [[nodiscard]] long references() const noexcept { return references_; }

 protected:
  ~Counted() override = default;

 private:
  friend class SharedCounted;

  [[gnu::noinline]] void destroy() const noexcept { dispose(); }

  mutable long references_ = 0;
};

// For an object that transfers on any channel refer to.
class SharedCounted : public Counted {
 public:
  void retain() const noexcept {
    if (!among_threads()) return Counted::retain();
    if (!lasting_) ++std::atomic_ref(references_);
  }
  void release() const noexcept {
    if (!among_threads()) return Counted::release();
    if (!lasting_ && --std::atomic_ref(references_) == 0) destroy();
  }
  [[nodiscard]] long references() const noexcept { return std::atomic_ref(references_); }
  // For one that is never destroyed, so that threads need not write its count.
  void make_lasting() noexcept {
    references_ += kHalfOfAll;  // which references that are no longer counted cannot use up
    lasting_ = true;
  }

 private:
  static constexpr long kHalfOfAll = 1L << 62;

  bool lasting_ = false;
};

// A counted pointer. An object that is not on the heap must be retained once by its owner.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T* object) noexcept : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class U>
  Ref(const Ref<U>& other) noexcept : Ref(other.get()) {}
  template <class U>
  Ref(Ref<U>&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  [[nodiscard]] T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  template <class U>
  friend class Ref;

  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace tern

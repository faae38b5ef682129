// An object on the heap whose destructor may touch any of the library's state. Once threads run on
// several channels, one that holds only its own puts the destruction off until it holds them all.
#pragma once

namespace tern {

class Disposable {
 public:
  // Says whether it has taken the object, by put_on().
  using Postponer = bool(const Disposable& object) noexcept;

  Disposable() = default;
  Disposable(const Disposable&) = delete;
  Disposable& operator=(const Disposable&) = delete;

  // Deletes it, now or later.
  virtual void dispose() const noexcept {
    if (!among_threads() || !postponer_(*this)) delete this;
  }

  // The library lock guards this.
  static void share_among_threads(Postponer* postponer) noexcept { postponer_ = postponer; }
  static bool among_threads() noexcept { return postponer_ != nullptr; }

  void put_on(const Disposable*& stack) const noexcept {
    next_ = stack;
    stack = this;
  }
  static void destroy_all(const Disposable*& stack) noexcept {
    while (const Disposable* const object = stack) {
      stack = object->next_;
      delete object;
    }
  }

 protected:
  virtual ~Disposable() = default;

 private:
  static inline Postponer* postponer_ = nullptr;

  mutable const Disposable* next_ = nullptr;
};

}  // namespace tern

#include "util/recycled.hpp"

#include <pthread.h>

#include <utility>

namespace tern {
namespace {

// A sanitizer has to see each object's end.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kKeepsSpares = false;
#else
constexpr bool kKeepsSpares = true;
#endif

// A key's destructor, unlike a thread_local's, needs no memory and may be asked for again.
bool drop_spares_when_thread_ends() noexcept {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, [](void*) { Recycled::drop_spares(); }) == 0;
  return has_key && pthread_setspecific(key, &key) == 0;
}

}  // namespace

void* Recycled::allocate(std::size_t size) {
  if (kKeepsSpares && spares_ == &none_ && drop_spares_when_thread_ends()) spares_ = new Spares{};
  return ::operator new((size_class(size) + 1) * kGrain);
}

void Recycled::drop_spares() noexcept {
  if (spares_ == &none_) return;
  for (Spare* spare : spares_->by_size) {
    while (spare != nullptr) ::operator delete(std::exchange(spare, spare->next));
  }
  delete std::exchange(spares_, &none_);
}

}  // namespace tern

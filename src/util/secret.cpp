#include "util/secret.hpp"

#include <unistd.h>

#include "util/error.hpp"

namespace tern {

void fill_random(void* bytes, std::size_t length) {
  if (getentropy(bytes, length) != 0) fail_system("get random bytes");
}

bool same_secret(const Secret& one, const Secret& other) noexcept {
  unsigned difference = 0;
  for (std::size_t i = 0; i < one.size(); ++i) difference |= one[i] ^ other[i];
  return difference == 0;
}

}  // namespace tern

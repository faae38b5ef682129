#include "util/forks.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include <cerrno>
#include <new>

#include "util/descriptor.hpp"

namespace tern {
namespace {

void drop_owned_sockets() noexcept {
  const int error = errno;
  Descriptor::owned.for_each([](int descriptor) {
    struct stat facts {};
    if (fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode)) drop_inherited(descriptor);
  });
  errno = error;
}

}  // namespace

void keep_sockets_from_forks() {
  [[maybe_unused]] static const bool once = [] {
    if (pthread_atfork(nullptr, nullptr, drop_owned_sockets) != 0) throw std::bad_alloc();
    return true;
  }();
}

// Closed first, so that it needs no free number.
void drop_inherited(int descriptor) noexcept {
  close(descriptor);
  const int inert = open("/", O_PATH | O_CLOEXEC);
  if (inert < 0 || inert == descriptor) return;
  dup3(inert, descriptor, O_CLOEXEC);
  close(inert);
}

}  // namespace tern

#include "util/own_threads.hpp"

#include <cerrno>
#include <csignal>

#include "util/settings.hpp"

namespace tern {

bool may_start_threads() noexcept {
  return settings().progress_thread == "auto" || wants_polling_thread();
}

bool wants_polling_thread() noexcept {
  const std::string& choice = settings().progress_thread;
  return choice == "1" || choice == "on" || choice == "yes" || choice == "true";
}

std::optional<pthread_t> start_own_thread(const char* name, void* (*run)(void*),
                                          void* argument) noexcept {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int failure = pthread_create(&thread, nullptr, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) return errno = failure, std::nullopt;
  pthread_setname_np(thread, name);
  return thread;
}

}  // namespace tern

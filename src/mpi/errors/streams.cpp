#include "mpi/errors/streams.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <ostream>
#include <string>
#include <vector>

#include "mpi/errors/file_buffers.hpp"

namespace tern::mpi {
namespace {

void flush_c_streams() { std::fflush(nullptr); }

// By their symbols, since <iostream> would construct them in every program as it starts.
template <class Stream>
void flush_cxx_streams_named(std::initializer_list<const char*> symbols) {
  for (const char* symbol : symbols) {
    const auto* stream = static_cast<Stream*>(dlsym(RTLD_DEFAULT, symbol));
    if (stream != nullptr && stream->rdbuf() != nullptr) stream->rdbuf()->pubsync();
  }
}

void flush_cxx_streams() {
  const std::ios_base::Init constructed;
  flush_cxx_streams_named<std::ostream>({"_ZSt4cout", "_ZSt4clog", "_ZSt4cerr"});
  flush_cxx_streams_named<std::wostream>({"_ZSt5wcout", "_ZSt5wclog", "_ZSt5wcerr"});
  flush_file_buffers();
}

// A plug-in or a Python wheel may have a libgfortran of its own, whose symbols are not global.
void flush_fortran_units() {
  std::vector<std::string> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (std::string_view(object->dlpi_name).find("libgfortran") != std::string_view::npos) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &libraries);
  for (const std::string& name : libraries) {
    void* const library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* const flush = library != nullptr ? dlsym(library, "_gfortran_flush_i4") : nullptr;
    // CALL FLUSH with no unit, which means all.
    if (flush != nullptr) reinterpret_cast<void (*)(const int*)>(flush)(nullptr);
  }
}

template <void (*Flush)()>
void* run_flush(void* nothing) noexcept try {
  Flush();
  return nothing;
} catch (const std::exception&) {
  return nothing;
}

}  // namespace

// Flushing takes each stream's lock, which a thread holds while it waits for input, and which this
// one holds if it was called from a Fortran output list. So each language gets a thread.
void flush_streams() noexcept {
  constexpr int kPatienceSeconds = 2;
  constexpr std::array kFlushes{run_flush<flush_c_streams>, run_flush<flush_cxx_streams>,
                                run_flush<flush_fortran_units>};
  std::fflush(stdout);
  std::array<pthread_t, kFlushes.size()> threads{};
  std::size_t started = 0;
  for (const auto flush : kFlushes) {
    if (pthread_create(&threads[started], nullptr, flush, nullptr) == 0) {
      ++started;
    } else {
      flush(nullptr);
    }
  }
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kPatienceSeconds;
  while (started > 0) pthread_timedjoin_np(threads[--started], nullptr, &deadline);
}

}  // namespace tern::mpi

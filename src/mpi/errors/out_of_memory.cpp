// What happens when `new` fails inside an MPI call. First it gets the reserve. When that is gone it
// throws, and the entry point reports MPI_ERR_NO_MEM. Where an exception cannot reach an entry
// point, the job ends with that error. Outside MPI both handlers do as those that they replaced.

#include <dlfcn.h>
#include <unwind.h>

#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>

#include "comm/error_handler.hpp"
#include "mpi/errors/abort.hpp"
#include "util/error.hpp"
#include "util/memory_reserve.hpp"

namespace tern::mpi {
namespace {

std::new_handler programs_new_handler = nullptr;
std::terminate_handler programs_terminate_handler = nullptr;
thread_local bool new_has_failed [[gnu::tls_model("initial-exec")]] = false;

bool is_in_mpi_library(std::uintptr_t address) noexcept {
  Dl_info own{};
  Dl_info found{};
  dladdr(&programs_new_handler, &own);
  return dladdr(reinterpret_cast<void*>(address), &found) != 0 &&
         (found.dli_fbase == own.dli_fbase ||
          std::strstr(found.dli_fname, "/libmpifort") != nullptr);
}

// For a handler, whose own frames come first and then those of the C++ library. Takes no memory.
bool interrupts_mpi_call() noexcept {
  enum class Seen { handler, caller_of_handler, mpi } seen = Seen::handler;
  const auto visit = [](_Unwind_Context* frame, void* state) {
    Seen& so_far = *static_cast<Seen*>(state);
    if (!is_in_mpi_library(_Unwind_GetIP(frame))) {
      so_far = Seen::caller_of_handler;
    } else if (so_far != Seen::handler) {
      so_far = Seen::mpi;
    }
    return so_far == Seen::mpi ? _URC_NORMAL_STOP : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &seen);
  return seen == Seen::mpi;
}

void on_failed_new() {
  if (interrupts_mpi_call() && spend_reserve(Spender::essential)) return;
  new_has_failed = true;
  if (programs_new_handler == nullptr) throw std::bad_alloc();
  programs_new_handler();
}

[[noreturn]] void on_terminate() {
  try {
    // Code that the compiler has inlined gets here without making its exception the current one.
    if (std::uncaught_exceptions() != 0 && new_has_failed && interrupts_mpi_call())
      throw std::bad_alloc();
    if (std::current_exception() && interrupts_mpi_call()) throw;
  } catch (const std::bad_alloc&) {
    abort_job(MPI_ERR_NO_MEM, "out of memory where MPI cannot return an error (MPI_ERR_NO_MEM)");
  } catch (const Error& error) {
    abort_job(recorded_class(error.code()), error.what());
  } catch (...) {
    programs_terminate_handler();
  }
  programs_terminate_handler();
  std::abort();
}

[[gnu::constructor]] void install_handlers() {
  define_error_handlers();  // or reporting that the first call had no memory would take some
  programs_new_handler = std::set_new_handler(on_failed_new);
  programs_terminate_handler = std::set_terminate(on_terminate);
}

}  // namespace
}  // namespace tern::mpi

// MPI_Alloc_mem and MPI_Free_mem.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "api/environment.hpp"
#include "comm/info.hpp"

namespace tern::mpi {
namespace {

// Whole cache lines copy fastest.
constexpr std::size_t kLeastAlignment = 64;

std::size_t alignment_for(const Info* info) {
  const auto asked = info != nullptr ? info->get("mpi_minimum_memory_alignment") : std::nullopt;
  if (!asked) return kLeastAlignment;
  std::size_t alignment = 0;
  std::from_chars(asked->data(), asked->data() + asked->size(), alignment);
  if (!std::has_single_bit(alignment)) {
    fail(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is '{}'; it must be a power of two",
         *asked);
  }
  return std::max(alignment, kLeastAlignment);
}

}  // namespace

void alloc_mem(MPI_Aint size, const Info* info, void*& baseptr) {
  if (size < 0) fail(MPI_ERR_ARG, "argument size is {}; it must not be negative", size);
  if (posix_memalign(&baseptr, alignment_for(info), std::max<MPI_Aint>(size, 1)) != 0) {
    fail(MPI_ERR_NO_MEM, "{} bytes of memory are not to be had; ask for less", size);
  }
}

void free_mem(void* base) { std::free(base); }

}  // namespace tern::mpi

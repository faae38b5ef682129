// The info keys for kinds of memory: mpi_memory_alloc_kinds, which says what is supported, and
// mpi_assert_memory_alloc_kinds, by which the user promises what an object will be given.
#pragma once

#include <string>
#include <string_view>

namespace tern {
class Info;
class Session;
}  // namespace tern

namespace tern::mpi {

constexpr std::string_view kMemoryKindsKey = "mpi_memory_alloc_kinds";

// The kinds that are always supported, then those requested that are, as they were spelt. The
// request is that of `info`, which may be null, or else TERN_MEMORY_ALLOC_KINDS.
std::string granted_memory_kinds(const Info* info);

// Updates an object's assertion if `info`, which may be null, has one. One that names a kind that
// is not supported leaves it empty.
void take_asserted_memory_kinds(const Info* info, std::string& asserted);

// Sets both keys for an object's get_info. `session` is null in the world model.
void report_memory_kinds(Info& info_used, const Session* session, std::string_view asserted);

}  // namespace tern::mpi

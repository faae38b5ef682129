// Info hints on communicators, and the kinds of memory that they and sessions report.
#pragma once

#include <string>
#include <string_view>

#include "comm/comm.hpp"
#include "comm/info.hpp"

namespace tern::mpi {

constexpr std::string_view kMemoryKindsKey = "mpi_memory_alloc_kinds";
constexpr std::string_view kHardwareResourceKey = "mpi_hw_resource_type";

// Takes up the hints that it knows and leaves the others as they were. `info` may be null.
void apply_hints(Comm& comm, const Info* info);

// The kinds that are always supported, then those of the request that are, as they were spelt.
std::string granted_memory_kinds(std::string_view request);

}  // namespace tern::mpi

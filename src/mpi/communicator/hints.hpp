// Info hints on communicators.
#pragma once

#include <string_view>

#include "comm/comm.hpp"
#include "comm/info.hpp"

namespace tern::mpi {

constexpr std::string_view kHardwareResourceKey = "mpi_hw_resource_type";

// Takes up the hints that it knows and leaves the others as they were. `info` may be null.
void apply_hints(Comm& comm, const Info* info);

}  // namespace tern::mpi

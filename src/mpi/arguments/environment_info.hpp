// MPI_INFO_ENV, which says how this process was started.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "comm/info.hpp"

namespace tern::mpi {

// The key of a thread level, here and in a session's info, and its values by level.
constexpr std::string_view kThreadLevelKey = "thread_level";
static_assert(MPI_THREAD_SINGLE == 0 && MPI_THREAD_MULTIPLE == 3);
constexpr std::array<std::string_view, 4> kThreadLevels{
    "MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

// For that command line or, if it is empty, for this process's own.
Ref<Info> make_environment_info(std::vector<std::string> words);

// Made at the first call, and kept until exit. Initialisation adds what only it knows.
Info& environment_info();

}  // namespace tern::mpi

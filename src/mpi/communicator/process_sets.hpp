// The process sets that every session has. Each is known without communication.
#pragma once

#include <span>
#include <string_view>

#include "mpid/ch3/process.hpp"
#include "mpid/job/rank_map.hpp"

namespace tern::mpi {

struct ProcessSet {
  std::string_view name;
  Ref<ch3::RankMap> (*members)();
};

std::span<const ProcessSet> process_sets() noexcept;
// Ignores letter case. Null if there is none of that name.
const ProcessSet* find_process_set(std::string_view name);

}  // namespace tern::mpi

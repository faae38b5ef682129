#include "mpi/communicator/process_sets.hpp"

#include <array>

#include "util/parse.hpp"

namespace tern::mpi {
namespace {

constexpr std::array kProcessSets{
    ProcessSet{"mpi://WORLD",
               [] { return make_ref<ch3::RankMap>(ch3::own_job(), 0, ch3::own_job_size(), 1); }},
    ProcessSet{"mpi://SELF",
               [] { return make_ref<ch3::RankMap>(ch3::own_job(), ch3::self().rank, 1, 1); }},
};

}  // namespace

std::span<const ProcessSet> process_sets() noexcept { return kProcessSets; }

const ProcessSet* find_process_set(std::string_view name) {
  for (const ProcessSet& set : kProcessSets) {
    if (lower_case(set.name) == lower_case(trimmed(name))) return &set;
  }
  return nullptr;
}

}  // namespace tern::mpi

#include "mpi/communicator/hints.hpp"

#include <array>

#include "api/communicator.hpp"
#include "mpi/memory/kinds.hpp"

namespace tern::mpi {
namespace {

struct Assertion {
  std::string_view key;
  bool CommHints::*field;
};
constexpr std::array kAssertions{
    Assertion{"mpi_assert_no_any_tag", &CommHints::no_any_tag},
    Assertion{"mpi_assert_no_any_source", &CommHints::no_any_source},
    Assertion{"mpi_assert_exact_length", &CommHints::exact_length},
    Assertion{"mpi_assert_allow_overtaking", &CommHints::allow_overtaking},
};

}  // namespace

void apply_hints(Comm& comm, const Info* info) {
  for (const auto& [key, field] : kAssertions) {
    comm.hints.*field = boolean_hint(info, key).value_or(comm.hints.*field);
  }
  if (!comm.lanes.empty()) comm.hints.no_any_tag = true;  // its messages are spread for good
  take_asserted_memory_kinds(info, comm.hints.asserted_memory_kinds);
}

void comm_set_info(Comm& comm, const Info* info) { apply_hints(comm, info); }

void comm_get_info(Comm& comm, Ref<Info>& info_used) {
  const CommHints& hints = comm.hints;
  info_used = make_ref<Info>();
  for (const auto& [key, field] : kAssertions) info_used->set(key, hints.*field ? "true" : "false");
  report_memory_kinds(*info_used, comm.session.get(), hints.asserted_memory_kinds);
  if (!hints.hardware_resource.empty()) {
    info_used->set(kHardwareResourceKey, hints.hardware_resource);
  }
}

}  // namespace tern::mpi

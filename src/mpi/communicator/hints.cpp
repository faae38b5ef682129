#include "mpi/communicator/hints.hpp"

#include <algorithm>
#include <array>

#include "api/communicator.hpp"
#include "util/parse.hpp"

namespace tern::mpi {
namespace {

constexpr std::string_view kAssertedKindsKey = "mpi_assert_memory_alloc_kinds";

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

std::vector<std::string_view> fields_of(std::string_view list, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(separator, start), list.size());
    fields.push_back(trimmed(list.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

// Of the form kind[:restrictor...].
bool is_supported_kind(std::string_view spelling) {
  const std::string kind = lower_case(spelling);
  const std::vector<std::string_view> parts = fields_of(kind, ':');
  const auto is_restrictor = [](std::string_view part) {
    return part == "alloc_mem" || part == "win_allocate" || part == "win_allocate_shared";
  };
  return kind == "system" ||
         (parts[0] == "mpi" && std::all_of(parts.begin() + 1, parts.end(), is_restrictor));
}

}  // namespace

void apply_hints(Comm& comm, const Info* info) {
  for (const auto& [key, field] : kAssertions) {
    comm.hints.*field = boolean_hint(info, key).value_or(comm.hints.*field);
  }
  if (const auto asserted = hint(info, kAssertedKindsKey)) {
    const std::vector<std::string_view> kinds = fields_of(*asserted, ',');
    const bool supported = std::all_of(kinds.begin(), kinds.end(), is_supported_kind);
    comm.hints.asserted_memory_kinds = supported ? *asserted : "";
  }
}

std::string granted_memory_kinds(std::string_view request) {
  std::string granted = "mpi,system";
  for (const std::string_view kind : fields_of(request, ',')) {
    const bool listed =
        lower_case("," + granted + ",").find("," + lower_case(kind) + ",") != std::string::npos;
    const bool fits = granted.size() + 1 + kind.size() <= MPI_MAX_INFO_VAL;
    if (is_supported_kind(kind) && !listed && fits) granted.append(",").append(kind);
  }
  return granted;
}

void comm_set_info(Comm& comm, const Info* info) { apply_hints(comm, info); }

void comm_get_info(Comm& comm, Ref<Info>& info_used) {
  const CommHints& hints = comm.hints;
  info_used = make_ref<Info>();
  for (const auto& [key, field] : kAssertions) info_used->set(key, hints.*field ? "true" : "false");
  info_used->set(kMemoryKindsKey,
                 comm.session ? comm.session->memory_kinds : granted_memory_kinds(""));
  if (!hints.asserted_memory_kinds.empty()) {
    info_used->set(kAssertedKindsKey, hints.asserted_memory_kinds);
  }
  if (!hints.hardware_resource.empty()) {
    info_used->set(kHardwareResourceKey, hints.hardware_resource);
  }
}

}  // namespace tern::mpi

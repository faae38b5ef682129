#include "mpi/memory/kinds.hpp"

#include <algorithm>
#include <vector>

#include "comm/info.hpp"
#include "comm/session.hpp"
#include "gpu/watch.hpp"
#include "mpid/ch3/memory.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

constexpr std::string_view kAssertedKindsKey = "mpi_assert_memory_alloc_kinds";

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
  const auto is_restrictor = [&](std::string_view part) {
    return std::ranges::count(ch3::kMemoryKindNames, fmt::format("{}:{}", parts[0], part)) != 0;
  };
  return kind == "system" || (std::all_of(parts.begin() + 1, parts.end(), is_restrictor) &&
                              (parts[0] == "mpi" || (parts[0] == "cuda" && gpu::load_driver())));
}

}  // namespace

std::string granted_memory_kinds(const Info* info) {
  const std::string_view request =
      hint(info, kMemoryKindsKey).value_or(settings().memory_alloc_kinds);
  std::string granted = "mpi,system";
  for (const std::string_view kind : fields_of(request, ',')) {
    const bool listed =
        lower_case("," + granted + ",").find("," + lower_case(kind) + ",") != std::string::npos;
    const bool fits = granted.size() + 1 + kind.size() <= MPI_MAX_INFO_VAL;
    if (is_supported_kind(kind) && !listed && fits) granted.append(",").append(kind);
  }
  return granted;
}

void take_asserted_memory_kinds(const Info* info, std::string& asserted) {
  if (const auto list = hint(info, kAssertedKindsKey)) {
    const std::vector<std::string_view> kinds = fields_of(*list, ',');
    asserted = std::all_of(kinds.begin(), kinds.end(), is_supported_kind) ? *list : "";
  }
}

void report_memory_kinds(Info& info_used, const Session* session, std::string_view asserted) {
  info_used.set(kMemoryKindsKey,
                session != nullptr ? session->memory_kinds : granted_memory_kinds(nullptr));
  if (asserted.empty() && session != nullptr) asserted = session->asserted_memory_kinds;
  if (!asserted.empty()) info_used.set(kAssertedKindsKey, asserted);
}

}  // namespace tern::mpi

// Hostfiles, host lists and Slurm's node lists. No name that is accepted may look like an option.
// Sources: pm/plan/hosts.cpp pm/plan/text.cpp util/controls.cpp util/error.cpp util/parse.cpp

#include <cstdint>
#include <cstdlib>

#include "pm/plan/hosts.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"

namespace {

using namespace tern::pm;

template <class Parser>
void check(Parser parse) {
  try {
    const HostList hosts = parse();
    if (hosts.empty()) std::abort();
    for (const Host& host : hosts) {
      if (host.name.empty() || host.name[0] == '-' || host.user.starts_with('-')) std::abort();
      if (host.key().find_first_of(" \n'\"$;") != std::string::npos) std::abort();
      if (host.slots != Host::kAllCores && (host.slots < 1 || host.slots > kMostRanks))
        std::abort();
    }
  } catch (const tern::Error& error) {
    if (error.code() != MPI_ERR_ARG) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  check([&] { return parse_hostfile(text, "hosts", size % 2 == 0); });
  check([&] { return parse_host_list(text); });
  const std::vector<std::string_view> parts = tern::split(text, ' ');
  check([&] { return parse_slurm_hosts(parts.front(), parts.back()); });
  return 0;
}

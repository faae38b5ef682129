// Splitting by hardware. A process is in a domain only if it is bound within it, and no domain
// reaches beyond a node. Splitting by shared memory does not load hwloc.
#include <algorithm>

#include "api/communicator.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/draft.hpp"
#include "mpi/communicator/hints.hpp"
#include "mpi/session/process_sets.hpp"
#include "util/parse.hpp"
#include "util/topology.hpp"

namespace tern::mpi {
namespace {

constexpr std::string_view kSharedMemory = "mpi_shared_memory";
constexpr int kNoDomain = -1;

struct Share {
  Color color;
  std::string resource;  // empty if it is not hardware
};

// The domains that a process is in, in the order of kDomains.
using Place = std::array<int, kDomains.size()>;

std::string resource_name(Domain kind) { return fmt::format("hwloc://{}", name_of(kind)); }

Share own_node() {
  const ch3::Node node = ch3::node_of(ch3::self());
  return {{kNoDomain, node.number, node.job}, std::string(kSharedMemory)};
}

Share own_domain(Domain kind, int number) {
  Color color = own_node().color;
  color.number = number * static_cast<int>(kDomains.size()) + static_cast<int>(kind);
  return {color, resource_name(kind)};
}

std::optional<Share> share_of_hardware(std::string_view resource) {
  if (lower_case(trimmed(resource)) == kSharedMemory) return own_node();
  const std::optional<Domain> kind = domain_named(resource);
  if (!kind) return std::nullopt;
  const std::optional<int> number = domain_holding_binding(*kind);
  if (!number) return std::nullopt;
  return own_domain(*kind, *number);
}

std::optional<Share> share_of_process_set(const Comm& comm, std::string_view name) {
  const ProcessSet* set = find_process_set(name);
  if (!comm.session || set == nullptr) return std::nullopt;
  // Two process sets of one name are either equal or disjoint.
  constexpr int kNoNode = -1;
  const ch3::Process first = set->members()->at(0);
  return Share{{first.rank, kNoNode, first.job->id()}, ""};
}

// The largest piece of hardware that holds this process, but not all of the communicator.
std::optional<Share> largest_proper_share(const Comm& comm, const Records<Place>& places) {
  const ch3::Node node = ch3::node_of(ch3::self());
  for (const ch3::Roster* side : {comm.members.get(), &comm.destinations()}) {
    for (int rank = 0; rank < side->size(); ++rank) {
      if (ch3::node_of(side->at(rank)) != node) return own_node();
    }
  }
  const Place& own = places.local[comm.rank()];
  // The first level is the machine, which is the node.
  for (std::size_t level = 1; level < kDomains.size(); ++level) {
    const auto elsewhere = [&](const Place& place) { return place[level] != own[level]; };
    if (own[level] != kNoDomain &&
        (std::any_of(places.local.begin(), places.local.end(), elsewhere) ||
         std::any_of(places.remote.begin(), places.remote.end(), elsewhere))) {
      return own_domain(kDomains[level], own[level]);
    }
  }
  return std::nullopt;
}

std::optional<Share> choose_share(Comm& comm, int split_type, const Info* info) {
  // A process that gives MPI_UNDEFINED cannot know what the others gave, so all types exchange.
  Place own;
  std::transform(kDomains.begin(), kDomains.end(), own.begin(), [&](Domain kind) {
    return split_type == MPI_COMM_TYPE_HW_UNGUIDED
               ? domain_holding_binding(kind).value_or(kNoDomain)
               : kNoDomain;
  });
  const Records<Place> places = collect(comm, own);

  if (split_type == MPI_UNDEFINED) return std::nullopt;
  if (split_type == MPI_COMM_TYPE_SHARED) return own_node();
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED) return largest_proper_share(comm, places);
  if (const auto resource = hint(info, kHardwareResourceKey)) return share_of_hardware(*resource);
  const auto set = hint(info, "mpi_pset_name");
  if (set && split_type == MPI_COMM_TYPE_RESOURCE_GUIDED) return share_of_process_set(comm, *set);
  return std::nullopt;
}

}  // namespace

void comm_split_type(Comm& comm, int split_type, int key, MPI_Info info, Ref<Comm>& newcomm) {
  const Ref<Info> hints(optional_object<Info>(info, "info"));
  if (split_type != MPI_UNDEFINED && split_type != MPI_COMM_TYPE_SHARED &&
      split_type != MPI_COMM_TYPE_HW_GUIDED && split_type != MPI_COMM_TYPE_HW_UNGUIDED &&
      split_type != MPI_COMM_TYPE_RESOURCE_GUIDED) {
    fail(MPI_ERR_ARG, "split_type is {}; give an MPI_COMM_TYPE_ constant or MPI_UNDEFINED",
         split_type);
  }
  const std::optional<Share> share = choose_share(comm, split_type, hints.get());
  if (!share) {
    split(comm, std::nullopt, key);
    return;
  }
  newcomm = split(comm, share->color, key);
  if (!newcomm) return;
  apply_hints(*newcomm, hints.get());
  newcomm->hints.hardware_resource = share->resource;
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED && hints && !hints->is_predefined()) {
    hints->set(kHardwareResourceKey, share->resource);
  }
}

void get_hw_resource_info(Ref<Info>& hw_info) {
  hw_info = make_ref<Info>();
  for (const Domain kind : kDomains) {
    if (domain_count(kind) == 0) continue;
    hw_info->set(resource_name(kind), domain_holding_binding(kind) ? "true" : "false");
  }
}

}  // namespace tern::mpi

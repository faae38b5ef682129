// Splitting by hardware. A process is in a domain only if it is bound within it, and no domain
// reaches beyond its neighborhood. Splitting by shared memory does not load hwloc.
#include <algorithm>
#include <set>

#include "api/communicator.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/draft.hpp"
#include "mpi/communicator/hints.hpp"
#include "mpi/communicator/lanes.hpp"
#include "mpi/communicator/process_sets.hpp"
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

// Which processes share memory with this one.
struct Neighborhood {
  Color color;
  bool holds_all = true;  // of the communicator
};

std::string resource_name(Domain kind) { return fmt::format("hwloc://{}", name_of(kind)); }

template <class Visit>
void for_each_node(const Comm& comm, Visit visit) {
  for (int rank = 0; rank < comm.size(); ++rank) {
    visit(ch3::node_of(comm.members->at(rank)), false, rank);
  }
  for (int rank = 0; comm.is_inter() && rank < comm.peer_count(); ++rank) {
    visit(ch3::node_of(comm.destinations().at(rank)), true, rank);
  }
}

// Collective. Different jobs' nodes are joined if they can share memory. Where a job has cut a host
// into virtual nodes those stay apart, and its first joins the other jobs' first, and so on.
Neighborhood find_neighborhood(Comm& comm) {
  const ch3::Node own = ch3::node_of(ch3::self());
  Neighborhood found{{kNoDomain, own.number, own.job}};
  const bool one_job = comm.members->within_own_job() && comm.destinations().within_own_job();
  const std::uint64_t domain = one_job ? 0 : ch3::own_memory_domain();
  std::optional<Records<std::uint64_t>> domains;
  if (!one_job) domains = collect(comm, domain);

  std::set<ch3::Node> near;
  for_each_node(comm, [&](ch3::Node node, bool remote, int rank) {
    if (domain != 0 ? (remote ? domains->remote : domains->local)[rank] == domain : node == own) {
      near.insert(node);
    } else {
      found.holds_all = false;
    }
  });
  found.holds_all &= std::ranges::adjacent_find(near, {}, &ch3::Node::job) == near.end();
  if (domain == 0) return found;
  found.color.node =
      static_cast<int>(std::distance(near.lower_bound({own.job, 0}), near.find(own)));
  found.color.job = domain;
  return found;
}

Share own_node(const Neighborhood& near) { return {near.color, std::string(kSharedMemory)}; }

Share own_domain(const Neighborhood& near, Domain kind, int number) {
  Color color = near.color;
  color.number = number * static_cast<int>(kDomains.size()) + static_cast<int>(kind);
  return {color, resource_name(kind)};
}

std::optional<Share> share_of_hardware(const Neighborhood& near, std::string_view resource) {
  if (lower_case(trimmed(resource)) == kSharedMemory) return own_node(near);
  const std::optional<Domain> kind = domain_named(resource);
  if (!kind) return std::nullopt;
  const std::optional<int> number = domain_holding_binding(*kind);
  if (!number) return std::nullopt;
  return own_domain(near, *kind, *number);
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
std::optional<Share> largest_proper_share(const Comm& comm, const Neighborhood& near,
                                          const Records<Place>& places) {
  if (!near.holds_all) return own_node(near);
  const Place& own = places.local[comm.rank()];
  // The first level is the machine, which is the node.
  for (std::size_t level = 1; level < kDomains.size(); ++level) {
    const auto elsewhere = [&](const Place& place) { return place[level] != own[level]; };
    if (own[level] != kNoDomain &&
        (std::any_of(places.local.begin(), places.local.end(), elsewhere) ||
         std::any_of(places.remote.begin(), places.remote.end(), elsewhere))) {
      return own_domain(near, kDomains[level], own[level]);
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
  const Neighborhood near = find_neighborhood(comm);

  if (split_type == MPI_UNDEFINED) return std::nullopt;
  if (split_type == MPI_COMM_TYPE_SHARED) return own_node(near);
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED) return largest_proper_share(comm, near, places);
  if (const auto resource = hint(info, kHardwareResourceKey))
    return share_of_hardware(near, *resource);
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
  open_lanes(*newcomm);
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

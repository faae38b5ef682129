#include "mpid/job/placement.hpp"

#include <climits>
#include <utility>

#include "pmi/survey.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"
#include "util/topology.hpp"

namespace tern::ch3 {
namespace {

constexpr std::string_view kDomainKey = "domain";

int count_in(const std::string& text) {
  const std::int64_t count = parse_integer(text).value_or(0);
  if (count < 1 || count > INT_MAX) {
    fail(MPI_ERR_OTHER,
         "TERN_VIRTUAL_NODES is '{}', but accepts a count of 1 or more, or numa, socket or l3",
         text);
  }
  return static_cast<int>(count);
}

// Which of that many equal blocks of a host's ranks holds one.
int block_of(int host_rank, std::size_t host_size, int blocks) noexcept {
  return static_cast<int>(std::uint64_t{1} * host_rank * blocks / host_size);
}

// Each rank's node, numbered in the order of their first ranks.
std::vector<int> cut_into_blocks(const pmi::JobFacts& job, int blocks) {
  struct Host {
    int size = 0;
    int dealt = 0;
    int block = -1;  // that the latest rank went to, and its node
    int node = 0;
  };
  std::vector<Host> hosts(job.host_count);
  for (const int host : job.host_of) ++hosts[host].size;
  std::vector<int> node_of(job.size);
  for (int rank = 0, nodes = 0; rank < job.size; ++rank) {
    Host& host = hosts[job.host_of[rank]];
    const int block = block_of(host.dealt++, host.size, blocks);
    if (std::exchange(host.block, block) != block) host.node = nodes++;
    node_of[rank] = host.node;
  }
  return node_of;
}

}  // namespace

Placement::Placement(pmi::Client& launcher) : node_of_(&launcher.job().host_of) {
  const pmi::JobFacts& job = launcher.job();
  const int own_host = job.host_of[job.rank];
  for (int rank = 0; rank < job.size; ++rank) {
    if (job.host_of[rank] == own_host) host_mates_.push_back(rank);
  }
  first_mate_ = host_mates_.front();
  host_rank_of_.resize(host_mates_.back() - first_mate_ + 1);
  for (int host_rank = 0; const int rank : host_mates_) {
    host_rank_of_[rank - first_mate_] = host_rank++;
  }

  const std::optional<Domain> domain = domain_named(settings().virtual_nodes);
  if (!domain) nodes_per_host_ = count_in(settings().virtual_nodes);
  if (settings().nolocal) nodes_per_host_ = INT_MAX;
  may_span_nodes_ = job.size > 1 && (job.host_count > 1 || nodes_per_host_ != 1);
  if (domain && nodes_per_host_ == 0 && may_span_nodes_) {
    // A rank that is not bound within one domain is dealt to one.
    const int number = domain_holding_binding(*domain).value_or(
        block_of(host_rank_of(job.rank), host_mates_.size(), std::max(1, domain_count(*domain))));
    pmi::Survey(launcher, kDomainKey).answer(static_cast<std::uint64_t>(own_host) << 32 | number);
  }
}

void Placement::settle(pmi::Client& launcher) {
  if (!may_span_nodes_ || nodes_per_host_ == 1) return;
  if (nodes_per_host_ != 0) {
    split_nodes_ = cut_into_blocks(launcher.job(), nodes_per_host_);
  } else {
    const pmi::Survey survey(launcher, kDomainKey);
    split_nodes_ = survey.share_numbers(survey.gather());
  }
  node_of_ = &split_nodes_;
}

}  // namespace tern::ch3

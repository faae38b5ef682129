#include "mpid/ch3/placement.hpp"

#include <climits>
#include <map>

#include "util/bytes.hpp"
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

}  // namespace

Placement::Placement(pmi::Client& launcher) : host_sizes_(launcher.job().host_count) {
  const pmi::JobFacts& job = launcher.job();
  const int own_host = job.host_of[job.rank];
  host_rank_of_.reserve(job.size);
  for (int rank = 0; rank < job.size; ++rank) {
    host_rank_of_.push_back(host_sizes_[job.host_of[rank]]++);
    if (job.host_of[rank] == own_host) host_mates_.push_back(rank);
  }

  const std::optional<Domain> domain = domain_named(settings().virtual_nodes);
  if (!domain) nodes_per_host_ = count_in(settings().virtual_nodes);
  if (settings().nolocal) nodes_per_host_ = INT_MAX;
  may_span_nodes_ = job.size > 1 && (job.host_count > 1 || nodes_per_host_ != 1);
  if (domain && nodes_per_host_ == 0 && may_span_nodes_) {
    // A rank that is not bound within one domain is dealt to one.
    ByteWriter own;
    own.put(domain_holding_binding(*domain).value_or(
        block_of(job.rank, own_host, std::max(1, domain_count(*domain)))));
    launcher.publish(kDomainKey, own.bytes());
  }
}

int Placement::block_of(int rank, int host, int blocks) const noexcept {
  return static_cast<int>(std::int64_t{host_rank_of_[rank]} * blocks / host_sizes_[host]);
}

void Placement::settle(pmi::Client& launcher) {
  const pmi::JobFacts& job = launcher.job();
  node_of_ = job.host_of;
  if (!may_span_nodes_ || nodes_per_host_ == 1) return;
  std::map<std::pair<int, int>, int> numbers;
  for (int rank = 0; rank < job.size; ++rank) {
    const int host = job.host_of[rank];
    const int part = nodes_per_host_ != 0 ? block_of(rank, host, nodes_per_host_)
                                          : ByteReader(launcher.fetch(rank, kDomainKey)).get<int>();
    node_of_[rank] = numbers.try_emplace({host, part}, numbers.size()).first->second;
  }
}

}  // namespace tern::ch3

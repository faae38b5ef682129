// Where the ranks of this job are: on which host, and on which node of it. A node is a whole host
// unless TERN_VIRTUAL_NODES or TERN_NOLOCAL splits it.
#pragma once

#include <vector>

#include "pmi/client.hpp"

namespace tern::ch3 {

class Placement {
 public:
  // Publishes what the others need in order to call settle().
  explicit Placement(pmi::Client& launcher);
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  // After the launcher's exchange.
  void settle(pmi::Client& launcher);

  // Known before settle(), and the same on every rank.
  [[nodiscard]] bool may_span_nodes() const noexcept { return may_span_nodes_; }
  [[nodiscard]] int node_of(int rank) const noexcept { return (*node_of_)[rank]; }
  // The number, among this host's ranks, of one of them.
  [[nodiscard]] int host_rank_of(int rank) const noexcept {
    return host_rank_of_[rank - first_mate_];
  }
  [[nodiscard]] const std::vector<int>& ranks_on_own_host() const noexcept { return host_mates_; }

 private:
  std::vector<int> host_mates_;
  int first_mate_ = 0;
  std::vector<int> host_rank_of_;    // from the first of them to the last
  std::vector<int> split_nodes_;     // by rank, if hosts are split
  const std::vector<int>* node_of_;  // those, or the job's hosts
  int nodes_per_host_ = 0;           // zero when hardware domains decide
  bool may_span_nodes_ = false;
};

}  // namespace tern::ch3

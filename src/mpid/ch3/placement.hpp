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
  // After the launcher's exchange.
  void settle(pmi::Client& launcher);

  // Known before settle(), and the same on every rank.
  [[nodiscard]] bool may_span_nodes() const noexcept { return may_span_nodes_; }
  [[nodiscard]] int node_of(int rank) const noexcept { return node_of_[rank]; }
  // A rank's number among those of its host.
  [[nodiscard]] int host_rank_of(int rank) const noexcept { return host_rank_of_[rank]; }
  [[nodiscard]] const std::vector<int>& ranks_on_own_host() const noexcept { return host_mates_; }

 private:
  [[nodiscard]] int block_of(int rank, int host, int blocks) const noexcept;

  std::vector<int> host_sizes_;
  std::vector<int> host_rank_of_;
  std::vector<int> host_mates_;
  std::vector<int> node_of_;
  int nodes_per_host_ = 0;  // zero when hardware domains decide
  bool may_span_nodes_ = false;
};

}  // namespace tern::ch3

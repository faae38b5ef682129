// Who the processes are, and where. A process is (job, rank) whether it was launched with this
// one, spawned or connected. A foreign job is forgotten, and its connections closed, when the
// last reference to it goes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "util/counted.hpp"

namespace tern::ch3 {

class Vc;

class Job : public Counted {
 public:
  // The job with that id, made if it is new.
  static Ref<Job> named(std::uint64_t id);

  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  // Made at first use.
  Vc& peer(int rank);
  // Of this process's own job, by rank. It never moves; an entry is null until peer() makes it.
  Vc* const* own_peer_table();

 private:
  explicit Job(std::uint64_t id) : id_(id) {}
  ~Job() override;

  std::uint64_t id_;
  std::vector<Vc*> peers_;  // by rank, counted; null until used
};

// Does not keep its job alive; a RankMap does.
struct Process {
  Job* job = nullptr;
  int rank = 0;
  bool operator==(const Process&) const = default;
};

Job& own_job() noexcept;
int own_job_size() noexcept;
Process self() noexcept;

// A set of processes of one job that share a segment. Every process that knows a process gives
// the same answer for it, without communication.
struct Node {
  std::uint64_t job;
  int number;
  auto operator<=>(const Node&) const = default;
};
Node node_of(Process process);
// Equal in processes of any jobs that can share memory; 0 if this one shares none with other jobs.
std::uint64_t own_memory_domain();

// Widens the listeners to other hosts, then gives what a process of another job needs in order to
// reach this one, the job's secret included.
std::string own_card();

struct Acquaintance {
  Ref<Job> job;
  int rank;
  [[nodiscard]] Process process() const noexcept { return {job.get(), rank}; }
};
// Learns of a process from its card, without connecting. Throws if the card is malformed.
Acquaintance read_card(std::string_view card);

// Connects now rather than at the first send, so that the process's death is noticed.
void watch(Process process);

}  // namespace tern::ch3

// Who the processes are. A process is (job, rank) whether it was launched with this one, spawned or
// connected. A foreign job is forgotten when the last reference to it goes. The library lock guards
// jobs and their counts.
#pragma once

#include <tern/netmod.hpp>

#include <cstdint>
#include <functional>
#include <map>

#include "util/counted.hpp"

namespace tern::ch3 {

class Jobs;

class Job : public Counted {
 public:
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  // Whether this process was launched in it.
  [[nodiscard]] bool is_own() const noexcept { return own_; }

 private:
  friend class Jobs;
  Job(Jobs& all, std::uint64_t id, bool own) noexcept : all_(all), id_(id), own_(own) {}
  ~Job() override;

  Jobs& all_;
  std::uint64_t id_;
  bool own_;
};

// Does not keep its job alive; a RankMap does.
struct Process {
  [[nodiscard]] netmod::ProcessName name() const noexcept {
    return {job->id(), static_cast<std::uint64_t>(rank)};
  }
  bool operator==(const Process&) const = default;

  Job* job = nullptr;
  int rank = 0;
};

// A set of processes of one job that share a segment. Every process that knows a process gives
// the same answer for it, without communication.
struct Node {
  std::uint64_t job;
  int number;
  auto operator<=>(const Node&) const = default;
};

// The jobs that this process knows.
class Jobs {
 public:
  // `forget` is told the id of each foreign job that goes.
  Jobs(std::uint64_t own_id, std::function<void(std::uint64_t)> forget);

  [[nodiscard]] Job& own() const noexcept { return *own_; }
  // The job with that id, made if it is new.
  Ref<Job> named(std::uint64_t id);

 private:
  friend class Job;

  std::function<void(std::uint64_t)> forget_;
  std::map<std::uint64_t, Job*> foreign_;
  Ref<Job> own_;
};

}  // namespace tern::ch3

#include "mpi/communicator/ties.hpp"

#include <map>

#include "pmi/client.hpp"
#include "util/lasting.hpp"

namespace tern::mpi {
namespace {

struct TieCounts : std::map<std::uint64_t, long> {};  // by job

TieCounts& tie_counts() noexcept { return lasting<TieCounts>(); }

class Ties final : public CommPart {
 public:
  ~Ties() override {
    for (const std::uint64_t job : jobs_) {
      const auto count = tie_counts().find(job);
      if (--count->second != 0) continue;
      tie_counts().erase(count);
      pmi::client().set_connected(job, false);
    }
  }

  void add(const ch3::RankMap& members) {
    jobs_.reserve(jobs_.size() + members.jobs().size());
    for (const Ref<ch3::Job>& job : members.jobs()) {
      if (job.get() == &ch3::own_job()) continue;
      if (tie_counts()[job->id()]++ == 0) pmi::client().set_connected(job->id(), true);
      jobs_.push_back(job->id());
    }
  }

 private:
  std::vector<std::uint64_t> jobs_;
};

}  // namespace

void tie(Comm& comm) {
  if (comm.members->within_own_job() && comm.destinations().within_own_job()) return;
  auto ties = std::make_unique<Ties>();
  ties->add(*comm.members);
  if (comm.is_inter()) ties->add(comm.destinations());
  comm.ties = std::move(ties);
}

}  // namespace tern::mpi

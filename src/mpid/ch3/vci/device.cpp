#include "mpid/ch3/vci/device.hpp"

namespace tern::ch3 {

Device::Device(EarlyState& early, pmi::Client& launcher,
               std::function<void(std::uint64_t)> forget_job)
    : locks(early.locks),
      threaded(early.threaded),
      tracer(early.tracer),
      hooks(early.hooks),
      launcher(launcher),
      job(launcher.job()),
      placement(launcher),
      jobs(job.id, std::move(forget_job)),
      segment(launcher.host_memory(), static_cast<int>(placement.ranks_on_own_host().size()),
              placement.host_rank_of(job.rank)),
      // Two of a job's hosts may be one machine under two names.
      doorbell(segment, job.id ^ static_cast<std::uint64_t>(job.host_of[job.rank]) << 32),
      oversubscription(segment),
      heap(segment),
      addresses(heap) {}

}  // namespace tern::ch3

#include "mpid/ch3/tracking.hpp"

namespace tern::ch3 {
namespace {

// The first transfers are all timed, so that a short run has no estimates. The period is prime,
// so that it does not keep step with a program's loop.
constexpr int kTimedAtFirst = 4096;
constexpr std::uint8_t kSamplePeriod = 61;

constinit List<TransferSink, TransferSink> sinks;
int wanting_all_times = 0;
int still_timed = kTimedAtFirst;
int until_sample = kSamplePeriod;

}  // namespace

void TransferSink::subscribe(Times times) noexcept {
  unsubscribe();
  times_ = times;
  wanting_all_times += times_ == Times::all ? 1 : 0;
  sinks.push_back(*this);
  detail::tracking = true;
}

void TransferSink::unsubscribe() noexcept {
  if (!linked()) return;
  wanting_all_times -= times_ == Times::all ? 1 : 0;
  unlink();
  detail::tracking = !sinks.empty();
}

std::uint8_t next_sample_weight() noexcept {
  if (wanting_all_times != 0) return 1;
  if (still_timed != 0) return --still_timed, 1;
  if (--until_sample != 0) return 0;
  return until_sample = kSamplePeriod;
}

void report_transfer(const Transfer& transfer) noexcept {
  for (TransferSink& sink : sinks) sink.record(transfer);
}

}  // namespace tern::ch3

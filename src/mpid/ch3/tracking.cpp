#include "mpid/ch3/tracking.hpp"

#include "mpid/ch3/records.hpp"

namespace tern::ch3 {
namespace {

constinit List<TransferSink, TransferSink> sinks;
int wanting_all_times = 0;

// The first transfers are all timed, so that a short run has no estimates. The period is prime,
// so that it does not keep step with a program's loop.
constexpr std::uint8_t kSamplePeriod = 61;
int still_timed = 4096;
int until_sample = kSamplePeriod;

void tell_sinks(const Transfer& transfer) noexcept {
  for (TransferSink& sink : sinks) sink.record(transfer);
}

}  // namespace

void TransferSink::subscribe(Times times) noexcept {
  report_put_off_receive();
  unsubscribe();
  times_ = times;
  wanting_all_times += times_ == Times::all ? 1 : 0;
  sinks.push_back(*this);
  detail::tracking = true;
}

void TransferSink::unsubscribe() noexcept {
  if (!linked()) return;
  report_put_off_receive();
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

[[gnu::noinline]] void report_put_off_receive() noexcept {
  if (!std::exchange(put_off.waiting, false)) return;
  const Transfer& transfer = put_off.transfer;
  tell_sinks(transfer);
  transfer.context->release();
}

[[gnu::noinline]] void report_transfer(const Transfer& transfer) noexcept {
  report_put_off_receive();
  tell_sinks(transfer);
}

}  // namespace tern::ch3

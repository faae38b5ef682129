#include "mpid/trace/tracer.hpp"

namespace tern::ch3 {

void Tracer::subscribe(TransferSink& sink, TransferSink::Times times) noexcept {
  report_put_off_receive();
  unsubscribe(sink);
  sink.times_ = times;
  wanting_all_times_ += times == TransferSink::Times::all ? 1 : 0;
  sinks_.push_back(sink);
  on_ = true;
}

void Tracer::unsubscribe(TransferSink& sink) noexcept {
  if (!sink.linked()) return;
  report_put_off_receive();
  wanting_all_times_ -= sink.times_ == TransferSink::Times::all ? 1 : 0;
  sink.unlink();
  on_ = !sinks_.empty();
}

std::uint8_t Tracer::next_sample_weight() noexcept {
  if (wanting_all_times_ != 0) return 1;
  if (still_timed_ != 0) return --still_timed_, 1;
  if (--until_sample_ != 0) return 0;
  return until_sample_ = kSamplePeriod;
}

void Tracer::report_put_off_receive() noexcept {
  const Counted* const context = std::exchange(put_off_context_, nullptr);
  if (context == nullptr) return;
  for (TransferSink& sink : sinks_) sink.record(latest_receive);
  context->release();
}

void Tracer::report(const Transfer& transfer) noexcept {
  report_put_off_receive();
  for (TransferSink& sink : sinks_) sink.record(transfer);
}

}  // namespace tern::ch3

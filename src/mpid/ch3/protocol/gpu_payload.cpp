#include "mpid/ch3/protocol/gpu_payload.hpp"

namespace tern::ch3 {

// A program thread that waits in MPI is not in the driver, and may be waiting for this work.
bool must_avoid_driver(const Device& device) noexcept {
  return gpu::held_streams != 0 && device.on_progress_thread() && waiting_threads(device) == 0;
}

void fetch_gpu_sends(Device& device) noexcept {
  while (!device.unfetched_gpu_sends.empty()) device.unfetched_gpu_sends.pop_front().fetch_all();
}

void open_gpu_payload(Vci& vci, Payload& payload, Buffer buffer) {
  payload.open(std::make_unique<GpuPayload>(vci, buffer), buffer.bytes());
}

Buffer buffer_of(const Payload& payload) noexcept {
  const GpuPayload* const on_gpu = payload.on_gpu();
  return on_gpu != nullptr ? on_gpu->buffer
                           : Buffer::of_bytes(payload.next_byte(), payload.remaining());
}

GpuPayload::GpuPayload(Vci& vci, const Buffer& buffer)
    : buffer(buffer), staging(buffer, 0, buffer.bytes()), vci_(vci), unfetched_(buffer.bytes()) {}

GpuPayload::~GpuPayload() {
  if (Link<GpuPayload>::linked()) Link<GpuPayload>::unlink();
  if (postponed_ != nullptr) stop_task();
}

void GpuPayload::begin_sending(bool eager) {
  sending_ = true;
  gpu_id = staging.gpu().id;
  if (eager) staging.fetch();
  gpu::held_streams != 0 ? fetch_all() : vci_.device.unfetched_gpu_sends.push_back(*this);
}

void GpuPayload::fetch_all() noexcept {
  attempt([&] {
    on_host_.resize(unfetched_);
    if (unfetched_ != 0) staging.pack(on_host_.data(), std::exchange(unfetched_, 0));
  });
}

void GpuPayload::limit(std::size_t length) noexcept {
  unfetched_ = std::min(unfetched_, length);
  staging.limit(length);
}

void GpuPayload::pack(std::byte* to, std::size_t length) noexcept {
  attempt([&] {
    if (on_host_.empty()) return unfetched_ -= length, staging.pack(to, length);
    std::copy_n(&on_host_[std::exchange(sent_from_host_, sent_from_host_ + length)], length, to);
  });
  if (error != MPI_SUCCESS) std::fill_n(to, length, std::byte{});
}

void GpuPayload::unpack(nemesis::Bytes bytes) noexcept {
  attempt([&] {
    if (on_host_.empty() && !must_avoid_driver()) return staging.unpack(bytes.data(), bytes.size());
    on_host_.insert(on_host_.end(), bytes.begin(), bytes.end());
  });
}

bool GpuPayload::postpone(Request& request) noexcept {
  if (sending_ || !must_avoid_driver()) return false;
  request.stage = Request::Stage::idle;
  postponed_ = &request;
  join(vci_.tasks, Needs::library);
  note_work(vci_);
  return true;
}

bool GpuPayload::advance() noexcept {
  if (must_avoid_driver()) return false;
  postponed_->complete();  // destroys this
  return true;
}

void GpuPayload::finish() noexcept {
  if (sending_) return;
  attempt([&] {
    if (bounced != 0) copy_with_gpu(Buffer::of_bytes(bounce.data(), bounced), buffer, bounced);
    staging.unpack(on_host_.data(), on_host_.size());
    staging.flush();
  });
}

}  // namespace tern::ch3

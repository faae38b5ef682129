#include "mpid/ch3/gpu_rendezvous.hpp"

#include "datatype/gpu_buffer.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/fabric_rendezvous.hpp"
#include "mpid/ch3/gpu_payload.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/sleep.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {
namespace {

constexpr std::uint64_t kNoGpu = 2;  // ids are odd

// A shorter message is staged as quickly, and needs no mapping or registration.
constexpr std::size_t kShortestMapped = 32 << 10;

// A bounce makes a shared GPU change process, and in that time this much can be staged.
constexpr std::size_t kShortestBouncedOnSharedGpu = 1 << 20;

// Holds its request in Stage::copying, in which nothing else completes it.
class GpuCopy final : public Task {
 public:
  GpuCopy(Request& request, gpu::Gpu& gpu, Ref<gpu::Mapping> mapping) noexcept
      : request_(request), gpu_(gpu), mapping_(std::move(mapping)) {}

  void start(const Buffer& buffer, std::byte* theirs, bool sending) noexcept {
    request_.stage = Request::Stage::copying;
    error_ = error_of([&] {
      GpuCursor cursor(buffer, gpu_);
      const std::size_t length = request_.payload.remaining();
      ticket_ = gpu_.submit(
          [&] { sending ? cursor.pack(theirs, length) : cursor.unpack(theirs, length); });
    });
    start_task();
  }

  bool advance() noexcept override {
    bool over = true;
    if (error_ == MPI_SUCCESS) error_ = error_of([&] { over = gpu_.passed(ticket_); });
    if (!over) return advance_tasks_at(0), false;
    if (error_ != MPI_SUCCESS) {
      request_.status.error = error_;
      request_.terms.bytes = 0;
    }
    stop_task();
    enqueue(request_);
    mapping_ = {};
    gpu_.mappings.trim();
    delete this;
    return true;
  }

 private:
  Request& request_;
  gpu::Gpu& gpu_;
  Ref<gpu::Mapping> mapping_;
  gpu::Ticket ticket_ = 0;
  int error_ = MPI_SUCCESS;
};

bool may_map(const Vc& peer, std::size_t bytes) noexcept {
  return (peer.path == Path::segment || peer.path == Path::link) && bytes >= kShortestMapped &&
         settings().gpu_ipc;
}

bool is_below(const Vc& peer) noexcept {
  const pmi::JobFacts& job = engine().job;
  return netmod::ProcessName{job.id, static_cast<std::uint64_t>(job.rank)} < peer.name;
}

// Whose stream would copy this end's data; null if none can. Host memory makes no new context.
gpu::Gpu* copier_of(const Payload& payload) noexcept try {
  if (must_avoid_driver()) return nullptr;
  if (GpuPayload* const on_gpu = payload.on_gpu()) return &on_gpu->staging.gpu();
  if (!payload.contiguous()) return nullptr;
  const gpu::Allocation allocation = gpu::allocation_at(payload.next_byte());
  return allocation.residence == gpu::Residence::pinned ? &gpu::Gpu::of(allocation)
                                                        : gpu::Gpu::current();
} catch (const std::exception&) {
  return nullptr;
}

// A small part of an allocation that would fill the peer's cache goes through a bounce instead.
bool is_worth_mapping(const gpu::Export& exported, std::size_t bytes) noexcept {
  return exported.size <= static_cast<std::uint64_t>(settings().gpu_ipc_cache) / 4 ||
         exported.size / 8 <= bytes;
}

// A failure here only means staging, which reports it if it lasts.
bool export_payload(GpuPayload& payload, std::size_t bytes, bool sending,
                    std::uint64_t peers_gpu) noexcept try {
  if (must_avoid_driver()) return false;
  gpu::Gpu& gpu = payload.staging.gpu();
  if (payload.buffer.contiguous()) {
    payload.exported = gpu::Export::of(gpu, payload.buffer.first_byte(), bytes);
    if (payload.exported && is_worth_mapping(*payload.exported, bytes)) return true;
  }
  payload.exported.reset();
  if (peers_gpu == gpu.id && bytes < kShortestBouncedOnSharedGpu) return false;
  payload.bounce = gpu.scratch.try_take(bytes);
  if (!payload.bounce) return false;
  if (sending) copy_with_gpu(payload.buffer, Buffer::of_bytes(payload.bounce.data(), bytes), bytes);
  payload.exported = gpu::Export::of(gpu, payload.bounce.data(), bytes);
  return payload.exported.has_value();
} catch (const std::exception&) {
  return false;
}

}  // namespace

void prepare_gpu_send(Request& send, bool eager) {
  GpuPayload& payload = *send.payload.on_gpu();
  send.terms.memory = static_cast<std::uint8_t>(memory_of(send.packet));
  send.terms.address = payload.staging.gpu().id;
  try {
    payload.begin_sending(eager);
  } catch (...) {
    send.peer = nullptr;
    send.payload.close(send.status.error);
    throw;
  }
}

Packet answer_with_gpu(Request& receive, const Vc& sender, const Terms& offer,
                       Terms& reply) noexcept {
  if (reply.bytes >= kShortestMapped && may_read_by_fabric(receive, sender)) reply.address = kNoGpu;
  if (!may_map(sender, reply.bytes)) return kClear;
  GpuPayload* const own = receive.payload.on_gpu();
  const bool pulls = offer.is_on_gpu() &&
                     (own != nullptr ? offer.address == own->staging.gpu().id && is_below(sender)
                                     : copier_of(receive.payload) != nullptr);
  if (pulls) {
    reply.address = own != nullptr ? offer.address : kNoGpu;
    return kClear;
  }
  const std::uint64_t peers_gpu = offer.is_on_gpu() ? offer.address : kNoGpu;
  return own != nullptr && export_payload(*own, reply.bytes, false, peers_gpu) ? kPush : kClear;
}

bool export_send(Request& send, const Terms& reply) noexcept {
  GpuPayload* const payload = send.payload.on_gpu();
  const std::size_t bytes = send.payload.remaining();
  return payload != nullptr && may_map(*send.peer, bytes) &&
         export_payload(*payload, bytes, true, reply.address);
}

bool emit_exposure(Vc& peer, const Request& request) noexcept {
  const Exposure exposure{request.terms,
                          request.payload.on_gpu()->exported.value_or(gpu::Export{})};
  return peer.outlet.put(request.packet, sizeof exposure, [&](std::byte* to, auto /*stores*/) {
    std::memcpy(to, &exposure, sizeof exposure);
  });
}

bool start_gpu_copy(Request& request, const gpu::Export& memory, const Header& last) noexcept try {
  const Payload& payload = request.payload;
  const Vc& peer = *request.peer;
  if (!may_map(peer, payload.remaining()) || !memory.holds(payload.remaining())) return false;
  gpu::Gpu* const gpu = copier_of(payload);
  if (gpu == nullptr) return false;
  const Ref<gpu::Mapping> mapping = gpu->mappings.map({peer.name.job, peer.name.rank}, memory);
  if (!mapping) return false;
  const GpuPayload* const on_gpu = payload.on_gpu();
  auto* const copy = new GpuCopy(request, *gpu, mapping);
  request.packet = last;
  request.terms = {.bytes = payload.remaining(),
                   .request = request.index,
                   .copied = 1,
                   .memory = request.terms.memory};
  if (request.tracked()) request.transfer.transport = Transport::gpu_ipc;
  copy->start(on_gpu != nullptr ? on_gpu->buffer
                                : Buffer::of_bytes(payload.next_byte(), payload.remaining()),
              mapping->start + memory.offset, last.kind == kFinished);
  return true;
} catch (const std::exception&) {
  return false;
}

bool end_pushed_receive(Request& receive) noexcept {
  GpuPayload* const payload = receive.payload.on_gpu();
  if (payload == nullptr || !payload->exported) return false;
  if (receive.tracked()) receive.transfer.transport = Transport::gpu_ipc;
  if (payload->bounce) payload->bounced = receive.payload.remaining();
  return true;
}

}  // namespace tern::ch3

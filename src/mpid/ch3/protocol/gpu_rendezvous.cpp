#include "mpid/ch3/protocol/gpu_rendezvous.hpp"

#include "datatype/gpu_buffer.hpp"
#include "util/settings.hpp"

#include "mpid/ch3/protocol/fabric_rendezvous.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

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
    join(request_.vc->vci.tasks, Needs::library);
    note_work(request_.vc->vci);
  }

  bool advance() noexcept override {
    bool over = true;
    if (error_ == MPI_SUCCESS) error_ = error_of([&] { over = gpu_.passed(ticket_); });
    if (!over) return advance_tasks_at(request_.vc->vci.device, 0), false;
    if (error_ != MPI_SUCCESS) {
      request_.status.error = error_;
      if (request_.packet.kind == kDataEnd) request_.body.set(DataEnd{.failed = 1});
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

bool may_map(const Vc& vc, std::size_t bytes) noexcept {
  return (vc.path == Path::segment || vc.path == Path::link) && bytes >= kShortestMapped &&
         settings().gpu_ipc;
}

// Whose stream would copy this end's data; null if none can. Host memory makes no new context.
gpu::Gpu* copier_of(const Request& request) noexcept try {
  // A call that began before the program loaded the driver may hold only its channel.
  const Device& device = request.vc->vci.device;
  if (!Locks::holds(kLibrary) || must_avoid_driver(device)) return nullptr;
  const Payload& payload = request.payload;
  if (GpuPayload* const on_gpu = payload.on_gpu()) return &on_gpu->staging.gpu();
  if (!payload.contiguous()) return nullptr;
  const gpu::Allocation allocation = gpu::allocation_at(payload.next_byte());
  return allocation.residence == gpu::Residence::pinned ? &gpu::Gpu::of(allocation)
                                                        : gpu::Gpu::current();
} catch (const std::exception&) {
  return nullptr;
}

// A small part of an allocation that would fill the other end's cache goes through a bounce
// instead.
bool is_worth_mapping(const gpu::Export& exported, std::size_t bytes) noexcept {
  return exported.size <= static_cast<std::uint64_t>(settings().gpu_ipc_cache) / 4 ||
         exported.size / 8 <= bytes;
}

// A failure here only means staging, which reports it if it lasts.
bool export_payload(GpuPayload& payload, std::size_t bytes, bool sending,
                    std::uint64_t peers_gpu) noexcept try {
  if (payload.must_avoid_driver()) return false;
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

template <class Last>
bool start_gpu_copy(Request& request, const gpu::Export& memory, const Header& header,
                    const Last& last) noexcept try {
  const Payload& payload = request.payload;
  const Vc& vc = *request.vc;
  if (!may_map(vc, payload.remaining()) || !memory.holds(payload.remaining())) return false;
  gpu::Gpu* const gpu = copier_of(request);
  if (gpu == nullptr) return false;
  const Ref<gpu::Mapping> mapping = gpu->mappings.map({vc.name.job, vc.name.rank}, memory);
  if (!mapping) return false;
  auto* const copy = new GpuCopy(request, *gpu, mapping);
  request.prepare(header, last);
  if (request.tracked()) request.transfer.transport = Transport::gpu_ipc;
  copy->start(buffer_of(payload), mapping->start + memory.offset, header.kind == kDataEnd);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

bool answer_with_gpu(Request& receive, const Rts& rts, Cts& cts) noexcept {
  const Vc& sender = *receive.vc;
  if (cts.length >= kShortestMapped && may_read_by_fabric(receive)) cts.gpu = kNoGpu;
  if (!may_map(sender, cts.length)) return false;
  GpuPayload* const own = receive.payload.on_gpu();
  const bool from_gpu = rts.data().place == Place::gpu;
  const bool pulls = from_gpu && (own != nullptr ? rts.address == own->staging.gpu().id &&
                                                       sender.vci.device.own_name() < sender.name
                                                 : copier_of(receive) != nullptr);
  if (pulls) {
    cts.gpu = own != nullptr ? rts.address : kNoGpu;
    return false;
  }
  if (own == nullptr || !export_payload(*own, cts.length, false, from_gpu ? rts.address : kNoGpu)) {
    return false;
  }
  receive.packet = {kPush, rts.send, 0, 0};
  receive.body.refer_to(
      bytes_of(own->packet.emplace<Push>(Push{cts, own->exported.value_or(gpu::Export{})})));
  return true;
}

bool offer_pull(Request& send, const Cts& cts) noexcept {
  GpuPayload* const own = send.payload.on_gpu();
  const std::size_t bytes = send.payload.remaining();
  if (own == nullptr || !may_map(*send.vc, bytes) || !export_payload(*own, bytes, true, cts.gpu)) {
    return false;
  }
  send.packet = {kPull, cts.receive, 0, 0};
  send.body.refer_to(
      bytes_of(own->packet.emplace<Pull>(Pull{send.index, own->exported.value_or(gpu::Export{})})));
  return true;
}

bool start_push(Request& send, const gpu::Export& memory, std::uint32_t receive) noexcept {
  return start_gpu_copy(send, memory, {kDataEnd, receive, 0, 0}, DataEnd{.pushed = 1});
}

bool start_pull(Request& receive, const Pull& pull, Fin fin) noexcept {
  return start_gpu_copy(receive, pull.memory, {kFin, static_cast<std::uint32_t>(pull.send), 0, 0},
                        fin);
}

bool end_pushed_receive(Request& receive) noexcept {
  GpuPayload* const payload = receive.payload.on_gpu();
  if (payload == nullptr || !payload->exported) return false;
  if (receive.tracked()) receive.transfer.transport = Transport::gpu_ipc;
  if (payload->bounce) payload->bounced = receive.payload.remaining();
  return true;
}

}  // namespace tern::ch3

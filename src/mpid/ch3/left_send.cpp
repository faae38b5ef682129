#include "mpid/ch3/left_send.hpp"

#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/protocol/cancel.hpp"
#include "util/own_threads.hpp"

namespace tern::ch3 {

namespace {

// A receiver that is in MPI answers sooner, and so does most that would make the send fail.
constexpr Nanoseconds kPatienceWithReceiver = 5 * kMillisecond;
// On a connection that works, a longer one is not worth copying in case it is held up.
constexpr std::size_t kLongestAlwaysCopied = 2048;
// Each send that is left counts up those ahead of it.
constexpr int kMostQueuedAhead = 8192;

class SendCopy final : public Operation {
 public:
  explicit SendCopy(std::size_t length) : bytes(length, '\0') {}
  ~SendCopy() override {
    if (left_ == nullptr) return;
    --vc_->left_sends;
    const auto lost_send = vc_->vci.device.hooks.lost_send;
    if (left_->status.error != MPI_SUCCESS && lost_send != nullptr) {
      lost_send(*left_->context, left_->status.error);
    }
  }
  [[nodiscard]] bool needs_library() const noexcept override { return false; }

  void leave(Request& send) noexcept {
    left_ = &send;
    vc_ = send.vc;
    ++vc_->left_sends;
    send.release();
  }

  std::string bytes;  // which needs no memory of its own for a few

 private:
  const Request* left_ = nullptr;
  Ref<Vc> vc_;
};

// Without a thread, nothing would send it while the program computes. The library's own messages
// may be the last before an exit.
bool may_be_left(const Request& send) noexcept {
  return send.packet.tag >= 0 && send.payload.on_gpu() == nullptr && may_start_threads();
}

// `heir` goes on from there, and may be the same request.
bool copy_what_remains(Request& send, Request& heir) noexcept try {
  auto copy = std::make_unique<SendCopy>(send.payload.remaining());
  const Buffer data = Buffer::of_bytes(copy->bytes.data(), copy->bytes.size());
  send.payload.read(data.first_byte(), data.bytes());
  if (!send.payload.contiguous()) send.payload.close(nullptr, send.status.error);
  heir.payload.open(data);
  heir.operation = std::move(copy);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

bool is_eager(const Request& send) noexcept {
  return packet_of(send.packet) == kEager || send.packet.kind == kEagerMore;
}

// One that has begun to leave has been charged.
bool has_credit(const Request& send) noexcept {
  if (send.stage != Request::Stage::queued || send.packet.kind == kEagerMore) return true;
  Vc& vc = *send.vc;
  std::int64_t credit = std::max<std::int64_t>(vc.credits.left, 0) + vc.credits.reserve;
  int ahead = 0;
  for (const Request& each : vc.send_queue) {
    if (&each == &send || credit <= 0 || ++ahead > kMostQueuedAhead)
      return &each == &send && credit > 0;
    if (packet_of(each.packet) == kEager) credit -= charge_for(each.length);
  }
  return false;
}

}  // namespace

void copy_ahead_of_netmod(Request& send) noexcept {
  const Vc& vc = *send.vc;
  const bool doubtful = vc.heard_through == nullptr && !vc.has_sent;
  if ((doubtful || vc.left_sends != 0 || send.length <= kLongestAlwaysCopied) &&
      may_be_left(send)) {
    copy_what_remains(send, send);
  }
}

bool leave_if_held_up(Request& send) {
  if (!is_eager(send) || !may_be_left(send)) return false;
  if (send.vc->path == Path::network && !send.operation) return false;
  if (send.vc->left_sends != 0) {
    progress();
  } else {
    await(
        device(), send, [&](Explanation& why) { why.awaits(send); }, now() + kPatienceWithReceiver);
  }
  if (send.done || !is_eager(send) || !has_credit(send)) return false;
  if (!send.operation && !copy_what_remains(send, send)) return false;
  static_cast<SendCopy&>(*send.operation).leave(send);
  return true;
}

void cancel_without_waiting(Request& request) {
  const bool partly_gone =
      request.stage == Request::Stage::queued && request.packet.kind == kEagerMore;
  if (!partly_gone || !may_be_left(request)) return cancel(request);
  Request& heir = request.pool->take(request.context);
  if (!copy_what_remains(request, heir)) return request.pool->give_back(heir);
  heir.stage = request.stage;
  heir.packet = request.packet;
  heir.vc = request.vc;
  heir.length = request.length;
  heir.may_defer = request.may_defer;
  request.Link<>::give_place_to(heir);
  static_cast<SendCopy&>(*heir.operation).leave(heir);
  request.complete();
}

}  // namespace tern::ch3

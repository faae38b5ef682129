#include "mpid/ch3/protocol/joint_copy.hpp"

#include <sched.h>

#include "mpid/ch3/protocol/single_copy.hpp"
#include "mpid/ch3/vci/send_queue.hpp"
#include "util/memcheck.hpp"

namespace tern::ch3 {

namespace {

using nemesis::Ticket;
using Direction = nemesis::CrossMemory::Direction;

// A run takes a share of what is left, so that the two ends finish together. A short one would be
// mostly fixed cost, and a long one would keep the pass from other traffic.
constexpr std::size_t kShortestMappedRun = 32 << 10;
constexpr std::size_t kShortestKernelRun = 128 << 10;
constexpr std::size_t kLongestRun = 2 << 20;
// A polling sender answers within a microsecond, unless it is in the middle of a fragment.
constexpr Nanoseconds kSenderIsAbsentAfter = 3 * kMicrosecond;

Ticket ticket_of(const Request& request) noexcept {
  return request.sends() ? own_ticket(request.vc->vci, request.ticket)
                         : ch3::ticket_of(*request.vc, request.ticket);
}

// One end's view of the copy.
class Part {
 public:
  explicit Part(Request& request) noexcept
      : request_(request),
        vc_(*request.vc),
        ticket_(ticket_of(request)),
        unit_(std::max(kPage, std::bit_ceil(request.length / Ticket::kMostUnits + 1))),
        units_((request.length + unit_ - 1) / unit_),
        // By rank and not by role, so that data which goes back and forth stays in the same caches.
        side_(vc_.vci.device.segment.own_rank() < vc_.host_rank ? Ticket::Side::front
                                                                : Ticket::Side::back) {}

  // Says whether there was a run to try.
  bool copy_one_run() noexcept {
    if (request_.far.place == Place::unstated) return false;
    const Ticket::Run run =
        ticket_.take_run(side_, units_, [&](std::uint32_t left) { return units_to_take(left); });
    if (run.count == 0) return false;
    const std::size_t offset = run.first * unit_;
    const std::span here(request_.payload.next_byte() + offset,
                         std::min(run.count * unit_, request_.length - offset));
    const bool sends = request_.sends();
    if (copy_run(vc_, request_.far, request_.length, offset, here,
                 sends ? Direction::write : Direction::read)) {
      ticket_.end_run(side_);
    } else {
      ticket_.give_back(side_, run, /*ask_for_stream=*/!sends);
      request_.far = {};
    }
    vc_.shm_sender.notify();
    return true;
  }

  // Says whether the request has left the list.
  bool conclude() noexcept {
    const Ticket::Copy copy = ticket_.copy(units_);
    // A receiver that has asked for a stream may find the ticket in its next use already.
    const bool asked_for_stream = !request_.sends() && request_.far.place == Place::unstated;
    if (copy == Ticket::Copy::streamed || asked_for_stream) {
      request_.Link<Request>::unlink();
      request_.sends() ? enqueue(request_) : await_answer(request_);
      return true;
    }
    if (copy == Ticket::Copy::under_way) return false;
    if (!request_.sends()) memcheck::mark_defined(request_.payload.next_byte(), request_.length);
    const Place source =
        request_.sends() ? request_.body.get<Rts>().data().place : request_.far.place;
    note_single_copy(request_, copy_for(source));
    request_.complete();
    return true;
  }

 private:
  [[nodiscard]] std::uint32_t units_to_take(std::uint32_t left) const noexcept {
    std::size_t shortest =
        request_.far.place == Place::shared_heap ? kShortestMappedRun : kShortestKernelRun;
    shortest = std::min(shortest, request_.length / 2);
    // In an exchange the sender has a receive of its own to copy.
    if (!request_.sends() && vc_.tickets_out != 0) shortest = kLongestRun;
    const std::size_t bytes = std::clamp(left * unit_ * 3 / 8, shortest, kLongestRun);
    const auto wish = static_cast<std::uint32_t>((bytes + unit_ - 1) / unit_);
    return left < wish + wish / 2 ? left : wish;
  }

  Request& request_;
  Vc& vc_;
  Ticket ticket_;
  std::size_t unit_;
  std::uint32_t units_;
  Ticket::Side side_;
};

bool advance_first_of(List<Request, Request>& copies) noexcept {
  for (Request& request : copies) {
    if (request.stage == Request::Stage::queued) continue;  // the sender has yet to be told
    request.stop_awaiting_answer();
    Part part(request);
    const bool copied = part.copy_one_run();
    if (part.conclude() || copied) return true;
  }
  return false;
}

void put_on(List<Request, Request>& list, Request& request) noexcept {
  request.duties |= Request::kLong;
  list.push_back(request);
  note_work(request.vc->vci);
}

}  // namespace

bool begin_joint_copy(Request& receive) noexcept {
  if (!ticket_of(receive).begin_copy()) return false;
  put_on(receive.vc->vci.joint_receives, receive);
  return true;
}

void join_copy(Request& send) noexcept {
  send.stage = Request::Stage::sharing;
  if (!within_reach(*send.vc, send.far, send.length)) send.far = {};
  put_on(send.vc->vci.joint_sends, send);
}

// Receives come first, as that leaves the data in the cache that will want it.
bool advance_joint_copies(Vci& vci) noexcept {
  return advance_first_of(vci.joint_receives) || advance_first_of(vci.joint_sends);
}

void give_up_joint_copy(Request& request) noexcept {
  // No run takes this long, unless its process has died.
  constexpr Nanoseconds kLongestWait = kSecond;
  const bool shares = request.sends() || request.Link<Request>::linked();
  if ((request.duties & Request::kLong) == 0 || !shares) return;
  const Ticket ticket = ticket_of(request);
  if (!request.sends() || !ticket.withdraw()) ticket.close();
  for (const Nanoseconds end = now() + kLongestWait; ticket.has_run_under_way() && now() < end;) {
    sched_yield();
  }
  request.ticket = 0;  // so that it is never used again, as the other end may still look at it
}

void expect_stream(Request& receive) noexcept {
  Vci& vci = receive.vc->vci;
  if (vci.streams_awaited.empty()) vci.streams_awaited_since = 0;
  put_on(vci.streams_awaited, receive);
}

bool take_from_absent_sender(Vci& vci, Nanoseconds time) noexcept {
  if (vci.streams_awaited.empty() || !vci.joint_receives.empty()) return false;
  if (time != kNever) {
    if (vci.streams_awaited_since == 0) vci.streams_awaited_since = time;
    if (time - vci.streams_awaited_since < kSenderIsAbsentAfter) return false;
  }
  while (!vci.streams_awaited.empty()) {
    if (begin_joint_copy(vci.streams_awaited.pop_front())) return true;
  }
  return false;
}

}  // namespace tern::ch3

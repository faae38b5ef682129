#include "mpid/ch3/protocol/failure.hpp"

#include "mpid/ch3/protocol/joint_copy.hpp"

namespace tern::ch3 {

namespace {

using Stage = Request::Stage;

// When a rank dies, the launcher ends the job and reports that rank. A survivor that raised its
// own error first would be blamed instead.
constexpr Nanoseconds kLaunchersHeadStart = 250 * kMillisecond;

void fail_if_hopeless(Request& request, Vc& vc) noexcept {
  const bool hopeless = request.stage == Stage::posted && !request.vc
                            ? failed_source(*request.context, request.packet.source) != nullptr
                            : request.vc.get() == &vc;
  if (!hopeless) return;
  if (request.stage == Stage::copying) return;    // until the GPU has let go of the buffer
  if (request.stage == Stage::in_netmod) return;  // the netmod gives it back
  if (request.stage == Stage::arriving && vc.placed) return;  // the netmod may still write to it
  if (request.stage == Stage::posted) request.context->queues().posted.remove(request);
  if (request.stage == Stage::queued) request.Link<>::unlink();
  give_up_joint_copy(request);
  request.complete_as_failed(vc);
}

// Forgets the eager message that it had partly sent.
void abandon_arriving(Vc& sender) noexcept {
  sender.arriving_bytes = 0;
  sender.arriving_receive = nullptr;
  UnexpectedMessage* const message = std::exchange(sender.arriving_unexpected, nullptr);
  if (message == nullptr) return;
  message->state = UnexpectedMessage::State::cut_short;
  if (Request* const receive = message->claimant) {
    set_status(*receive, message->header, message->length());
    receive->complete_as_failed(sender);
  }
  if (message->claimant != nullptr || message->unwanted) message->destroy();
}

bool all_senders_left(const Context& context) {
  for (int rank = 0; rank < context.peer_count(); ++rank) {
    const Vc* const vc = context.vci().known_vc(context.destinations().at(rank).name());
    if (vc == nullptr || !(vc->hung_up || vc->failed())) return false;
  }
  return true;
}

}  // namespace

void fail_vc(Vc& vc, std::string_view reason) noexcept {
  const Ref<Vc> alive = &vc;
  Vci& vci = vc.vci;
  const HandlingPackets handling(vci);
  if (!vc.failed()) {
    vc.failure = reason.empty() ? "no reason is known" : reason;
    vc.shm_sender.close();
    vci.next_watch = 0;  // others may have died with it
    if (++vci.failed_vcs == 1 && vc.own_job) {
      vci.device.head_start_ends = now() + kLaunchersHeadStart;
    }
  }
  if (!vc.placed) abandon_arriving(vc);
  vci.requests.for_each([&](Request& request) {
    if (request.stage >= Stage::posted) fail_if_hopeless(request, vc);
  });
}

void reject(Vc& sender) noexcept { fail_vc(sender, "it sent a malformed packet"); }

void reject(MatchQueues& queues, UnexpectedMessage& message) noexcept {
  const Ref<Vc> sender = message.sender;
  queues.unexpected.remove(message);
  message.discard();
  fail_vc(*sender, "it sent a message in the name of an impossible rank");
}

void lose_message(Vc& sender) noexcept {
  sender.starved = true;
  fail_vc(sender,
          "memory ran out here for a message that it sent before the receive was posted; leave "
          "more memory free, or lower TERN_UNEXPECTED_LIMIT");
}

Vc* failed_source(Context& context, int source) {
  if (source != MPI_ANY_SOURCE) return context.vc(source).failed() ? &context.vc(source) : nullptr;
  Vc* failed = nullptr;
  for (int rank = 0; rank < context.peer_count(); ++rank) {
    Vc& vc = context.vc(rank);
    if (vc.path == Path::self) continue;
    if (!vc.failed()) return nullptr;
    failed = &vc;
  }
  return failed;
}

void watch_awaited_processes(Vci& vci) noexcept {
  std::vector<Ref<Vc>> awaited;
  const Context* last_wildcard = nullptr;
  vci.requests.for_each([&](Request& request) {
    if (request.stage < Stage::probing) return;
    // A call fails a process that has finalized, which a receive that may yet be cancelled must
    // outlive.
    const bool bound = request.stage != Stage::posted || !request.cancellable;
    if (request.vc) {
      if (request.vc->hung_up ? bound : !request.vc->connected()) awaited.push_back(request.vc);
    } else if (request.stage == Stage::posted && request.packet.source != MPI_ANY_SOURCE) {
      return;
    } else if (std::exchange(last_wildcard, request.context) != request.context || bound) {
      const bool hopeless = bound && all_senders_left(*request.context);
      // The launcher watches this job's ranks, and connecting to all of them would not scale.
      for (int rank = 0; rank < request.context->peer_count(); ++rank) {
        if (request.context->destinations().at(rank).job->is_own()) continue;
        Vc& vc = request.context->vc(rank);
        if (!vc.hung_up || hopeless) awaited.emplace_back(&vc);
      }
    }
  });
  for (const Ref<Vc>& vc : awaited) vci.device.connect(*vc);
}

}  // namespace tern::ch3

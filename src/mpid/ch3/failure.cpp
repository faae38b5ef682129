#include "mpid/ch3/failure.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/inbound.hpp"

namespace tern::ch3 {
namespace {

using Stage = Request::Stage;

// When a rank dies, the launcher ends the job and reports that rank. A survivor that raised its
// own error first would be blamed instead.
void let_launcher_speak_first(const Vc& peer) noexcept {
  if (peer.name.job != engine().job.id || engine().failed_peers != 1) return;
  constexpr timespec kHeadStart{0, 250 * kMillisecond};
  nanosleep(&kHeadStart, nullptr);
}

void fail_if_hopeless(Request& request, Vc& peer) noexcept {
  const bool hopeless = request.stage == Stage::posted && !request.peer
                            ? failed_source(*request.context, request.packet.source) != nullptr
                            : request.peer.get() == &peer;
  if (!hopeless) return;
  if (request.stage == Stage::copying) return;    // until the GPU has let go of the buffer
  if (request.stage == Stage::in_netmod) return;  // the netmod gives it back
  if (request.stage == Stage::arriving && peer.placed) return;  // the netmod may still write to it
  if (request.stage == Stage::posted) request.context->queues().posted.remove(request);
  if (request.stage == Stage::queued) request.Link<>::unlink();
  complete_as_failed(request, peer);
}

bool all_senders_left(Context& context) {
  for (int rank = 0; rank < context.peer_count(); ++rank) {
    const Vc* const peer = context.known_peer(rank);
    if (peer == nullptr || !(peer->hung_up || peer->failed())) return false;
  }
  return true;
}

}  // namespace

int failure_code(const Vc& peer) noexcept {
  return record_error(
      peer.starved ? MPI_ERR_NO_MEM : MPI_ERR_PROC_ABORTED,
      fmt::format("rank {} of {} is lost: {}", peer.name.rank,
                  peer.name.job == engine().job.id ? "this job" : "a connected job", peer.failure));
}

void complete_as_failed(Request& request, const Vc& peer) noexcept {
  request.status.error = failure_code(peer);
  request.complete();
}

void fail_peer(Vc& peer, std::string_view reason) noexcept {
  const Ref<Vc> alive = &peer;
  const HandlingPackets handling;
  if (!peer.failed()) {
    peer.failure = reason.empty() ? "no reason is known" : reason;
    peer.outlet = {};
    ++engine().failed_peers;
    engine().next_watch = 0;  // others may have died with it
    let_launcher_speak_first(peer);
  }
  if (!peer.placed) abandon_arriving(peer);
  engine().requests.for_each([&](Request& request) {
    if (request.stage >= Stage::posted) fail_if_hopeless(request, peer);
  });
}

Vc* failed_source(Context& context, int source) {
  if (source != MPI_ANY_SOURCE)
    return context.peer(source).failed() ? &context.peer(source) : nullptr;
  Vc* failed = nullptr;
  for (int rank = 0; rank < context.peer_count(); ++rank) {
    Vc& peer = context.peer(rank);
    if (peer.path == Path::self) continue;
    if (!peer.failed()) return nullptr;
    failed = &peer;
  }
  return failed;
}

void watch_awaited_peers() noexcept {
  std::vector<Ref<Vc>> awaited;
  const Context* last_wildcard = nullptr;
  engine().requests.for_each([&](Request& request) {
    if (request.stage < Stage::probing) return;
    // A call fails a peer that has finalized, which a receive that may yet be cancelled must
    // outlive.
    const bool bound = request.stage != Stage::posted || !request.cancellable;
    if (request.peer) {
      const Vc& peer = *request.peer;
      if (peer.hung_up ? bound : !peer.connected()) awaited.push_back(request.peer);
    } else if (request.stage == Stage::posted && request.packet.source != MPI_ANY_SOURCE) {
      return;
    } else if (std::exchange(last_wildcard, request.context) != request.context || bound) {
      const bool hopeless = bound && all_senders_left(*request.context);
      // The launcher watches this job's ranks, and connecting to all of them would not scale.
      for (int rank = 0; rank < request.context->peer_count(); ++rank) {
        if (request.context->destinations().at(rank).job == &own_job()) continue;
        Vc& peer = request.context->peer(rank);
        if (!peer.hung_up || hopeless) awaited.emplace_back(&peer);
      }
    }
  });
  for (const Ref<Vc>& peer : awaited) engine().network.connect(*peer);
}

}  // namespace tern::ch3

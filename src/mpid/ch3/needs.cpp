#include "mpid/ch3/needs.hpp"

#include "mpid/ch3/engine.hpp"

namespace tern::ch3 {

void Needs::add(Explainer explain) {
  mentions_ = 0;
  takes_all_ = false;
  last_wildcard_ = nullptr;
  explain(*this);
  if (mentions_ == 0) add_anybody();
}

void Needs::add_tasks() {
  for (const Task& task : engine().tasks) {
    const auto* const operation = dynamic_cast<const Operation*>(&task);
    if (operation != nullptr) add([&](Explanation& why) { operation->explain(why); });
  }
}

void Needs::awaits(const Request& request) {
  if (request.done || satisfied()) return;
  if (request.stage == Request::Stage::posted) {
    return awaits_message(*request.context, request.packet.source, request.packet.tag);
  }
  if (request.stage > Request::Stage::posted) {
    open |= request.stage != Request::Stage::announced;
    return add_peer(*request.peer, (request.duties & Request::kRefused) != 0);
  }
  const long before = mentions_;
  if (request.operation) request.operation->explain(*this);
  if (mentions_ == before) add_anybody();
}

void Needs::awaits(std::string_view /*what*/, const Context* context, int rank) {
  if (satisfied()) return;
  if (context == nullptr || rank == kNoRank) return add_anybody();
  RankMap& members = context->destinations();
  if (rank != kSomeRank) return add_peer(members.peer(rank), true);
  for (int member = 0; member < members.size(); ++member) add_peer(members.peer(member), true);
}

void Needs::awaits_message(const Context& context, int source, int /*tag*/) {
  if (satisfied()) return;
  RankMap& senders = context.destinations();
  if (source != MPI_ANY_SOURCE) return add_peer(senders.peer(source), false);
  if (std::exchange(last_wildcard_, &context) == &context) return;
  for (int rank = 0; rank < senders.size(); ++rank) add_peer(senders.peer(rank), false);
}

void Needs::awaits_collective(const Context& context, int rank) {
  awaits_message(context, rank, MPI_ANY_TAG);
}

void Needs::add_peer(const Vc& peer, bool held) {
  ++mentions_;
  peers[peer.name] |= held;
}

void Needs::add_anybody() {
  open = true;
  ++mentions_;
  for (const auto& [name, peer] : engine().peers) add_peer(*peer, true);
}

}  // namespace tern::ch3

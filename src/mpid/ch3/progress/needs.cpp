#include "mpid/ch3/progress/needs.hpp"

namespace tern::ch3 {

void Needs::add(Explainer explain) {
  mentions_ = 0;
  takes_all_ = false;
  last_wildcard_ = nullptr;
  explain(*this);
  if (mentions_ == 0) add_anybody();
}

void Needs::add_tasks() {
  device_->for_each_vci([&](Vci& vci) {
    vci.tasks.for_each([&](const Task& task) {
      const auto* const operation = dynamic_cast<const Operation*>(&task);
      if (operation != nullptr) add([&](Explanation& why) { operation->explain(why); });
    });
  });
}

void Needs::awaits(const Request& request) {
  if (request.done || satisfied()) return;
  if (request.stage == Request::Stage::posted) {
    return awaits_message(*request.context, request.packet.source, request.packet.tag);
  }
  if (request.stage > Request::Stage::posted) {
    open |= request.stage != Request::Stage::rts_sent;
    return add_process(request.vc->name, (request.duties & Request::kRefused) != 0);
  }
  const long before = mentions_;
  if (request.operation) request.operation->explain(*this);
  if (mentions_ == before) add_anybody();
}

void Needs::awaits(std::string_view /*what*/, const Context* context, int rank) {
  if (satisfied()) return;
  if (context == nullptr || rank == kNoRank) return add_anybody();
  RankMap& members = context->destinations();
  if (rank != kSomeRank) return add_process(members.at(rank).name(), true);
  for (int member = 0; member < members.size(); ++member)
    add_process(members.at(member).name(), true);
}

void Needs::awaits_message(const Context& context, int source, int /*tag*/) {
  if (satisfied()) return;
  RankMap& senders = context.destinations();
  if (source != MPI_ANY_SOURCE) return add_process(senders.at(source).name(), false);
  if (std::exchange(last_wildcard_, &context) == &context) return;
  for (int rank = 0; rank < senders.size(); ++rank) add_process(senders.at(rank).name(), false);
}

void Needs::awaits_collective(const Context& context, int rank) {
  awaits_message(context, rank, MPI_ANY_TAG);
}

void Needs::add_process(netmod::ProcessName name, bool held) {
  ++mentions_;
  processes[name] |= held;
}

void Needs::add_anybody() {
  open = true;
  ++mentions_;
  device_->for_each_vci([&](const Vci& vci) {
    for (const auto& [name, vc] : vci.vcs) add_process(name, true);
  });
}

}  // namespace tern::ch3

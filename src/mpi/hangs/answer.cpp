#include "mpi/hangs/answer.hpp"

#include <set>

#include "coll/core/tags.hpp"
#include "mpi/errors/streams.hpp"
#include "mpi/hangs/call_site.hpp"
#include "mpi/hangs/items.hpp"
#include "mpid/ch3/device.hpp"
#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/lock.hpp"
#include "pmi/message.hpp"

namespace tern::mpi {
namespace {

using ch3::Request;
using Kind = pmi::Item::Kind;
using State = pmi::ThreadAccount::State;

// These keep an answer small, and quick to make, whatever the program has piled up.
constexpr std::size_t kMostNeeds = 256;
constexpr std::size_t kMostQueuedOfKind = 4;
constexpr std::size_t kMostReceivesCompared = 8;
constexpr std::size_t kMostPositions = 512;

bool is_transfer(const Request& request) {
  return request.stage >= Request::Stage::posted && request.context != nullptr;
}

class Account final : public ch3::Explanation {
 public:
  void awaits(const Request& request) override {
    if (request.done) return;
    if (is_transfer(request)) {
      requests.insert(&request);
      return add(Sketch::of_transfer(request));
    }
    const long before = mentions_;
    if (request.operation) request.operation->explain(*this);
    if (mentions_ == before) awaits("a request", request.context, kNoRank);
  }
  void awaits(std::string_view what, const ch3::Context* context, int rank) override {
    add({.comm = static_cast<const Comm*>(context),
         .rank = rank < 0 ? pmi::Item::kNone : rank,
         .what = std::string(what)});
  }
  void awaits_message(const ch3::Context& context, int source, int tag) override {
    add(Sketch::of_message(Kind::receive, context, source, tag));
  }
  void awaits_collective(const ch3::Context& context, int rank) override {
    awaits_message(context, rank, coll::kBlockingTag);
  }
  void any_will_do() override { any = true; }

  Tally needs{kMostNeeds};
  bool any = false;
  std::set<const Request*> requests;
  std::set<const Comm*> in_collective;
  std::vector<Sketch> receives;  // the first few that are unmatched

 private:
  void add(const Sketch& sketch) {
    ++mentions_;
    const std::size_t distinct = needs.items.size();
    needs.add(sketch);
    if (sketch.kind == Kind::collective) in_collective.insert(sketch.comm);
    if (sketch.kind == Kind::receive && !sketch.moving && needs.items.size() != distinct &&
        receives.size() < kMostReceivesCompared) {
      receives.push_back(sketch);
    }
  }

  long mentions_ = 0;
};

// For a receive: the first message from its source that differs only in its tag, and the first that
// differs only in its communicator.
void find_near_misses(const Sketch& receive, std::vector<pmi::NearMiss>& misses) {
  const pmi::Item wanted = receive.item();
  bool found_elsewhere = false;
  for (const Comm* comm : users_communicators()) {
    const bool same_comm = comm == receive.comm;
    if (!same_comm && found_elsewhere) continue;
    for (const ch3::UnexpectedMessage& message : comm->queues().unexpected.in_order()) {
      const netmod::ProcessName name = message.sender->name;
      const pmi::ProcessId sender{name.job, static_cast<int>(name.rank)};
      const bool same_tag = receive.tag == pmi::Item::kAny || receive.tag == message.header.tag;
      if (message.header.tag < 0 || same_tag == same_comm ||
          (wanted.rank != pmi::Item::kAny && sender != wanted.peer)) {
        continue;
      }
      misses.push_back({wanted, Sketch::of_arrival(*comm, message).item()});
      found_elsewhere |= !same_comm;
      break;
    }
  }
}

// All but what the account has mentioned already.
void describe_queues(const Account& account, pmi::Answer& answer) {
  Tally unexpected(kMostQueuedOfKind);
  Tally receives(kMostQueuedOfKind);
  Tally sends(kMostQueuedOfKind);
  for (const Comm* comm : users_communicators()) {
    bool collective_mentioned = account.in_collective.contains(comm);
    for (const ch3::UnexpectedMessage& message : comm->queues().unexpected.in_order()) {
      if (message.header.tag >= 0) {
        unexpected.add(Sketch::of_arrival(*comm, message));
      } else if (!std::exchange(collective_mentioned, true)) {
        unexpected.add({.comm = comm, .what = "unexpected messages of a collective"});
      }
    }
  }
  ch3::for_each_request(ch3::device(), [&](const Request& request) {
    if (!is_transfer(request) || account.requests.contains(&request)) return;
    const Sketch sketch = Sketch::of_transfer(request);
    if (sketch.comm->owner != nullptr) return;
    if (sketch.kind == Kind::receive) receives.add(sketch);
    if (sketch.kind == Kind::send) sends.add(sketch);
  });
  for (const Tally* tally : {&unexpected, &receives, &sends}) {
    answer.queued.insert(answer.queued.end(), tally->items.begin(), tally->items.end());
    answer.more_queued += tally->more;
  }
}

void respond(const ch3::Turn& turn) {
  if (turn.question == pmi::kLastCall) {
    if (turn.threads == 0) return;
    ch3::device().launcher.answer(pmi::Message("tern_flushing"));
    flush_streams();
    ch3::device().launcher.answer(pmi::Message("tern_flushed"));
    return;
  }
  pmi::Answer answer;
  answer.question = turn.question;
  pmi::ThreadAccount& thread = answer.thread;
  const CallSite site = find_call_site();
  // A compiler may have moved the call out of the range that the function's name covers.
  thread.call =
      site.call.empty() && !ch3::device().on_progress_thread() ? "an MPI call" : site.call;
  thread.site = site.place;

  Account account;
  if (turn.waiter != nullptr) {
    turn.waiter->explain(account);
    thread.state = turn.waiter->testing ? State::testing : State::waiting;
    thread.waited = turn.time - turn.waiter->since;
  }
  thread.any_will_do = account.any;
  thread.needs = account.needs.items;
  thread.more_needs = account.needs.more;
  for (const Sketch& receive : account.receives) find_near_misses(receive, thread.near_misses);

  if (turn.threads != 0) {
    answer.threads = turn.threads;
    answer.threaded = ch3::is_threaded();
    describe_queues(account, answer);
    for (const Comm* comm : users_communicators()) {
      if (answer.positions.size() >= kMostPositions) break;
      for (const bool nonblocking : {false, true}) {
        answer.positions.push_back(position_in(*comm, nonblocking));
      }
    }
  }
  ch3::device().launcher.answer(pmi::Message("tern_answer").add("body", answer.write()));
}

}  // namespace

void answer_launcher() noexcept { ch3::launcher_hooks().respond = respond; }

}  // namespace tern::mpi

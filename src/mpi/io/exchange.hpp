// One process's part in a collective access that may be aggregated.
#pragma once

#include <algorithm>

#include "mpi/io/agreement.hpp"
#include "mpi/io/block.hpp"
#include "mpi/io/file.hpp"
#include "mpi/io/plan.hpp"
#include "mpi/io/worker.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::io {

// A writer hears from the aggregators this often, so that its eager messages cannot pile up.
constexpr Count kRoundsAhead = 4;

// What a process tells each aggregator whose block meets its range. The pieces and, for a write,
// the data follow, unless there are none. A read is answered with the data that the file has.
struct Order {
  Count pieces = 0;
  Count bytes = 0;
};

// A process's share of one block.
struct Share {
  bool due = false;
  Order order;
  std::vector<Piece> pieces;
  std::byte* data = nullptr;
  const ch3::Request* answer = nullptr;
  Count received = 0;
};

using Requests = std::vector<ch3::Request*>;

// A sequence of steps, none of which waits. Each names the next, and what that must wait for.
// After a failure it goes on, so that no other process is left waiting, and keeps the first.
class Exchange {
 public:
  Exchange(File& file, const Transfer& transfer, bool blocking)
      : file_(&file),
        comm_(file.comm()),
        access_(file.storage, *file.view, transfer),
        own_footprint_(access_.footprint()),
        footprints_(comm_.size()),
        tag_(static_cast<int>(file.collective_calls++ % (1U << 30)) * 2),
        blocking_(blocking) {
    publish(error_);  // an aggregator may be about to read it, or to write over it
    const Buffer own = Buffer::of_bytes(&own_footprint_, sizeof(Footprint));
    const Buffer all = Buffer::of_bytes(footprints_.data(), sizeof(Footprint));
    if (blocking) {
      coll::allgather(comm_, own, all);
    } else {
      own_.reserve(1);
      own_.push_back(&coll::start_allgather(comm_, own, all, nullptr));
    }
  }

  [[nodiscard]] bool finished() const noexcept { return next_ == nullptr; }
  // One of the requests that the next step waits for, or null if it is ready.
  [[nodiscard]] ch3::Request* hindrance() const noexcept {
    const auto found = std::find_if(awaited_->rbegin(), awaited_->rend(),
                                    [](const ch3::Request* request) { return !request->done; });
    return found != awaited_->rend() ? *found : nullptr;
  }
  [[nodiscard]] bool ready() const noexcept { return hindrance() == nullptr; }
  [[nodiscard]] Result result() const noexcept { return access_.result(error_); }

  void explain(ch3::Explanation& why) const {
    for (const ch3::Request* request : *awaited_) why.awaits(*request);
  }

  Result run() {
    while (!finished()) {
      if (!ready())
        ch3::wait_until([&] { return ready(); }, [&](ch3::Explanation& why) { explain(why); });
      step();
    }
    return result();
  }

  // Before the first step, has a blocking one go on by progress instead, if that is worth it.
  bool stop_blocking() noexcept {
    const auto is_long = [&](const Footprint& each) {
      return is_worth_overlap(access_.storage, each.bytes);
    };
    blocking_ = file_->view->representation.kind == Representation::Kind::user ||
                std::ranges::none_of(footprints_, is_long);
    return !blocking_;
  }

  // Not null if all that remains is this process's own access, which anyone may then run.
  Access* long_access_alone() noexcept {
    return next_ == &Exchange::go_alone && is_worth_overlap(access_.storage, own_footprint_.bytes)
               ? &access_
               : nullptr;
  }
  void end_alone(int error) noexcept {
    note(error);
    finish();
  }

  void step() noexcept {
    const ch3::ActivityScope label(ch3::Activity::file_io);
    for (Share& share : shares_) {
      if (awaited_ != &own_ || share.answer == nullptr) continue;
      share.received = static_cast<Count>(std::exchange(share.answer, nullptr)->status.bytes);
    }
    lost_ = false;
    for (ch3::Request* request : *awaited_) {
      lost_ = lost_ || request->status.error != MPI_SUCCESS;
      note(request->status.error);
      request->release();
    }
    awaited_->clear();
    if (!attempt(error_, [&] { (this->*next_)(); })) then(duty_, &Exchange::give_up);
  }

 private:
  using Step = void (Exchange::*)();

  void then(Requests& awaited, Step next) noexcept {
    awaited_ = &awaited;
    next_ = next;
  }

  void note(int error) noexcept {
    if (error_ == MPI_SUCCESS) error_ = error;
  }

  template <class Action>
  static bool attempt(int& first_error, const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (const std::exception& failure) {
      if (first_error == MPI_SUCCESS) first_error = record_failure(failure);
      return false;
    }
  }

  // Progress must keep the library lock, so there a step does no more than one block.
  template <class Action>
  void on_disk(const Action& action) const {
    std::optional<ch3::Unlocked> unlocked;
    if (blocking_) unlocked.emplace();
    action();
  }

  // A process must see its own accesses in order, though another host carries some of them out.
  void publish(int& first_error) noexcept {
    if (!file_->one_host)
      attempt(first_error, [&] { on_disk([&] { access_.storage.publish(); }); });
  }
  void refresh() {
    if (!file_->one_host) on_disk([&] { access_.storage.refresh(); });
  }

  // Orders go with one tag and answers with the next, since two aggregators exchange both.
  void send(Requests& set, const void* data, Count length, int rank,
            ch3::SendMode mode = ch3::SendMode::standard) {
    const int tag = &set == &own_ ? tag_ : tag_ + 1;
    set.push_back(&ch3::start_send(comm_, Buffer::of_bytes(data, length), rank, tag, mode));
  }
  void receive(Requests& set, void* data, Count length, int rank) {
    const int tag = &set == &own_ ? tag_ + 1 : tag_;
    set.push_back(&ch3::start_receive(comm_, Buffer::of_bytes(data, length), rank, tag));
  }

  void choose() {
    if (lost_) return finish();
    const std::optional<Plan> plan = Plan::make(footprints_, file_->hints, file_->one_host);
    if (!plan) return then(own_, &Exchange::go_alone);
    plan_ = *plan;
    shares_.resize(plan_.aggregators);
    for (int aggregator = 0; aggregator < plan_.aggregators; ++aggregator) {
      if (plan_.rank_of(aggregator) == comm_.rank()) post_ = aggregator;
    }
    if (post_ >= 0 && !access_.writes()) refresh();
    then(own_, &Exchange::begin_round);
  }

  void go_alone() {
    if (blocking_) {
      on_disk([&] { access_.run(); });
    } else if (!access_.walk.finished()) {
      access_.step(file_->hints.block);
    }
    if (access_.walk.finished()) finish();
  }

  void begin_round() {
    Count total = 0;
    for (int aggregator = 0; aggregator < plan_.aggregators; ++aggregator) {
      total += describe(shares_[aggregator], plan_.block_of(round_, aggregator));
    }
    std::byte* data = nullptr;
    const bool staged = total == 0 || attempt(error_, [&] {
                          data = access_.writes()
                                     ? const_cast<std::byte*>(access_.stream.produce(total))
                                     : access_.stream.room(total);
                        });
    if (!staged) access_.walk.stop();
    for (int aggregator = 0; aggregator < plan_.aggregators; ++aggregator) {
      Share& share = shares_[aggregator];
      if (!staged) share.order = {};
      share.data = data;
      data += share.order.bytes;
      if (share.due && aggregator != post_) place_order(share, plan_.rank_of(aggregator));
    }
    if (post_ < 0) return then(own_, &Exchange::end_round);
    block_.begin(plan_.block_of(round_, post_), plan_.grain_bits);
    client_ = comm_.rank();
    await_order();
  }

  Count describe(Share& share, Range block) {
    share.due = own_footprint_.range.meets(block);
    share.pieces.clear();
    share.received = 0;
    Count bytes = 0;
    Walk& walk = access_.walk;
    for (Span span = walk.peek(block.end); span.count != 0; span = walk.peek(block.end)) {
      append(share.pieces, span, block.begin);
      walk.advance(span.bytes());
      bytes += span.bytes();
    }
    share.order = {std::ssize(share.pieces), bytes};
    return bytes;
  }

  void place_order(Share& share, int rank) {
    const bool paced = round_ % kRoundsAhead == kRoundsAhead - 1;
    send(own_, &share.order, sizeof(Order), rank,
         paced ? ch3::SendMode::synchronous : ch3::SendMode::standard);
    if (share.order.bytes == 0) return;
    send(own_, share.pieces.data(), share.order.pieces * Count{sizeof(Piece)}, rank);
    if (access_.writes()) return send(own_, share.data, share.order.bytes, rank);
    receive(own_, share.data, share.order.bytes, rank);
    share.answer = own_.back();
  }

  // An aggregator serves one process at a time, which bounds its memory, and itself last.
  void await_order() {
    do {
      client_ = (client_ + 1) % comm_.size();
    } while (client_ != comm_.rank() && !footprints_[client_].range.meets(block_.range()));
    if (client_ == comm_.rank()) return serve_self();
    receive(duty_, &order_, sizeof(Order), client_);
    then(duty_, &Exchange::await_details);
  }

  void await_details() {
    if (lost_ || order_.bytes == 0) return await_order();
    pieces_.resize(order_.pieces);
    packed_.at_least(order_.bytes);
    receive(duty_, pieces_.data(), order_.pieces * Count{sizeof(Piece)}, client_);
    if (access_.writes()) receive(duty_, packed_.data(), order_.bytes, client_);
    then(duty_, &Exchange::serve_client);
  }

  void serve_client() {
    if (!lost_) {
      const Count got = serve(pieces_, packed_.data());
      if (!access_.writes()) send(duty_, packed_.data(), got, client_);
    }
    then(duty_, &Exchange::await_order);
  }

  void serve_self() {
    Share& share = shares_[post_];
    if (share.order.bytes != 0) share.received = serve(share.pieces, share.data);
    then(own_, &Exchange::end_round);
  }

  // Gives the bytes that a read got.
  Count serve(std::span<const Piece> pieces, std::byte* packed) {
    if (access_.writes()) {
      attempt(duty_error_, [&] { block_.put(pieces, packed); });
      return 0;
    }
    if (!block_.used())
      attempt(duty_error_, [&] { on_disk([&] { block_.load(access_.storage); }); });
    return block_.get(pieces, packed);
  }

  // A block is written only now, so that no other aggregator waits for this one's data meanwhile.
  void end_round() {
    if (!access_.writes()) {
      deliver();
    } else if (post_ >= 0 && block_.used() && duty_error_ == MPI_SUCCESS) {
      attempt(duty_error_, [&] { on_disk([&] { block_.store(access_.storage); }); });
    }
    then(own_, ++round_ < plan_.rounds ? &Exchange::begin_round : &Exchange::announce);
  }

  // What was read is the shares up to the first short one, where the file ends.
  void deliver() {
    Count got = 0;
    for (const Share& share : shares_) {
      got += share.received;
      if (share.received == share.order.bytes) continue;
      access_.walk.stop();
      break;
    }
    if (got != 0 && !attempt(error_, [&] { access_.stream.consume(got); })) access_.walk.stop();
  }

  // Each aggregator tells each process with data whether all is in the file.
  void announce() {
    if (post_ >= 0 && access_.writes()) publish(duty_error_);
    if (duty_error_ != MPI_SUCCESS) {
      note(duty_error_);
      verdict_ = Verdict::of(duty_error_, recorded_message(duty_error_));
    }
    const Count length = duty_error_ == MPI_SUCCESS ? sizeof(int) : sizeof(Verdict);
    for (int rank = 0; post_ >= 0 && rank < comm_.size(); ++rank) {
      if (rank != comm_.rank() && footprints_[rank].bytes != 0)
        send(duty_, &verdict_, length, rank);
    }
    verdicts_.resize(own_footprint_.bytes != 0 ? plan_.aggregators : 0);
    for (int aggregator = 0; aggregator < std::ssize(verdicts_); ++aggregator) {
      if (aggregator == post_) continue;
      receive(own_, &verdicts_[aggregator], sizeof(Verdict), plan_.rank_of(aggregator));
    }
    then(own_, &Exchange::judge);
  }

  void judge() {
    if (access_.writes()) refresh();
    for (int aggregator = 0; aggregator < std::ssize(verdicts_); ++aggregator) {
      const Verdict& verdict = verdicts_[aggregator];
      if (verdict.error_class == MPI_SUCCESS || error_ != MPI_SUCCESS) continue;
      error_ = record_failure(verdict.heard_from(plan_.rank_of(aggregator)));
    }
    then(duty_, &Exchange::finish);
  }

  // The buffers must outlast the transfers that have begun.
  void give_up() { then(own_, &Exchange::finish); }
  void finish() { next_ = nullptr; }

  Ref<File> file_;
  Comm& comm_;
  Access access_;
  Footprint own_footprint_;
  std::vector<Footprint> footprints_;
  int tag_;
  bool blocking_;
  Plan plan_;
  Count round_ = 0;
  int error_ = MPI_SUCCESS;

  Requests own_;   // as a process with data
  Requests duty_;  // as an aggregator
  Requests* awaited_ = &own_;
  bool lost_ = false;  // one of those just awaited failed
  Step next_ = &Exchange::choose;

  std::vector<Share> shares_;  // by aggregator
  std::vector<Verdict> verdicts_;

  int post_ = -1;  // which aggregator this process is, if any
  int client_ = 0;
  int duty_error_ = MPI_SUCCESS;
  Block block_;
  Order order_;
  std::vector<Piece> pieces_;
  Scratch packed_;
  Verdict verdict_;
};

}  // namespace tern::io

#include "coll/lanes.hpp"

#include <algorithm>
#include <optional>

#include "coll/algorithms/algorithms.hpp"
#include "coll/selection.hpp"
#include "coll/shared/collectives.hpp"

namespace tern::coll {

namespace {

// Most communicators are used a few times or never, and areas are few.
constexpr int kCallsBeforeSegment = 4;
constexpr int kCallsBeforeRetry = 1024;

// Added to an area's number, since a member that is in another call may send anything.
constexpr Count kOfferMark = 0x5e67'3e47'a2ea'0000;

int usual_patience() { return segment_demanded() ? 0 : kCallsBeforeSegment; }

}  // namespace

bool Lane::opening_is_due() noexcept {
  if (calls_until_opening_-- != 0) return false;
  calls_until_opening_ = kCallsBeforeRetry;
  return true;
}

void Lane::open(const Team& group, std::function<void()> after) {
  Count* const offers = group.steps.scratch_numbers(group.size);
  std::fill_n(offers, group.size, 0);
  const auto offer = [&] {
    offers[group.rank] = kOfferMark + take_area(group.size, series_ != nullptr);
    // Sending directly also opens the senders that ch3::notify needs.
    allgather_direct(group, {Kind::allgather, Buffer::of_bytes(&offers[group.rank], sizeof(Count)),
                             Buffer::of_bytes(offers, sizeof(Count))});
    group.await();
  };
  group.steps.plan_after(offer, [this, group, offers, after = std::move(after)] {
    const auto is_area = [](Count each) {
      return each >= kOfferMark && each < kOfferMark + kMostAreas;
    };
    int ranks[Grouping::kLargestGroup];
    int areas[Grouping::kLargestGroup];
    if (group.steps.error() == MPI_SUCCESS && std::all_of(offers, offers + group.size, is_area)) {
      for (int member = 0; member < group.size; ++member) {
        ranks[member] = group.address(member);
        areas[member] = static_cast<int>(offers[member] - kOfferMark);
      }
      group.steps.report(error_of([&] {
        segment_ = std::make_unique<CollectiveSegment>(comm_, series_, std::span(ranks, group.size),
                                                       areas);
      }));
    } else if (is_area(offers[group.rank])) {
      retire_area(static_cast<int>(offers[group.rank] - kOfferMark), 0);
    }
    after();
  });
}

BlockingLane::BlockingLane(Comm& comm, const Series& series)
    : Lane(comm, &series, usual_patience()) {}

void BlockingLane::carry(const Team& group, const Call& call) {
  if (segment() == nullptr && opening_is_due()) open(group, [] {});
  int error = shared::kDeclined;
  if (segment() != nullptr) {
    const int earlier = group.steps.error();
    if (earlier != MPI_SUCCESS && shared::post_failure(*segment(), call, earlier)) return;
    error = run_on_segment(*segment(), call);
  }
  if (!shared::is_declined(error)) return group.steps.report(error);
  perform(by_messages(group, error), call);
}

// A stage that joins the queue when its schedule starts.
class QueuedLane::Queued : public Stage, public Link<> {
 public:
  Queued(QueuedLane& lane, const Team& group) noexcept
      : lane_(lane), group_(group), schedule_(static_cast<Schedule&>(group.steps)) {}
  ~Queued() override { leave(); }

  void start() noexcept final { lane_.queue_.push_back(*this); }
  Progress advance() final {
    if (!is_first()) {
      schedule_.suspend();
      return Progress::none;
    }
    try {
      return take_turn();
    } catch (...) {
      leave();
      throw;
    }
  }
  void explain(ch3::Explanation& why) const final {
    if (!linked()) return;
    if (!is_first()) return lane_.queue_.front().schedule_.explain(why);
    if (!paused_) return;
    why.awaits_message(lane_.segment()->comm(), lane_.segment()->awaited_rank(), schedule_.tag());
  }

 protected:
  virtual Progress take_turn() = 0;

  [[nodiscard]] bool is_first() const noexcept { return &lane_.queue_.front() == this; }
  void leave() noexcept {
    paused_ = false;
    if (!linked()) return;
    unlink();
    if (!lane_.queue_.empty()) lane_.queue_.front().schedule_.wake();
  }

  QueuedLane& lane_;
  Team group_;
  Schedule& schedule_;
  bool paused_ = false;  // in the segment
};

// When it is planned, a member may not know yet whether an earlier one has succeeded.
class QueuedLane::Opening final : public Queued {
 public:
  using Queued::Queued;

 private:
  Progress take_turn() override {
    return schedule_.replace_stage(
        [this] { lane_.segment() != nullptr ? leave() : lane_.open(group_, [this] { leave(); }); });
  }
};

class QueuedLane::Carrying final : public Queued {
 public:
  Carrying(QueuedLane& lane, const Team& group, const Call& call) noexcept
      : Queued(lane, group), call_(call) {}

 private:
  Progress take_turn() override {
    CollectiveSegment* const segment = lane_.segment();
    if (paused_ && !segment->may_resume()) {
      const int rank = segment->awaited_rank();
      if (!schedule_.lost.contains(rank)) return Progress::none;
      segment->abandon_call();
      begun_ = false;
      fail_recorded(Series::error_of_lost(schedule_, rank));
    }
    const int error = segment != nullptr ? run(*segment) : shared::kDeclined;
    paused_ = error == kPaused;
    if (paused_) return Progress::some;
    leave();
    if (shared::is_declined(error)) {
      schedule_.call = &call_;
      return schedule_.replace_stage([&] { perform(by_messages(group_, error), call_); });
    }
    schedule_.report(error);
    return Progress::over;
  }

  int run(CollectiveSegment& segment) {
    if (!std::exchange(begun_, false)) {
      if (segment.claim(segment.round(), 0) == nullptr) return kPaused;
      const int earlier = schedule_.error();
      if (earlier != MPI_SUCCESS && shared::post_failure(segment, call_, earlier)) return earlier;
      report_.reset();
      if (ch3::tracking()) report_.emplace(segment, call_, schedule_.tag());
    }
    const int error = shared::run_unreported(segment, call_);
    begun_ = error == kPaused;
    if (error == MPI_SUCCESS && report_ && ch3::tracking()) report_->submit(segment, call_);
    return error;
  }

  Call call_;
  bool begun_ = false;
  std::optional<shared::Report> report_;
};

QueuedLane::QueuedLane(Comm& comm, Schedule::Use use)
    : Lane(comm, nullptr, use == Schedule::Use::persistent ? 0 : usual_patience()) {}

void QueuedLane::carry(const Team& group, const Call& call) {
  auto& schedule = static_cast<Schedule&>(group.steps);
  if (opening_is_due()) {
    tried_ = true;
    schedule.add_stage(std::make_unique<Opening>(*this, group));
  }
  if (!tried_) return perform(by_messages(group, shared::kDeclined), call);
  schedule.keep(*call.send.type);
  schedule.keep(*call.receive.type);
  schedule.add_stage(std::make_unique<Carrying>(*this, group, call));
}

}  // namespace tern::coll

#include "mpid/ch3/deadlock.hpp"

#include <bit>
#include <set>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/held.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/needs.hpp"
#include "mpid/ch3/progress_thread.hpp"
#include "util/lasting.hpp"

namespace tern::ch3 {
namespace {

using netmod::ProcessName;

constexpr Nanoseconds kShortestSurveyPeriod = 10 * kMillisecond;
// A survey is forgotten after this long, or once its origin has made this many more.
constexpr Nanoseconds kSurveyLife = 30 * kSecond;
constexpr std::uint32_t kSurveysKept = 16;
// The tests and short waits between two looks that are asked what they are for.
constexpr int kMostSamples = 64;

constexpr Standstill kNothingToAdd{kNever, true};

Vc* peer_if_known(ProcessName name) noexcept {
  const auto found = engine().peers.find(name);
  return found != engine().peers.end() ? found->second : nullptr;
}

ProcessName own_name() noexcept {
  return {engine().job.id, static_cast<std::uint64_t>(engine().job.rank)};
}

// It changes when this process sends a message, or takes one that it had kept.
std::uint64_t trace_of_activity() noexcept {
  const Engine& all = engine();
  std::uint64_t trace = all.offers_made + all.budget.held_offers + all.budget.charge * 65599;
  for (const auto& [name, peer] : all.peers) trace = trace * 31 + peer->allowance.left;
  return trace;
}

class Surveyor {
 public:
  Nanoseconds attend(const Waiter& waiter, Nanoseconds time);
  void handle(const Vc& sender, const Header& header, const Terms& terms);

 private:
  struct Id {
    ProcessName origin;
    std::uint32_t serial;
    auto operator<=>(const Id&) const = default;
  };
  struct Survey {
    ProcessName first_asker{};
    std::vector<ProcessName> later_askers;  // not answered yet
    std::set<ProcessName> needed;           // at the origin: held senders that brought it back
    Nanoseconds passed_on = 0;
    int unanswered = 0;
    Standstill found = kNothingToAdd;
    bool over = false;
  };
  struct Letter {
    ProcessName to;
    Header header;
    Terms terms;
  };

  [[nodiscard]] Nanoseconds next_look() const noexcept;
  void look(const Waiter& waiter, Nanoseconds time);
  Standstill take_stock(const Waiter& waiter, Nanoseconds time);
  void advance(const Id& id, Survey& survey, const Standstill& here, Nanoseconds time);
  void write(ProcessName to, const Id& id, Stall what, bool flag, Nanoseconds lasted = 0);
  void sample(const Waiter& waiter);

  std::map<Id, Survey> surveys_;
  std::vector<Letter> letters_;  // sent after a look, since connecting may handle packets
  bool has_news_ = false;
  std::uint32_t serial_ = 0;
  Nanoseconds next_survey_ = 0;

  Needs needs_;  // since the last look
  int samples_ = 0;
  Nanoseconds last_look_ = 0;
  Nanoseconds latest_wait_ = 0;  // when it began
  Nanoseconds still_since_ = 0;
  std::uint64_t trace_ = 0;
};

bool surveys_live = false;

Nanoseconds Surveyor::attend(const Waiter& waiter, Nanoseconds time) {
  Budget& budget = engine().budget;
  if (budget.held_offers != 0 && budget.holding_since == 0) {
    budget.holding_since = time;
    next_survey_ = time + kShortestSurveyPeriod;
  }
  if (on_progress_thread() && threads_in_waits.empty()) return time + kSecond;
  if (waiter.testing || waiter.since > latest_wait_) sample(waiter);
  if (time >= next_look()) look(waiter, time);
  return next_look();
}

void Surveyor::sample(const Waiter& waiter) {
  if (on_progress_thread()) return;
  if (!waiter.testing) latest_wait_ = std::max(latest_wait_, waiter.since);
  if (samples_ == kMostSamples) return;
  ++samples_;
  needs_.add(waiter.explain);
}

Nanoseconds Surveyor::next_look() const noexcept {
  // A process that tests in turn for several things needs a while to show them all.
  if (has_news_) return last_look_ + (samples_ == 0 ? 0 : kShortestSurveyPeriod);
  return engine().budget.held_offers != 0 ? next_survey_ : last_look_ + kSurveyLife;
}

Standstill Surveyor::take_stock(const Waiter& waiter, Nanoseconds time) {
  // A thread that is not in MPI, like a program that tests, may yet do something else.
  const bool blocked = samples_ == 0 && !detail::locking;
  if (!detail::locking) needs_.add(waiter.explain);
  for (const WaitingThread& thread : threads_in_waits) {
    needs_.add(thread.waiter.explain);
    latest_wait_ = std::max(latest_wait_, thread.waiter.since);
  }
  needs_.add_tasks();
  std::uint64_t trace = trace_of_activity();
  if (samples_ == 0) {
    for (const auto& [name, held] : needs_.peers) trace = trace * 31 + name.rank;
  }
  if (std::exchange(trace_, trace) != trace || needs_.open) still_since_ = time;
  still_since_ = std::max(still_since_, latest_wait_);
  return {std::max<Nanoseconds>(time - still_since_, 0), blocked && !needs_.open};
}

void Surveyor::look(const Waiter& waiter, Nanoseconds time) {
  const Budget& budget = engine().budget;
  if (budget.held_offers != 0 && time >= next_survey_) {
    surveys_.erase({own_name(), ++serial_ - kSurveysKept});
    surveys_.try_emplace({own_name(), serial_});
    next_survey_ = time + std::max(pause_after(time - budget.holding_since), kShortestSurveyPeriod);
  }
  std::erase_if(surveys_, [&](const auto& each) {
    return each.second.passed_on != 0 && time - each.second.passed_on >= kSurveyLife;
  });
  surveys_live = !surveys_.empty();
  has_news_ = false;
  last_look_ = time;

  const Standstill here = take_stock(waiter, time);
  std::vector<std::pair<ProcessName, Standstill>> needed;
  for (auto& [id, survey] : surveys_) {
    advance(id, survey, here, time);
    for (const ProcessName name : survey.needed) {
      needed.emplace_back(name, survey.over ? survey.found : Standstill{});
    }
    if (survey.over) survey.needed.clear();
  }
  needs_ = {};
  samples_ = 0;
  for (const Letter& letter : std::exchange(letters_, {})) {
    if (const Ref<Vc> to = peer_if_known(letter.to)) send_or_drop(*to, letter.header, letter.terms);
  }
  for (const auto& [name, found] : needed) {
    if (const Ref<Vc> sender = peer_if_known(name)) relieve(*sender, found, time);
  }
}

void Surveyor::advance(const Id& id, Survey& survey, const Standstill& here, Nanoseconds time) {
  if (survey.passed_on == 0) {
    survey.passed_on = time;
    survey.found.meet(here);
    for (const auto& [name, held] : needs_.peers) {
      const Vc* const peer = peer_if_known(name);
      if (peer == nullptr || !is_within_call(*peer)) continue;
      write(name, id, kSurvey, held);
      ++survey.unanswered;
    }
  }
  for (const ProcessName asker : std::exchange(survey.later_askers, {})) {
    write(asker, id, kEcho, kNothingToAdd.certain, kNothingToAdd.lasted);
  }
  if (survey.over || survey.unanswered > 0) return;
  survey.over = true;
  // An echo comes behind its sender's messages, so any that was on its way has shown by now.
  survey.found.meet({here.lasted, here.certain && still_since_ <= survey.passed_on});
  if (id.origin == own_name()) return;
  write(survey.first_asker, id, kEcho, survey.found.certain, survey.found.lasted);
}

// The flag of a survey says that the receiver may hold a send, and that of an echo is `certain`.
void Surveyor::write(ProcessName to, const Id& id, Stall what, bool flag, Nanoseconds lasted) {
  letters_.push_back({to,
                      {kStall, id.serial, flag ? 1 : 0, what},
                      {.bytes = id.origin.job,
                       .address = static_cast<std::uint64_t>(lasted),
                       .request = static_cast<std::uint32_t>(id.origin.rank)}});
}

void Surveyor::handle(const Vc& sender, const Header& header, const Terms& terms) {
  const Id id{{terms.bytes, terms.request}, header.target};
  const bool flag = header.source != 0;
  const auto known = surveys_.find(id);
  if (known == surveys_.end()) {
    if (header.tag == kEcho || id.origin == own_name()) return;
    surveys_.erase({id.origin, id.serial - kSurveysKept});
    surveys_[id].first_asker = sender.name;
  } else if (Survey& survey = known->second; header.tag == kEcho) {
    survey.found.meet({std::bit_cast<Nanoseconds>(terms.address), flag});
    if (--survey.unanswered > 0) return;
  } else {
    survey.later_askers.push_back(sender.name);
    if (flag && id.origin == own_name()) survey.needed.insert(sender.name);
  }
  has_news_ = surveys_live = true;
}

}  // namespace

Nanoseconds look_for_deadlock(const Waiter& waiter, Nanoseconds time) noexcept {
  if (engine().budget.held_offers == 0 && !surveys_live) return kNever;
  try {
    return lasting<Surveyor>().attend(waiter, time);
  } catch (const std::exception&) {
    return time + kSecond;  // out of memory, which the next survey may find again
  }
}

void handle_survey(Vc& sender, const Header& header, const Terms& terms) noexcept {
  try {
    lasting<Surveyor>().handle(sender, header, terms);
  } catch (const std::bad_alloc&) {
    return;  // as if the packet were lost
  }
}

}  // namespace tern::ch3

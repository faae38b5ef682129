#include "mpid/ch3/progress/deadlock.hpp"

#include <set>

#include "mpid/ch3/progress/needs.hpp"
#include "mpid/ch3/progress/stall.hpp"
#include "mpid/ch3/protocol/held.hpp"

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

// The struct of kSurvey and kEcho.
struct SurveyPacket {
  ProcessName origin;
  Nanoseconds lasted;  // of an echo
  std::uint32_t serial;
  std::uint32_t flag;  // of a survey: the receiver may hold a send. Of an echo: `certain`.
};
static_assert(sizeof(SurveyPacket) == 32);

bool holds_messages(const Device& device) noexcept {
  bool any = false;
  device.for_each_vci([&](const Vci& vci) { any |= vci.account.held_messages != 0; });
  return any;
}

// It changes when this process sends a message, or takes one that it had kept.
std::uint64_t trace_of_activity(const Device& device) noexcept {
  std::uint64_t trace = 0;
  device.for_each_vci([&](const Vci& vci) {
    trace = trace * 31 + vci.rts_sent + vci.account.held_messages + vci.account.charge * 65599;
    for (const auto& [name, vc] : vci.vcs) trace = trace * 31 + vc->credits.left;
  });
  return trace;
}

class Surveyor final : public Surveys {
 public:
  static Surveyor& of(Device& device) {
    if (!device.surveys) device.surveys = std::make_unique<Surveyor>(device);
    return static_cast<Surveyor&>(*device.surveys);
  }
  explicit Surveyor(Device& device) noexcept : device_(device), needs_(device) {}

  Nanoseconds attend(const Waiter& waiter, Nanoseconds time);
  void handle(const Vc& sender, bool is_echo, const SurveyPacket& packet);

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
    Packet kind;
    SurveyPacket packet;
  };

  [[nodiscard]] Nanoseconds next_look() const noexcept;
  void look(const Waiter& waiter, Nanoseconds time);
  Standstill take_stock(const Waiter& waiter, Nanoseconds time);
  void advance(const Id& id, Survey& survey, const Standstill& here, Nanoseconds time);
  void write(ProcessName to, const Id& id, Packet kind, bool flag, Nanoseconds lasted = 0);
  void sample(const Waiter& waiter);

  [[nodiscard]] Ref<Vc> vc_to(ProcessName name) const;

  Device& device_;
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

// Null for a process of another job that has been forgotten.
Ref<Vc> Surveyor::vc_to(ProcessName name) const {
  Vci& first = *device_.vcis[0];
  if (name.job != device_.job.id) return first.known_vc(name);
  return &first.vc_of({&device_.jobs.own(), static_cast<int>(name.rank)});
}

Nanoseconds Surveyor::attend(const Waiter& waiter, Nanoseconds time) {
  if (!holds_messages(device_)) {
    device_.holding_since = 0;
  } else if (device_.holding_since == 0) {
    device_.holding_since = time;
    next_survey_ = time + kShortestSurveyPeriod;
  }
  if (device_.on_progress_thread() && waiting_threads(device_) == 0) return time + kSecond;
  if (waiter.testing || waiter.since > latest_wait_) sample(waiter);
  if (time >= next_look()) look(waiter, time);
  return next_look();
}

void Surveyor::sample(const Waiter& waiter) {
  if (device_.on_progress_thread()) return;
  if (!waiter.testing) latest_wait_ = std::max(latest_wait_, waiter.since);
  if (samples_ == kMostSamples) return;
  ++samples_;
  needs_.add(waiter.explain);
}

Nanoseconds Surveyor::next_look() const noexcept {
  // A process that tests in turn for several things needs a while to show them all.
  if (has_news_) return last_look_ + (samples_ == 0 ? 0 : kShortestSurveyPeriod);
  return holds_messages(device_) ? next_survey_ : last_look_ + kSurveyLife;
}

Standstill Surveyor::take_stock(const Waiter& waiter, Nanoseconds time) {
  // A thread that is not in MPI, like a program that tests, may yet do something else.
  const bool blocked = samples_ == 0 && !device_.threaded;
  if (!device_.locks.in_use) needs_.add(waiter.explain);
  for_each_waiter(device_, [&](const Waiter& each) {
    needs_.add(each.explain);
    latest_wait_ = std::max(latest_wait_, each.since);
  });
  needs_.add_tasks();
  std::uint64_t trace = trace_of_activity(device_);
  if (samples_ == 0) {
    for (const auto& [name, held] : needs_.processes) trace = trace * 31 + name.rank;
  }
  if (std::exchange(trace_, trace) != trace || needs_.open) still_since_ = time;
  still_since_ = std::max(still_since_, latest_wait_);
  return {std::max<Nanoseconds>(time - still_since_, 0), blocked && !needs_.open};
}

void Surveyor::look(const Waiter& waiter, Nanoseconds time) {
  if (holds_messages(device_) && time >= next_survey_) {
    surveys_.erase({device_.own_name(), ++serial_ - kSurveysKept});
    surveys_.try_emplace({device_.own_name(), serial_});
    next_survey_ =
        time + std::max(pause_after(time - device_.holding_since), kShortestSurveyPeriod);
  }
  std::erase_if(surveys_, [&](const auto& each) {
    return each.second.passed_on != 0 && time - each.second.passed_on >= kSurveyLife;
  });
  live = !surveys_.empty();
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
  needs_ = Needs(device_);
  samples_ = 0;
  for (const Letter& letter : std::exchange(letters_, {})) {
    if (const Ref<Vc> to = vc_to(letter.to)) {
      send_or_drop(*to, {letter.kind, 0, 0, 0}, bytes_of(letter.packet));
    }
  }
  if (!needed.empty()) device_.for_each_vci([](Vci& vci) { vci.account.report(); });
  for (const auto& each : needed) {
    device_.for_each_vci([&](const Vci& vci) {
      if (const Ref<Vc> sender = vci.known_vc(each.first)) relieve(*sender, each.second, time);
    });
  }
}

void Surveyor::advance(const Id& id, Survey& survey, const Standstill& here, Nanoseconds time) {
  if (survey.passed_on == 0) {
    survey.passed_on = time;
    survey.found.meet(here);
    for (const auto& [name, held] : needs_.processes) {
      const Ref<Vc> vc = vc_to(name);
      if (!vc || !is_within_call(*vc)) continue;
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
  if (id.origin == device_.own_name()) return;
  write(survey.first_asker, id, kEcho, survey.found.certain, survey.found.lasted);
}

void Surveyor::write(ProcessName to, const Id& id, Packet kind, bool flag, Nanoseconds lasted) {
  letters_.push_back({to, kind, {id.origin, lasted, id.serial, flag}});
}

void Surveyor::handle(const Vc& sender, bool is_echo, const SurveyPacket& packet) {
  const Id id{packet.origin, packet.serial};
  const bool flag = packet.flag != 0;
  const auto known = surveys_.find(id);
  if (known == surveys_.end()) {
    if (is_echo || id.origin == device_.own_name()) return;
    surveys_.erase({id.origin, id.serial - kSurveysKept});
    surveys_[id].first_asker = sender.name;
  } else if (Survey& survey = known->second; is_echo) {
    survey.found.meet({packet.lasted, flag});
    if (--survey.unanswered > 0) return;
  } else {
    survey.later_askers.push_back(sender.name);
    if (flag && id.origin == device_.own_name()) survey.needed.insert(sender.name);
  }
  has_news_ = live = true;
}

}  // namespace

Nanoseconds look_for_deadlock(Device& device, const Waiter& waiter, Nanoseconds time) noexcept {
  if (!holds_messages(device) && !(device.surveys && device.surveys->live)) {
    device.holding_since = 0;
    return kNever;
  }
  try {
    return Surveyor::of(device).attend(waiter, time);
  } catch (const std::exception&) {
    return time + kSecond;  // out of memory, which the next survey may find again
  }
}

bool handle_survey(Vc& sender, const Header& header, Bytes payload) noexcept {
  const std::optional<SurveyPacket> packet = body_in<SurveyPacket>(payload);
  if (!packet || sender.vci.number != 0) return false;
  try {
    Surveyor::of(sender.vci.device).handle(sender, header.kind == kEcho, *packet);
  } catch (const std::bad_alloc&) {
    return true;  // as if the packet were lost
  }
  return true;
}

}  // namespace tern::ch3

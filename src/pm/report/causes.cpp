#include "pm/report/causes.hpp"

#include <fmt/core.h>

#include <set>

#include "pm/report/cycles.hpp"
#include "util/parse.hpp"

namespace tern::pm {
namespace {

using pmi::Item;
using pmi::ThreadAccount;

constexpr std::size_t kMostOfKind = 8;
constexpr std::size_t kLongestCycle = 8;

// One collective operation, in which some ranks are stuck.
struct Collective {
  const Item* item = nullptr;
  std::map<std::string, Ranks> present;  // by call
  std::set<const RankPicture*> awaited;  // directly
  Ranks absent;
  std::size_t demand = 0;  // for those
};

// A rank can have finished these while others are still in them.
bool may_leave_early(const std::string& call) {
  const std::string name = lower_case(call);
  if (name.find("all") != std::string::npos && !name.starts_with("mpi_neighbor") &&
      !name.starts_with("mpi_wait") && !name.starts_with("mpi_test")) {
    return false;
  }
  constexpr std::array kParts{"bcast", "reduce",   "gather", "scatter",
                              "scan",  "neighbor", "wait",   "test"};
  return std::ranges::any_of(kParts, [&](auto part) { return name.find(part) != name.npos; });
}

bool is_behind(std::int64_t begun, std::int64_t wanted) {
  const std::int64_t gap = (wanted - begun) & (pmi::kPositions - 1);
  return gap != 0 && gap < pmi::kPositions / 2;
}

// Empty if it may yet communicate.
std::string_view how_it_ended(const RankPicture& rank) {
  if (rank.standing == Standing::exited) return "has exited";
  if (rank.standing == Standing::finalized) return "has finalized";
  return rank.is_in("MPI_Finalize") ? "is in MPI_Finalize" : "";
}

class Analysis {
 public:
  Analysis(const Picture& picture, const Wording& wording) : picture_(picture), wording_(wording) {}

  std::vector<std::string> run() {
    near_misses();
    ended_peers();
    collectives();
    cycles();
    return std::move(causes_);
  }

 private:
  template <class Visit>
  void for_each_stuck_need(const Visit& visit) const {
    for (const RankPicture& rank : picture_) {
      for (const ThreadAccount& thread : rank.threads) {
        if (!is_stuck(thread)) continue;
        for (const Item& need : thread.needs) visit(rank, thread, need);
      }
    }
  }
  static auto key_of(const Item& need) {
    return std::pair(need.position.series, need.position.begun);
  }

  void add_all(const std::vector<std::string>& found);
  void add_groups(std::string_view title, const Statements& statements);
  [[nodiscard]] Ranks members_of(const Item& item) const;
  void near_misses();
  void ended_peers();
  void collectives();
  void find_absent(Collective& collective) const;
  void cycles();
  std::size_t add_demand(const Ranks& ranks, bool any_will_do = false);
  std::size_t demand_of(const Item& need);
  [[nodiscard]] std::string describe_cycle(const Ranks& cycle) const;

  const Picture& picture_;
  const Wording& wording_;
  std::map<std::pair<pmi::Series, std::int64_t>, Collective> collectives_;
  WaitGraph graph_;
  std::map<std::vector<pmi::Run>, std::size_t> wildcards_;  // their demands, by who could send
  std::vector<std::string> causes_;
};

void Analysis::add_all(const std::vector<std::string>& found) {
  const std::size_t shown = std::min(found.size(), kMostOfKind);
  causes_.insert(causes_.end(), found.begin(), found.begin() + shown);
  if (shown < found.size())
    causes_.push_back(fmt::format("and {} more alike", found.size() - shown));
}

void Analysis::add_groups(std::string_view title, const Statements& statements) {
  std::vector<std::string> found;
  for (const Statements::Group& group : statements.groups()) {
    found.push_back(fmt::format("{} at {}: {}", title, name_ranks(group.ranks), group.text));
  }
  add_all(found);
}

Ranks Analysis::members_of(const Item& item) const {
  Ranks members;
  for (const pmi::Run& run : item.members) {
    for (std::int64_t at = 0; at < std::min<std::int64_t>(run.count, std::ssize(picture_)); ++at) {
      members.push_back(wording_.find({run.first.job, run.first.rank + at * run.stride}));
    }
  }
  return members;
}

void Analysis::near_misses() {
  Statements on_tag;
  Statements on_comm;
  for (const RankPicture& rank : picture_) {
    for (const ThreadAccount& thread : rank.threads) {
      if (!is_stuck(thread)) continue;
      for (const pmi::NearMiss& miss : thread.near_misses) {
        const bool tags_match = miss.wanted.tag == Item::kAny || miss.wanted.tag == miss.found.tag;
        (tags_match ? on_comm : on_tag).add(rank, [&](Detail detail) {
          return fmt::format("\nwants {}\nholds {}", wording_.item(rank, miss.wanted, detail),
                             wording_.item(rank, miss.found, detail));
        });
      }
    }
  }
  add_groups("a near miss on the tag", on_tag);
  add_groups("a near miss on the communicator", on_comm);
}

void Analysis::ended_peers() {
  Statements statements;
  for_each_stuck_need([&](const RankPicture& rank, const ThreadAccount&, const Item& need) {
    const RankPicture* const peer = wording_.find(need.peer);
    if (peer == nullptr || need.moving || need.kind == Item::Kind::collective) return;
    const std::string_view end = how_it_ended(*peer);
    if (end.empty() || peer == &rank) return;
    statements.add(rank, [&](Detail detail) {
      return fmt::format("\n{}\nthat rank {}{}", wording_.item(rank, need, detail), end,
                         need.kind == Item::Kind::send ? ", and never received it" : "");
    });
  });
  add_groups("a wait for a rank that has finished", statements);
}

void Analysis::find_absent(Collective& collective) const {
  const pmi::Position& wanted = collective.item->position;
  const std::string& call = collective.present.begin()->first;
  std::set<const RankPicture*> present;
  for (const auto& [name, ranks] : collective.present) present.insert(ranks.begin(), ranks.end());
  for (const RankPicture* member : members_of(*collective.item)) {
    if (member == nullptr || present.contains(member)) continue;
    const auto& positions = member->first.positions;
    const auto known = std::ranges::find(positions, wanted.series, &pmi::Position::series);
    const bool absent = known != positions.end() && wanted.begun >= 0
                            ? is_behind(known->begun, wanted.begun)
                            : !member->is_in(call) &&
                                  (collective.awaited.contains(member) || !may_leave_early(call));
    if (absent) collective.absent.push_back(member);
  }
}

void Analysis::collectives() {
  for_each_stuck_need([&](const RankPicture& rank, const ThreadAccount& thread, const Item& need) {
    if (need.kind != Item::Kind::collective) return;
    Collective& collective = collectives_[key_of(need)];
    if (collective.item == nullptr) collective.item = &need;
    const bool blocking = need.position.series.nonblocking == 0;
    collective.present[blocking ? thread.call : "MPI_Wait"].push_back(&rank);
    collective.awaited.insert(wording_.find(need.peer));
  });

  std::vector<std::string> found;
  for (auto& [key, collective] : collectives_) {
    find_absent(collective);
    collective.demand = add_demand(collective.absent);
    const std::string& comm = collective.item->comm;
    const std::string& call = collective.present.begin()->first;
    if (collective.present.size() > 1) {
      std::string text = fmt::format("different collectives have met on {}:", comm);
      for (const auto& [name, ranks] : collective.present) {
        text += fmt::format("\n{} {} in {}", name_ranks(ranks), agree(ranks, "is", "are"), name);
      }
      found.push_back(std::move(text));
    }
    const bool blocking = key.first.nonblocking == 0;
    Ranks absent;
    Ranks silent;  // they may have started it, and then left MPI
    for (const RankPicture* rank : collective.absent) {
      // One that is held up earlier in the same call has reached it, as the user sees it.
      if (call == "MPI_Finalize" && rank->is_in(call)) continue;
      (blocking || rank->first.question != 0 ? absent : silent).push_back(rank);
    }
    const Ranks& waiting = collective.present.begin()->second;
    const std::string where =
        fmt::format("the {} on {}, in which {} {}", blocking ? call : "nonblocking collective",
                    comm, name_ranks(waiting), agree(waiting, "waits", "wait"));
    if (!absent.empty()) found.push_back(name_ranks(absent) + " never reached " + where);
    if (!silent.empty()) found.push_back(name_ranks(silent) + " never reached, or left, " + where);
  }
  add_all(found);
}

std::size_t Analysis::add_demand(const Ranks& ranks, bool any_will_do) {
  graph_.demands.push_back({{ranks.begin(), ranks.end()}, any_will_do});
  return graph_.demands.size() - 1;
}

std::size_t Analysis::demand_of(const Item& need) {
  if (need.moving) return add_demand({});
  if (need.kind == Item::Kind::collective) return collectives_.at(key_of(need)).demand;
  if (need.rank != Item::kAny) return add_demand({wording_.find(need.peer)});
  const auto [entry, is_new] = wildcards_.try_emplace(need.members);
  if (is_new) entry->second = add_demand(members_of(need), true);
  return entry->second;
}

std::string Analysis::describe_cycle(const Ranks& cycle) const {
  std::string text = "a cycle of waits: ";
  for (std::size_t at = 0; at < cycle.size(); ++at) {
    if (cycle.size() <= kLongestCycle || at < 3 || at + 1 == cycle.size()) {
      text += name_ranks({cycle[at]}) + " -> ";
    } else if (at == 3) {
      text += "... -> ";
    }
  }
  text += name_ranks({cycle[0]});
  if (cycle.size() > kLongestCycle) text += fmt::format(" ({})", name_ranks(cycle));
  const auto polls = [](const RankPicture* rank) {
    return rank->threads[0].state == ThreadAccount::State::testing;
  };
  if (std::ranges::any_of(cycle, polls))
    return text + "\nunless a rank that polls goes on to end it";
  const auto threaded = [](const RankPicture* rank) { return rank->first.threaded; };
  return std::ranges::any_of(cycle, threaded) ? text + "\nunless a thread outside MPI ends it"
                                              : text;
}

void Analysis::cycles() {
  for (const RankPicture& rank : picture_) {
    if (rank.standing == Standing::finalized || rank.standing == Standing::exited) continue;
    for (const ThreadAccount& thread : rank.threads) {
      Wait& wait = graph_.waits[&rank].emplace_back();
      if (!is_stuck(thread) || (thread.any_will_do && thread.more_needs != 0)) continue;
      wait.any_will_do = thread.any_will_do;
      for (const Item& need : thread.needs) wait.demands.push_back(demand_of(need));
    }
  }
  std::vector<std::string> found;
  for (const Ranks& cycle : find_cycles(std::move(graph_))) found.push_back(describe_cycle(cycle));
  add_all(found);
}

}  // namespace

std::vector<std::string> find_causes(const Picture& picture, const Wording& wording) {
  return Analysis(picture, wording).run();
}

}  // namespace tern::pm

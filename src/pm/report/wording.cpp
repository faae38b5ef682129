#include "pm/report/wording.hpp"

#include <fmt/core.h>

namespace tern::pm {
namespace {

using pmi::Item;

// Statements of one shape are shown as they are if they make this few groups.
constexpr std::size_t kFewGroups = 4;
constexpr std::size_t kMostGroupsOfShape = 16;
constexpr std::size_t kMostGroups = 64;

// `ranks` are distinct, in order, and of one job.
std::string name_in_job(const Ranks& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    const auto step = [&](std::size_t at) { return ranks[at + 1]->rank - ranks[at]->rank; };
    while (last + 1 < ranks.size() && step(last) == step(first)) ++last;
    if (last > first && step(first) > 1 && last - first < 4) last = first;
    text += fmt::format("{}{}", first == 0 ? "" : ",", ranks[first]->rank);
    if (last > first) text += fmt::format("-{}", ranks[last]->rank);
    if (last > first && step(first) > 1) text += fmt::format(" by {}", step(first));
  }
  return ranks[0]->job == 0 ? text : fmt::format("{} of job {}", text, ranks[0]->job);
}

std::string subject_of(const Item& item, Detail detail) {
  const auto amount = [&](std::string_view one, std::string_view noun) {
    if (detail >= Detail::untagged) return fmt::format("{}s", noun);
    std::string text =
        item.count == 1 ? fmt::format("{} {}", one, noun) : counted(item.count, noun);
    if (item.bytes < 0) return text;
    return fmt::format("{} of {}{}", text, counted(item.bytes, "byte"),
                       item.count == 1 ? "" : " in all");
  };
  switch (item.kind) {
    case Item::Kind::receive:
      return amount("a", "receive");
    case Item::Kind::send:
      return amount("a", "send");
    case Item::Kind::unexpected:
      return amount("an", "unexpected message");
    case Item::Kind::collective:
      return item.position.series.nonblocking != 0 ? "a nonblocking collective" : "a collective";
    case Item::Kind::other:
      break;
  }
  return item.what;
}

}  // namespace

std::string name_ranks(Ranks ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string text;
  for (auto first = ranks.begin(); first != ranks.end();) {
    const auto last =
        std::find_if(first, ranks.end(), [&](auto* rank) { return rank->job != (*first)->job; });
    text += (text.empty() ? "" : " and ") + name_in_job({first, last});
    first = last;
  }
  return text;
}

std::string_view agree(const Ranks& ranks, std::string_view one, std::string_view several) {
  return std::ranges::count(ranks, ranks.front()) == std::ssize(ranks) ? one : several;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Wording::Wording(const Picture& picture) {
  for (const RankPicture& rank : picture) by_id_[rank.id()] = &rank;
}

const RankPicture* Wording::find(pmi::ProcessId process) const {
  const auto found = by_id_.find(process);
  return found == by_id_.end() ? nullptr : found->second;
}

std::string Wording::peer(const RankPicture& owner, const Item& item, Detail detail) const {
  if (item.rank == Item::kAny) return "any rank";
  if (detail == Detail::vague) return "various ranks";
  if (detail == Detail::relative) return fmt::format("own rank{:+}", item.distance);
  std::string in_comm = fmt::format("rank {}", item.rank);
  if (item.peer == pmi::ProcessId{owner.job_id, item.rank}) return in_comm;
  const RankPicture* const known = find(item.peer);
  if (known == nullptr) return in_comm + " (in another job)";
  if (known->job == owner.job) return fmt::format("{} (world rank {})", in_comm, known->rank);
  return fmt::format("{} (rank {} of job {})", in_comm, known->rank, known->job);
}

std::string Wording::item(const RankPicture& owner, const Item& item, Detail detail) const {
  std::string text = subject_of(item, detail);
  if (item.rank != Item::kNone && item.kind != Item::Kind::collective) {
    text += (item.kind == Item::Kind::send ? " to " : " from ") + peer(owner, item, detail);
  }
  if (item.tag == Item::kAny) {
    text += ", any tag,";
  } else if (item.tag != Item::kNone) {
    text += detail >= Detail::untagged ? ", tags not shown," : fmt::format(", tag {},", item.tag);
  }
  if (!item.comm.empty()) text += " on " + item.comm;
  if (item.kind != Item::Kind::other && !item.what.empty()) text += " (" + item.what + ")";
  return item.moving ? text + " (matched, and under way)" : text;
}

void Statements::add(const RankPicture& rank, const std::function<std::string(Detail)>& say,
                     const pmi::ThreadAccount* thread) {
  statements_.push_back(
      {&rank,
       thread,
       {say(Detail::exact), say(Detail::relative), say(Detail::untagged), say(Detail::vague)}});
}

std::vector<Statements::Some> Statements::alike(const Some& statements, Detail detail) {
  std::map<std::string_view, std::size_t> places;
  std::vector<Some> sets;
  for (const Statement* statement : statements) {
    const auto [place, is_new] =
        places.emplace(statement->texts[static_cast<int>(detail)], sets.size());
    if (is_new) sets.emplace_back();
    sets[place->second].push_back(statement);
  }
  return sets;
}

Statements::Group Statements::merge(const Some& statements, Detail detail) {
  Group group{statements[0]->texts[static_cast<int>(detail)], {}, {}};
  for (const Statement* statement : statements) {
    group.ranks.push_back(statement->rank);
    if (statement->thread != nullptr) group.threads.push_back(statement->thread);
  }
  return group;
}

// Those that differ from the rest matter most, so a set of one is always exact.
void Statements::group_shape(const Some& shape, std::vector<Group>& groups) {
  std::vector<Some> sets = alike(shape, Detail::exact);
  Detail detail = Detail::exact;
  if (std::vector<Some> nearby = alike(shape, Detail::relative);
      sets.size() > kFewGroups && nearby.size() <= sets.size() / 2) {
    sets = std::move(nearby);
    detail = Detail::relative;
  }
  const std::size_t shown = sets.size() > kMostGroupsOfShape ? kMostGroupsOfShape / 2 : sets.size();
  Some rest;
  for (std::size_t at = 0; at < sets.size(); ++at) {
    if (at < shown) {
      groups.push_back(merge(sets[at], sets[at].size() == 1 ? Detail::exact : detail));
    } else {
      rest.insert(rest.end(), sets[at].begin(), sets[at].end());
    }
  }
  if (rest.empty()) return;
  const bool same_peers = alike(rest, Detail::untagged).size() == 1;
  groups.push_back(merge(rest, same_peers ? Detail::untagged : Detail::vague));
}

std::vector<Statements::Group> Statements::groups() const {
  Some all;
  for (const Statement& statement : statements_) all.push_back(&statement);
  std::vector<Group> groups;
  for (const Some& shape : alike(all, Detail::vague)) group_shape(shape, groups);
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.ranks.front(); });
  if (groups.size() <= kMostGroups) return groups;
  Group rest{"others, too varied to list", {}, {}};
  for (; groups.size() >= kMostGroups; groups.pop_back()) {
    rest.ranks.insert(rest.ranks.end(), groups.back().ranks.begin(), groups.back().ranks.end());
  }
  groups.push_back(std::move(rest));
  return groups;
}

}  // namespace tern::pm

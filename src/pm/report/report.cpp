// The three parts of a report: what the ranks are doing, what is in their queues, and the causes.

#include <fmt/core.h>

#include <set>
#include <utility>

#include "pm/report/causes.hpp"
#include "util/controls.hpp"
#include "util/parse.hpp"

namespace tern::pm {
namespace {

using pmi::Item;
using pmi::ThreadAccount;
using Group = Statements::Group;

constexpr std::size_t kMostExamples = 3;
constexpr std::size_t kMostNeedsShown = 6;

std::string describe_standing(const RankPicture& rank) {
  switch (rank.standing) {
    case Standing::unknown:
      break;
    case Standing::unjoined:
      return "outside MPI, before MPI_Init";
    case Standing::foreign:
      return "cannot be asked, since its MPI library is not Tern";
    case Standing::finalized:
      return "outside MPI, after MPI_Finalize";
    case Standing::exited:
      return "exited";
    case Standing::computing:
      return "computing outside MPI";
    case Standing::sleeping:
      return "outside MPI, computing or in a system call";
    case Standing::stopped:
      return "stopped by a signal or a debugger";
    case Standing::spawning:
      return "blocked in MPI_Comm_spawn, until all its children have called MPI_Init";
    case Standing::fetching:
      return fmt::format("blocked in MPI, until rank {} has called MPI_Init", rank.awaited);
  }
  return "unknown, since its host has not answered";
}

// Each on a line of its own. Collectives that differ only in the peer read alike.
std::string list_items(const Wording& wording, const RankPicture& rank,
                       const std::vector<Item>& items, std::int64_t more, std::size_t most,
                       Detail detail) {
  std::string text;
  std::set<std::string> seen;
  for (const Item& item : items) {
    const std::string line = wording.item(rank, item, detail);
    if (seen.contains(line)) continue;
    if (seen.size() < most) {
      seen.insert(line);
      text += "\n" + line;
    } else {
      more += item.count;
    }
  }
  if (more == 0) return text;
  return text + (detail >= Detail::untagged ? "\nand more" : fmt::format("\nand {} more", more));
}

std::string describe_thread(const Wording& wording, const RankPicture& rank,
                            const ThreadAccount& thread, Detail detail) {
  const bool testing = thread.state == ThreadAccount::State::testing;
  if (!testing && !is_stuck(thread)) return "running, and last seen in " + thread.call;
  std::string head = (testing ? "polling in " : "blocked in ") + thread.call;
  const std::string needs =
      list_items(wording, rank, thread.needs, thread.more_needs, kMostNeedsShown, detail);
  if (needs.empty()) return head;
  if (needs.rfind('\n') != 0) return head + (thread.any_will_do ? ", for any of" : ", for") + needs;
  const Item& need = thread.needs[0];
  if (need.kind == Item::Kind::collective && need.position.series.nonblocking == 0) {
    return head + " on " + need.comm;
  }
  return head + ", for " + needs.substr(1);
}

std::string examples(const std::set<std::string>& names) {
  std::string text;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == kMostExamples)
      return text + fmt::format(" and {} more", names.size() - count + 1);
    text += (text.empty() ? "" : ", ") + name;
  }
  return text;
}

// "[since 12.5 s; called at ./solver+0x1a2b; process 4711 on node3]"
std::string circumstances(const Group& group) {
  std::set<std::string> sites;
  std::set<std::string> hosts;
  Nanoseconds least = kNever;
  for (const ThreadAccount* thread : group.threads) {
    if (!thread->site.empty()) sites.insert(thread->site);
    if (thread->state == ThreadAccount::State::waiting && is_stuck(*thread)) {
      least = std::min(least, thread->waited);
    }
  }
  for (const RankPicture* rank : group.ranks) hosts.insert(pmi::printable(rank->host));
  const std::set<const RankPicture*> ranks(group.ranks.begin(), group.ranks.end());

  std::string text = "\n[";
  if (ranks.size() < group.ranks.size()) text += counted(group.ranks.size(), "thread") + "; ";
  if (least != kNever) text += fmt::format("for {:.1f} s; ", static_cast<double>(least) / kSecond);
  if (!sites.empty()) text += fmt::format("called at {}; ", examples(sites));
  if (ranks.size() == 1 && group.ranks[0]->process > 0) {
    text += fmt::format("process {} ", group.ranks[0]->process);
  }
  return text + fmt::format("on {}]", examples(hosts));
}

void add_entry(std::string& report, std::string_view entry) {
  const char* indent = "\n  ";
  for (const std::string_view line : split(entry, '\n')) {
    if (report.back() == ' ') report.pop_back();
    report.append(std::exchange(indent, "\n      ")).append(without_controls(line));
  }
}

}  // namespace

std::string write_report(const Picture& picture, std::string_view occasion) {
  const Wording wording(picture);
  Statements doings;
  Statements queues;
  for (const RankPicture& rank : picture) {
    for (const ThreadAccount& thread : rank.threads) {
      doings.add(
          rank, [&](Detail detail) { return describe_thread(wording, rank, thread, detail); },
          &thread);
    }
    if (rank.threads.empty()) doings.add(rank, [&](Detail) { return describe_standing(rank); });
    if (rank.first.queued.empty()) continue;
    queues.add(rank, [&](Detail detail) {
      return list_items(wording, rank, rank.first.queued, rank.first.more_queued, SIZE_MAX, detail);
    });
  }

  std::string report = fmt::format("what the ranks were doing {}:", occasion);
  for (const Group& group : doings.groups()) {
    add_entry(report, name_ranks(group.ranks) + ": " + group.text + circumstances(group));
  }
  const std::vector<Group> holders = queues.groups();
  if (!holders.empty()) report += "\nmpiexec: what else was in their queues:";
  for (const Group& group : holders) add_entry(report, name_ranks(group.ranks) + ": " + group.text);
  const std::vector<std::string> causes = find_causes(picture, wording);
  if (!causes.empty()) report += "\nmpiexec: likely causes:";
  for (const std::string& cause : causes) add_entry(report, cause);
  return report;
}

}  // namespace tern::pm

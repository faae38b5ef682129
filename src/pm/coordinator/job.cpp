#include "pm/coordinator/job.hpp"

#include "pm/coordinator/input.hpp"
#include "pmi/process_mapping.hpp"
#include "pmi/ticket.hpp"
#include "util/error.hpp"

namespace tern::pm {

void Job::launch(const Message& common, int input_rank) {
  std::map<Site*, int> host_numbers;
  std::vector<int> host_of;
  std::vector<Message> orders;  // by host
  for (int rank = 0; rank < size(); ++rank) {
    const auto [entry, is_new] = host_numbers.emplace(ranks[rank].site.get(), orders.size());
    if (is_new) orders.push_back(common);
    host_of.push_back(entry->second);
    orders[entry->second].add("place", fmt::format("{},{}", rank, ranks[rank].app));
  }
  const std::string& mapping = values["PMI_process_mapping"] = pmi::write_process_mapping(host_of);

  const auto identity = make_random<pmi::Identity>();
  id = identity.id;
  Message welcome("tern_welcome");
  welcome.add("identity", identity.write()).add("parent", parent_port);
  welcome.add("size", size()).add("universe", universe_size).add("mapping", mapping);
  std::vector<std::string> programs;
  for (const App& app : apps) programs.push_back(app.write());
  for (const auto& [site, host] : host_numbers) {
    Message order = std::move(orders[host]);
    order.add("job", number).add("size", size()).add("spawned", number > 0);
    order.add("input_rank", input_rank).add("share_input", shares_input(*site));
    order.add("login", site->logs_in()).add("welcome", welcome.line());
    site->send(order.add_each("app", programs));
  }
  running = size();
}

void Job::reply(int rank, const Message& answer) const {
  if (ranks[rank].exited) return;
  ranks[rank].site->send(
      Message("reply").add("job", number).add("rank", rank).add("line", answer.line()));
}

std::string Job::describe(int rank) const {
  const RankState& state = ranks[rank];
  const std::string spawned =
      number == 0 ? "" : fmt::format(" of spawned job {} ({})", number, apps[state.app].program);
  return fmt::format("rank {}{} on {}", rank, spawned, state.site->name());
}

}  // namespace tern::pm

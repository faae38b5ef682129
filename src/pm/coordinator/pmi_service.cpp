#include "pm/coordinator/pmi_service.hpp"

#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::pm {
namespace {

constexpr int kLongestValue = 1024;

Message result(std::string_view command, bool success) {
  Message answer(command);
  answer.add("rc", success ? 0 : -1).add("msg", success ? "success" : "failed");
  return answer;
}

// With no value if there will never be one.
void answer_fetcher(const Job& job, const std::pair<int, std::string>& key, Job::Fetcher fetcher) {
  Message answer(fetcher.late ? "tern_late_value" : "tern_value");
  if (fetcher.late) answer.add("owner", key.first).add("key", key.second);
  const auto found = job.published.find(key);
  job.reply(fetcher.rank,
            found != job.published.end() ? answer.add_raw("value", found->second) : answer);
}

void put(Job& job, int rank, const Message& request) {
  const std::pair key(rank, request.text("key"));
  job.published[key] = request.raw("value");
  const auto [first, last] = job.fetchers.equal_range(key);
  for (auto fetcher = first; fetcher != last; ++fetcher) {
    answer_fetcher(job, key, fetcher->second);
  }
  job.fetchers.erase(first, last);
}

void get(Job& job, int rank, const Message& request) {
  const std::pair key(request.number("owner"), request.text("key"));
  const Job::Fetcher fetcher{rank, request.find("late").has_value()};
  if (job.published.contains(key) || key.first < 0 || key.first >= job.size() ||
      job.ranks[key.first].exited) {
    answer_fetcher(job, key, fetcher);
  } else {
    job.fetchers.emplace(key, fetcher);
  }
}

std::optional<Message> standard_answer(Job& job, int rank, const Message& request) {
  const std::string_view command = request.command();
  if (command == "init") {
    return result("response_to_init", request.number("pmi_version") == 1)
        .add("pmi_version", 1)
        .add("pmi_subversion", 1);
  }
  if (command == "get_maxes") {
    return result("maxes", true)
        .add("kvsname_max", 256)
        .add("keylen_max", 64)
        .add("vallen_max", kLongestValue);
  }
  if (command == "get_appnum") return result("appnum", true).add("appnum", job.ranks[rank].app);
  if (command == "get_universe_size")
    return result("universe_size", true).add("size", job.universe_size);
  if (command == "get_my_kvsname") {
    static const auto launcher = make_random<std::uint32_t>();
    return result("my_kvsname", true)
        .add("kvsname", fmt::format("kvs_{}_{}", launcher, job.number));
  }
  if (command == "put") {
    job.values[std::string(request.raw("key"))] = request.raw("value");
    return result("put_result", true);
  }
  if (command == "get") {
    const auto found = job.values.find(request.raw("key"));
    const bool known = found != job.values.end() && found->second.size() < kLongestValue;
    return result("get_result", known).add_raw("value", known ? found->second : "unknown");
  }
  if (command == "finalize") return result("finalize_ack", true);
  return std::nullopt;
}

}  // namespace

void PmiService::serve(Job& job, int rank, const Message& request) {
  const std::string_view command = request.command();
  if (command == "tern_put") {
    put(job, rank, request);
  } else if (command == "tern_get") {
    get(job, rank, request);
  } else if (command == "barrier_in") {
    if (++job.in_barrier < job.size()) return;
    job.in_barrier = 0;
    for (int each = 0; each < job.size(); ++each) job.reply(each, Message("barrier_out"));
  } else if (const std::optional<Message> answer = standard_answer(job, rank, request)) {
    job.reply(rank, *answer);
  } else if (!serve_names(job, rank, request)) {
    fail(MPI_ERR_OTHER, "the command {} is unknown", shown(command));
  }
}

bool PmiService::serve_names(const Job& job, int rank, const Message& request) {
  const std::string_view command = request.command();
  if (!command.ends_with("_name")) return false;
  const std::string service(request.raw("service"));
  if (command == "publish_name") {
    job.reply(rank, result("publish_result", ports_.emplace(service, request.raw("port")).second));
  } else if (command == "unpublish_name") {
    job.reply(rank, result("unpublish_result", ports_.erase(service) != 0));
  } else if (command == "lookup_name") {
    const auto found = ports_.find(service);
    Message answer = result("lookup_result", found != ports_.end());
    job.reply(rank, found != ports_.end() ? answer.add_raw("port", found->second) : answer);
  } else {
    return false;
  }
  return true;
}

void PmiService::release_fetchers(Job& job, int exited_rank) {
  const auto first = job.fetchers.lower_bound({exited_rank, ""});
  const auto last = job.fetchers.lower_bound({exited_rank + 1, ""});
  for (auto fetcher = first; fetcher != last; ++fetcher) {
    answer_fetcher(job, fetcher->first, fetcher->second);
  }
  job.fetchers.erase(first, last);
}

}  // namespace tern::pm

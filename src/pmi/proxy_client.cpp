#include "pmi/proxy_client.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "pmi/own_process.hpp"
#include "pmi/process_mapping.hpp"
#include "util/error.hpp"

namespace tern::pmi {
namespace {

// Each process that joins gets a connection of its own, whose closing tells the proxy of its end
// even if a wrapper lives on. The inherited socket crosses a change of user or network namespace;
// the name serves when a wrapper has closed that socket.
Descriptor call_proxy(const Ticket& ticket) {
  struct stat facts {};
  if (fstat(ticket.descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode) &&
      facts.st_ino == ticket.inode) {
    const Connection inherited{Descriptor(ticket.descriptor)};
    auto [ours, theirs] = make_socket_pair();
    if (inherited.try_send(Message("tern_call"), std::array{theirs.get()})) return std::move(ours);
  }
  Descriptor named = connect_own_user(ticket.proxy);
  if (!named) {
    fail(MPI_ERR_OTHER,
         "this process was started as rank {} by an mpiexec that it cannot reach: that job has "
         "ended, or a wrapper closed PMI_FD and changed user or network namespace. To run it "
         "alone, unset {} and the PMI_ variables",
         ticket.rank, kTicketVariable);
  }
  return named;
}

void check_spawn_result(const Message& reply) {
  if (reply.number("rc") != 0) fail(MPI_ERR_SPAWN, "{}", reply.text("msg"));
}

class ProxyClient final : public Client {
 public:
  ProxyClient(Connection proxy, int rank, const Message& welcome) : proxy_(std::move(proxy)) {
    std::vector<Descriptor> descriptors = proxy_.take_descriptors(2);
    memory_ = std::move(descriptors[0]);
    lifeline_ = std::move(descriptors[1]);
    round_ = welcome.number("round");

    const Identity identity = Identity::read(welcome.raw("identity"));
    facts_.id = identity.id + round_;
    facts_.secret = identity.secret;
    facts_.rank = rank;
    facts_.size = welcome.number("size");
    facts_.appnum = welcome.number("appnum");
    facts_.universe_size = welcome.number("universe");
    facts_.host_of = read_process_mapping(welcome.raw("mapping"), facts_.size);
    facts_.host_count = *std::max_element(facts_.host_of.begin(), facts_.host_of.end()) + 1;
    facts_.parent_port = welcome.text("parent");
    facts_.ptracer = welcome.number("proxy");
  }

  [[nodiscard]] const JobFacts& job() const override { return facts_; }

  void publish(std::string_view key, std::string_view value) override {
    const std::lock_guard lock(mutex_);
    proxy_.send(Message("tern_put").add("key", scoped(key)).add("value", value));
  }

  void exchange() override {}

  std::string fetch(int rank, std::string_view key) override {
    const std::lock_guard lock(mutex_);
    return value_in(proxy_.ask(request_for(rank, key)), rank, key);
  }

  std::optional<std::string> try_fetch(int rank, std::string_view key) override {
    const std::lock_guard lock(mutex_);
    const auto [lookup, is_new] = lookups_.try_emplace({rank, scoped(key)});
    if (!is_new && !lookup->second) return std::nullopt;
    if (!is_new) return value_in(*lookups_.extract(lookup).mapped(), rank, key);
    proxy_.send(request_for(rank, key).add("late", 1));
    return std::nullopt;
  }

  std::vector<int> take_answered() override {
    std::vector<int> ranks;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return ranks;
    for (const Message& answer : proxy_.late_values) {
      // It may be for an earlier program of this rank's script.
      const auto lookup = lookups_.find({answer.number("owner"), answer.text("key")});
      if (lookup == lookups_.end()) continue;
      ranks.push_back(lookup->first.first);
      lookup->second = answer;
    }
    proxy_.late_values.clear();  // only now, so that running out of memory loses none
    return ranks;
  }

  // Each rank of a binary tree speaks for those below it, so none reads more than three votes.
  bool exchange_and_vote(std::uint64_t vote, bool may_wait) override {
    const std::string own = std::to_string(vote);
    bool agreed = vote != 0;
    for (const int child : {2 * facts_.rank + 1, 2 * facts_.rank + 2}) {
      if (agreed && may_wait && child < facts_.size) agreed = fetch(child, "vote") == own;
    }
    publish("vote", agreed ? own : "0");
    return agreed && (!may_wait || fetch(0, "vote") == own);
  }

  void offer_statistics(bool offers) override { publish("statistics", offers ? "1" : "0"); }

  bool offers_statistics(int rank) override {
    try {
      return fetch(rank, "statistics") == "1";
    } catch (const Error&) {
      return false;
    }
  }

  void deposit_ledger(int file) override {
    if (file < 0) return;
    const std::lock_guard lock(mutex_);
    proxy_.send(Message("tern_ledger").add("id", std::to_string(facts_.id)), std::array{file});
  }

  void note_report_made() override {
    const std::lock_guard lock(mutex_);
    proxy_.try_send(Message("tern_reported").add("id", std::to_string(facts_.id)));
  }

  // Said directly, since a wrapper may not pass the process's status on.
  void spoil_exit_status() noexcept override try {
    const std::lock_guard lock(mutex_);
    proxy_.send(Message("tern_spoiled"));
  } catch (const std::exception&) {
    Client::spoil_exit_status();
  }

  Descriptor host_memory() override { return std::move(memory_); }

  void spawn(const std::vector<SpawnCommand>& commands, std::string_view parent_port) override {
    const std::lock_guard lock(mutex_);
    request_spawn(proxy_, facts_.id, commands, parent_port);
  }

  void check_spawn(std::string_view parent_port, bool wait) override {
    const std::lock_guard lock(mutex_);
    ask_after_spawn(proxy_, parent_port, wait);
  }

  void note_parent_met() override {
    const std::lock_guard lock(mutex_);
    proxy_.send(Message("tern_met"));
  }

  void set_connected(std::uint64_t job, bool connected) noexcept override {
    const std::lock_guard lock(mutex_);
    tell_connected(proxy_, job, connected);
  }

  bool publish_name(std::string_view service, std::string_view port) override {
    const std::lock_guard lock(mutex_);
    const Message request = Message("publish_name").add("service", service).add("port", port);
    return proxy_.ask(request).number("rc") == 0;
  }

  void unpublish_name(std::string_view service) override {
    const std::lock_guard lock(mutex_);
    proxy_.ask(Message("unpublish_name").add("service", service));
  }

  std::optional<std::string> lookup_name(std::string_view service) override {
    const std::lock_guard lock(mutex_);
    const Message reply = proxy_.ask(Message("lookup_name").add("service", service));
    return reply.find("port") ? std::optional(reply.text("port")) : std::nullopt;
  }

  [[nodiscard]] int lifeline() const override { return lifeline_.get(); }

  [[nodiscard]] int questions() const noexcept override { return hung_up_ ? -1 : proxy_.socket(); }

  // These three give up while another thread waits for the proxy, as a spawn may for long.
  bool listen() noexcept override {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    try {
      return lock && !hung_up_ && proxy_.listen();
    } catch (const std::exception&) {
      hung_up_ = true;
      return false;
    }
  }

  int take_question() noexcept override {
    listen();
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock ? proxy_.take_question() : 0;
  }

  void answer(const Message& answer) override {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) proxy_.send(answer);
  }

  void set_finalized(bool finalized) override {
    const std::lock_guard lock(mutex_);
    tell_finalized(proxy_, finalized);
  }

  // Takes no lock, which a waiting thread may hold. The process stays until it is killed, so that
  // no peer fails for want of it and is blamed in its place.
  [[noreturn]] void abort(int status, std::string_view reason) override {
    flush_last_words();
    const Message request = Message("abort").add("exitcode", status).add("reason", reason);
    if (!proxy_.try_send(request)) warn("rank {}: {}", facts_.rank, reason);
    pollfd closed{proxy_.socket(), POLLRDHUP, 0};
    TEMP_FAILURE_RETRY(poll(&closed, 1, -1));
    _exit(exit_status_for_abort(status));
  }

 private:
  // A script may run several MPI programs in turn as one rank. Each round is a job of its own.
  [[nodiscard]] std::string scoped(std::string_view key) const {
    return fmt::format("{}.{}", round_, key);
  }

  [[nodiscard]] Message request_for(int rank, std::string_view key) const {
    return Message("tern_get").add("owner", rank).add("key", scoped(key));
  }

  static std::string value_in(const Message& answer, int rank, std::string_view key) {
    if (!answer.find("value"))
      fail(MPI_ERR_OTHER, "rank {} ended without giving its {}", rank, key);
    return answer.text("value");
  }

  std::mutex mutex_;
  Connection proxy_;
  // By rank and key, those of try_fetch, and their answers once they have come.
  std::map<std::pair<int, std::string>, std::optional<Message>> lookups_;
  Descriptor memory_;
  Descriptor lifeline_;
  int round_ = 0;
  bool hung_up_ = false;  // guarded by the library lock
  JobFacts facts_;
};

}  // namespace

std::unique_ptr<Client> join_proxy(const Ticket& ticket) {
  Connection proxy(call_proxy(ticket));
  const Message reply =
      proxy.ask(Message("tern_join").add("job", ticket.job).add("rank", ticket.rank));
  if (reply.command() == "tern_alone") return nullptr;
  if (reply.command() == "tern_refusal") fail(MPI_ERR_OTHER, "{}", reply.text("cause"));
  return std::make_unique<ProxyClient>(std::move(proxy), ticket.rank, reply);
}

void request_spawn(Connection& proxy, std::uint64_t own_job,
                   const std::vector<SpawnCommand>& commands, std::string_view parent_port) {
  Message request("tern_spawn");
  request.add("id", std::to_string(own_job));
  request.add("parent", parent_port).add("directory", current_directory());
  request.add_each("env", current_environment());
  for (const SpawnCommand& command : commands) {
    Message app("app");
    app.add("program", command.program).add("count", command.count);
    app.add_each("arg", command.arguments);
    for (const auto& [key, value] : command.info) app.add("key", key).add("value", value);
    request.add("app", app.line());
  }
  check_spawn_result(proxy.ask(request));
}

void ask_after_spawn(Connection& proxy, std::string_view parent_port, bool wait) {
  check_spawn_result(
      proxy.ask(Message("tern_spawned").add("parent", parent_port).add("wait", wait)));
}

void tell_connected(const Connection& proxy, std::uint64_t job, bool connected) noexcept try {
  proxy.try_send(Message("tern_connected").add("id", std::to_string(job)).add("value", connected));
} catch (const std::exception&) {
  return;  // with no memory: the other job is then ended too, or else finds a dead peer
}

void tell_finalized(const Connection& proxy, bool finalized) {
  proxy.try_send(Message("tern_finalized").add("value", finalized));
}

void flush_last_words() {
  // Not fflush(nullptr), which would wait for a thread that is reading.
  std::fflush(stdout);
  std::fflush(stderr);
}

}  // namespace tern::pmi

// The clients for a process that Tern's launcher did not start.

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>

#include "pmi/own_launcher.hpp"
#include "pmi/own_process.hpp"
#include "pmi/process_mapping.hpp"
#include "pmi/proxy_client.hpp"
#include "pmi/store.hpp"
#include "util/error.hpp"
#include "util/settings.hpp"
#include "util/topology.hpp"

namespace tern::pmi {
namespace {

class SelfSpawningClient : public Client {
 public:
  [[nodiscard]] const JobFacts& job() const final { return facts; }
  Descriptor host_memory() final { return std::move(memory); }
  void spawn(const std::vector<SpawnCommand>& commands, std::string_view parent_port) final {
    launcher.spawn(commands, parent_port);
  }
  [[nodiscard]] int lifeline() const final { return launcher.lifeline(); }

 protected:
  void take_identity(const Identity& identity) {
    facts.id = identity.id;
    facts.secret = identity.secret;
  }

  JobFacts facts;
  Descriptor memory;
  OwnLauncher launcher;
};

class LoneClient final : public SelfSpawningClient {
 public:
  LoneClient() {
    take_identity(make_random<Identity>());
    facts.host_of = {0};
    facts.universe_size = static_cast<int>(bound_cpus().size());
    memory = make_host_memory();
  }

  void publish(std::string_view key, std::string_view value) override {
    values_.emplace(key, value);
  }
  void exchange() override {}
  bool exchange_and_vote(std::uint64_t vote, bool /*may_wait*/) override { return vote != 0; }
  std::string fetch(int /*rank*/, std::string_view key) override {
    const auto found = values_.find(key);
    if (found == values_.end()) fail(MPI_ERR_OTHER, "this process has not given its {}", key);
    return found->second;
  }
  void set_finalized(bool finalized) override { launcher.set_finalized(finalized); }

  [[noreturn]] void abort(int status, std::string_view reason) override {
    flush_last_words();
    warn("{}", reason);
    _exit(exit_status_for_abort(status));
  }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// Equal for processes that can pass each other a descriptor through a socket with an abstract
// name. A launcher's own map can be wrong, and knows nothing of containers.
std::string whereabouts() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat network {};
  stat("/proc/self/ns/net", &network);
  return fmt::format("{} {} {} {}", host_name(), boot, network.st_ino, geteuid());
}

// Hydra drops what is still in a rank's pipe when it hears of the abort.
void let_launcher_read_errors() noexcept {
  constexpr int kMostMilliseconds = 200;
  int unread = 0;
  for (int waited = 0; waited < kMostMilliseconds; ++waited) {
    if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0) return;
    usleep(1000);
  }
}

class StoreClient final : public SelfSpawningClient {
 public:
  explicit StoreClient(std::unique_ptr<Store> store) : store_(std::move(store)) {
    store_->describe(facts);
    store_->put("where", whereabouts() + (settings().wants_statistics() ? '1' : '0'));
    if (facts.rank == 0) store_->put("identity", make_random<Identity>().write());
    store_->fence();
    take_identity(Identity::read(store_->get(0, "identity")));

    // Only rank 0 reads every rank's whereabouts, which keeps the launcher's work linear. Each
    // rank listens before the fence, since none yet knows whether it is the first on its host.
    const Descriptor listener = listen_at(socket_name(facts.rank));
    if (facts.rank == 0) store_->put("mapping", write_process_mapping(number_hosts()));
    store_->fence();
    facts.host_of = read_process_mapping(store_->get(0, "mapping"), facts.size);
    facts.host_count = *std::max_element(facts.host_of.begin(), facts.host_of.end()) + 1;
    share_memory(listener);
  }

  void publish(std::string_view key, std::string_view value) override {
    const std::lock_guard lock(mutex_);
    store_->put(key, value);
  }
  void exchange() override {
    const std::lock_guard lock(mutex_);
    store_->fence();
  }
  std::string fetch(int rank, std::string_view key) override {
    const std::lock_guard lock(mutex_);
    return store_->get(rank, key);
  }
  // A tree would need a fence for each level, so rank 0 counts, unless its own vote settles it.
  bool exchange_and_vote(std::uint64_t vote, bool /*may_wait*/) override {
    const std::string own = std::to_string(vote);
    publish("vote", own);
    exchange();
    if (fetch(0, "vote") == "0") return false;
    if (facts.rank == 0) {
      int rank = 1;
      while (rank < facts.size && fetch(rank, "vote") == own) ++rank;
      publish("result", rank == facts.size ? "agreed" : "split");
    }
    exchange();
    return fetch(0, "result") == "agreed";
  }

  bool offers_statistics(int rank) override {
    if (offers_.empty()) offers_ = fetch(0, "statistics");
    return offers_.at(rank) == '1';
  }

  void set_finalized(bool finalized) override {
    launcher.set_finalized(finalized);
    finalized_ = finalized;
    leave_if_done();
  }

  // These launchers cannot be rejoined, and a session may begin at any time until exit.
  void note_exit() {
    exiting_ = true;
    leave_if_done();
  }

  [[noreturn]] void abort(int status, std::string_view reason) override {
    flush_last_words();
    warn("rank {}: {}", facts.rank, reason);
    let_launcher_read_errors();
    try {
      store_->abort(exit_status_for_abort(status), std::string(reason));
    } catch (const Error& error) {
      warn("{}", error.what());
    }
    _exit(exit_status_for_abort(status));
  }

 private:
  [[nodiscard]] std::string socket_name(int rank) const {
    return fmt::format("tern-start-{:x}-{}", facts.id, rank);
  }

  // Also passes on which ranks keep statistics: an exit is too late for another fence.
  std::vector<int> number_hosts() {
    std::map<std::string, int> numbers;
    std::vector<int> host_of(facts.size);
    for (int rank = 0; rank < facts.size; ++rank) {
      std::string where = store_->get(rank, "where");
      offers_ += where.back();
      where.pop_back();
      host_of[rank] = numbers.emplace(where, numbers.size()).first->second;
    }
    if (offers_.find('1') != std::string::npos) store_->put("statistics", offers_);
    return host_of;
  }

  void share_memory(const Descriptor& listener) {
    const std::vector<int>& hosts = facts.host_of;
    const int host = hosts[facts.rank];
    const auto first =
        static_cast<int>(std::find(hosts.begin(), hosts.end(), host) - hosts.begin());
    if (facts.rank != first) {
      Descriptor socket = connect_own_user(socket_name(first));
      if (!socket) fail(MPI_ERR_OTHER, "cannot reach rank {}, which is on this host", first);
      Connection giver(std::move(socket));
      giver.receive();
      memory = std::move(giver.take_descriptors(1)[0]);
      return;
    }
    memory = make_host_memory();
    for (auto others = std::count(hosts.begin(), hosts.end(), host) - 1; others > 0;) {
      if (Descriptor socket = accept_own_user(listener.get())) {
        Connection(std::move(socket)).send(Message("memory"), std::array{memory.get()});
        --others;
      }
    }
  }

  void leave_if_done() {
    // A forked copy of this process exits too, and must not speak for it.
    if (!exiting_ || !finalized_ || getpid() != owner_) return;
    owner_ = 0;
    // The launcher would kill them with this job.
    launcher.wait_for_spawned();
    try {
      store_->leave();
    } catch (const Error& error) {
      warn("{}", error.what());
    }
  }

  std::mutex mutex_;
  std::unique_ptr<Store> store_;
  std::string offers_;  // of statistics: a digit for each rank
  pid_t owner_ = getpid();
  std::atomic<bool> finalized_ = false;
  std::atomic<bool> exiting_ = false;
};

}  // namespace

std::unique_ptr<Client> join_through(std::unique_ptr<Store> store) {
  auto joined = std::make_unique<StoreClient>(std::move(store));
  static StoreClient* const the_client = joined.get();
  std::atexit([] { the_client->note_exit(); });
  return joined;
}

std::unique_ptr<Client> stand_alone() { return std::make_unique<LoneClient>(); }

}  // namespace tern::pmi

// The clients for a process that Tern's launcher did not start.

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>

#include "pmi/host_memory.hpp"
#include "pmi/own_launcher.hpp"
#include "pmi/own_process.hpp"
#include "pmi/proxy_client.hpp"
#include "pmi/store.hpp"
#include "pmi/survey.hpp"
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
    launcher.spawn(facts.id, commands, parent_port);
  }
  void check_spawn(std::string_view parent_port, bool wait) final {
    launcher.check_spawn(parent_port, wait);
  }
  void set_connected(std::uint64_t job, bool connected) noexcept final {
    launcher.set_connected(job, connected);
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

// Stands for the host. A launcher's own map can be wrong, and knows nothing of containers.
std::uint64_t whereabouts() { return std::hash<std::string>()(host_name() + sharing_domain()); }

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
    const Survey places(*this, "where");
    places.answer(whereabouts() << 1 | (settings().wants_statistics() ? 1 : 0));
    if (facts.rank == 0) store_->put("identity", make_random<Identity>().write());
    store_->fence();
    take_identity(Identity::read(store_->get(0, "identity")));

    const Handover handover(facts);
    std::vector<Survey::Run> runs = places.gather();
    take_out_offers(runs);
    facts.host_of = places.share_numbers(runs);
    facts.host_count = *std::max_element(facts.host_of.begin(), facts.host_of.end()) + 1;
    memory = handover.complete();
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
  bool exchange_and_vote(std::uint64_t vote, bool /*may_wait*/) override {
    const Survey votes(*this, "vote");
    votes.answer(vote);
    exchange();
    // Rank 0's own vote usually settles it, with no further fence.
    if (votes.answer_of(0) == 0) return false;
    return std::ranges::count(votes.share_numbers(votes.gather()), 0) == facts.size;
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
  // Rank 0 passes on now which ranks keep statistics: an exit is too late for another fence.
  void take_out_offers(std::vector<Survey::Run>& runs) {
    const auto offers = [](const Survey::Run& run) { return (run.answer & 1) != 0; };
    if (std::ranges::none_of(runs, offers)) return;
    for (Survey::Run& run : runs) {
      offers_.append(run.ranks, offers(run) ? '1' : '0');
      run.answer >>= 1;
    }
    store_->put("statistics", offers_);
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

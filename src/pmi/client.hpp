// What a rank asks of whatever launched it: Tern's mpiexec, a PMI-1 or PMIx launcher, or nothing.
// Every function throws Error when the launcher fails it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/descriptor.hpp"
#include "util/secret.hpp"

namespace tern::pmi {

class Message;

struct JobFacts {
  std::uint64_t id = 0;  // random, and no secret
  Secret secret{};
  int rank = 0;
  int size = 1;
  int appnum = -1;         // -1 if unknown
  int universe_size = -1;  // -1 if unknown
  int host_count = 1;
  std::vector<int> host_of;  // by rank; hosts are numbered from 0
  std::string parent_port;   // empty unless spawned
  int ptracer = 0;           // a process whose descendants include this host's ranks, or 0
};

struct SpawnCommand {
  std::string program;
  std::vector<std::string> arguments;
  int count = 1;
  std::vector<std::pair<std::string, std::string>> info;  // wdir, path, host, hostfile
};

class Client {
 public:
  virtual ~Client() = default;

  [[nodiscard]] virtual const JobFacts& job() const = 0;

  // Values are any bytes. Each rank publishes a key at most once.
  virtual void publish(std::string_view key, std::string_view value) = 0;
  // Every rank calls this after publishing and before fetching. Under Tern's launcher it waits
  // for nobody, and fetch waits until its value has been published.
  virtual void exchange() = 0;
  virtual std::string fetch(int rank, std::string_view key) = 0;
  // A fetch that never waits for that rank. If it gives nothing, take_answered() names the rank
  // once another try will succeed or throw. Other launchers have every value after the exchange.
  virtual std::optional<std::string> try_fetch(int rank, std::string_view key) {
    return fetch(rank, key);
  }
  // It makes no system call, and so knows only what listen() or some other call has read.
  virtual std::vector<int> take_answered() { return {}; }
  // An exchange that also says whether every rank cast the same vote, other than 0. Under Tern's
  // launcher a rank that votes 0, or may not wait, waits for nobody and learns only its own vote.
  virtual bool exchange_and_vote(std::uint64_t vote, bool may_wait) = 0;

  // One empty memfd, the same for all the job's ranks on this host. Every rank calls it once.
  virtual Descriptor host_memory() = 0;

  // Starts a job whose parent_port is the one given. Returns once every process has called
  // init, or throws MPI_ERR_SPAWN with the cause, leaving none of them running.
  virtual void spawn(const std::vector<SpawnCommand>& commands, std::string_view parent_port) = 0;
  // Throws likewise if that job has failed since. With `wait` it returns only once every process
  // has met its parent, after which a failure is no longer the spawn's.
  virtual void check_spawn(std::string_view parent_port, bool wait) = 0;
  virtual void note_parent_met() {}
  // Says whether this process is connected to another job, which its failure should then end.
  virtual void set_connected(std::uint64_t job, bool connected) noexcept = 0;

  // Service names, for all the hosts under this launcher. Only Tern's is asked to keep them.
  // Publishing is false if the name is taken.
  virtual bool publish_name(std::string_view /*service*/, std::string_view /*port*/) {
    return true;
  }
  virtual void unpublish_name(std::string_view /*service*/) {}
  virtual std::optional<std::string> lookup_name(std::string_view /*service*/) { return {}; }

  // Becomes readable only when the launcher has gone: the one that started this process, or the
  // one that it started in order to spawn.
  [[nodiscard]] virtual int lifeline() const = 0;

  // Tern's mpiexec may ask what the rank is doing (report.hpp). This becomes readable when it may
  // have, or may have answered a try_fetch; it is -1 if neither will happen.
  [[nodiscard]] virtual int questions() const noexcept { return -1; }
  // Reads what has come there, without waiting, and says whether anything had.
  virtual bool listen() noexcept { return false; }
  // The number of the latest question that has not been taken, or 0. It does not wait.
  virtual int take_question() noexcept { return 0; }
  virtual void answer(const Message& /*answer*/) {}

  // Says whether this rank may now exit without that being a failure. It can be said repeatedly,
  // since a session may begin after the last has ended.
  virtual void set_finalized(bool finalized) = 0;

  // For a job that ends with no collective call. A rank says as it exits whether it has statistics
  // to hand in. Asking may wait until that rank has said so, or has ended without.
  virtual void offer_statistics(bool /*offers*/) {}
  virtual bool offers_statistics(int /*rank*/) { return false; }

  // Tern's mpiexec keeps the file of a rank's statistics, and reports from it if the job never says
  // that it has made its own report.
  virtual void deposit_ledger(int /*file*/) {}
  virtual void note_report_made() {}
  // Something that the user asked for was not done. The job goes on, but will not report success.
  virtual void spoil_exit_status() noexcept;

  // Ends the job with that exit status.
  [[noreturn]] virtual void abort(int status, std::string_view reason) = 0;
};

// The process's one client, which finds the launcher at the first call and lasts until exit.
Client& client();

}  // namespace tern::pmi

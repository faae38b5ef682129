// The least that Tern needs of another launcher: a rank, a size, and values that all ranks can read
// after a fence.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "pmi/client.hpp"

namespace tern::pmi {

class Store {
 public:
  virtual ~Store() = default;

  // Sets rank, size, appnum and universe_size, and ptracer if there is one.
  virtual void describe(JobFacts& facts) = 0;
  virtual void put(std::string_view key, std::string_view value) = 0;
  virtual void fence() = 0;
  virtual std::string get(int rank, std::string_view key) = 0;
  // Says goodbye, after which the store cannot be used again.
  virtual void leave() = 0;
  // Asks the launcher to end the job. It may return.
  virtual void abort(int status, const std::string& reason) = 0;
};

// Hydra and Slurm's pmi2, through PMI_FD or PMI_PORT.
std::unique_ptr<Store> open_pmi1_store();
std::unique_ptr<Store> open_pmix_store();

// Makes the job's identity, map of hosts and shared memory by exchanges through the store.
std::unique_ptr<Client> join_through(std::unique_ptr<Store> store);
// A world of one.
std::unique_ptr<Client> stand_alone();

}  // namespace tern::pmi

// Answers the PMI-1 commands that need a whole job's state: the standard ones, which let programs
// with MPICH's own library run, and Tern's put and get.
#pragma once

#include <map>
#include <string>

#include "pm/coordinator/job.hpp"

namespace tern::pm {

class PmiService {
 public:
  // Throws for a command that is unknown or malformed.
  void serve(Job& job, int rank, const Message& request);
  // Fails the gets that wait for what an exited rank never published.
  static void release_fetchers(Job& job, int exited_rank);

 private:
  bool serve_names(const Job& job, int rank, const Message& request);

  std::map<std::string, std::string, std::less<>> ports_;  // by service name
};

}  // namespace tern::pm

// Making an intercommunicator out of two groups whose leaders can exchange bytes somehow:
//
//   IntercommBuilder builder(local, leader);
//   std::string remote = from_leader(local, leader, [&] { return trade(builder.description()); });
//   Ref<Comm> inter = builder.finish(remote, is_low_group);
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "comm/comm.hpp"
#include "mpi/communicator/draft.hpp"

namespace tern::mpi {

// Collective. Runs `work` on the leader alone and gives every member its result. If it throws
// Error, every member throws that error.
std::string from_leader(Comm& comm, int leader, const std::function<std::string()>& work);

class IntercommBuilder {
 public:
  // Whether the other group may hold processes of another job. Each member then widens its
  // listeners and contributes its card.
  enum class Reach { own_job, any_job };

  // Collective over `local`, an intracommunicator. From here on the other group may send.
  IntercommBuilder(Comm& local, int leader, Reach reach = Reach::any_job);

  // What the other group needs to know of this one; empty except on the leader. With cards it
  // holds the secrets of the members' jobs.
  [[nodiscard]] const std::string& description() const noexcept { return description_; }

  // Called once by every member, with the other group's description; communicates with nobody.
  // `is_low_group` must be true on exactly one side. The result inherits the error handler and
  // session of `local`. Throws if the description is malformed or the groups overlap.
  Ref<Comm> finish(std::string_view remote_description, bool is_low_group);

 private:
  Draft draft_;
  Side local_;
  int rank_;
  std::string description_;
};

}  // namespace tern::mpi

// The mpiexec that a process starts at its first spawn, when Tern's did not start it.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>

#include "pmi/client.hpp"
#include "pmi/connection.hpp"

namespace tern::pmi {

class OwnLauncher {
 public:
  void spawn(std::uint64_t own_job, const std::vector<SpawnCommand>& commands,
             std::string_view parent_port);
  void check_spawn(std::string_view parent_port, bool wait);
  void set_connected(std::uint64_t job, bool connected) noexcept;
  // Becomes readable when that mpiexec ends, which the failure of a connected child causes.
  [[nodiscard]] int lifeline() const noexcept { return lifeline_.first.get(); }
  void set_finalized(bool finalized);
  // Returns once every spawned process has ended.
  void wait_for_spawned();

 private:
  void start();

  std::mutex mutex_;
  DescriptorPair lifeline_ = make_pipe();  // the writing end goes to mpiexec
  std::optional<Connection> proxy_;
  pid_t mpiexec_ = 0;
};

}  // namespace tern::pmi

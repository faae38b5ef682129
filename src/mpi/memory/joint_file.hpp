// The memory of a shared window whose ranks belong to several jobs, and so have no heap in common.
// The first rank makes a memfd and leaves it in a socket of each of the others. No call waits for
// another process, provided that all have finished one step before any starts the next.
#pragma once

#include <cstdint>

#include "util/descriptor.hpp"

namespace tern::mpi {

class JointFile {
 public:
  // Step one, for all but the first rank. Gives the address to send to.
  std::uint64_t listen();
  // Step two, for the first rank.
  void make(std::uint64_t size);
  void send_to(std::uint64_t address) const;
  // Step three, for the others.
  void receive();

  [[nodiscard]] int get() const noexcept { return file_.get(); }

 private:
  Descriptor listener_;
  Descriptor file_;
};

}  // namespace tern::mpi

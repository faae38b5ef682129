// What the other constructors are built on. Cloning and splitting are collective, take either kind
// of communicator, and pass on only its error handler and session.
#pragma once

#include <cstdint>
#include <optional>

#include "comm/comm.hpp"
#include "comm/group.hpp"

namespace tern::mpi {

// The same groups, in a new context.
Ref<Comm> clone(Comm& parent);

// Wide enough to name a piece of hardware.
struct Color {
  int number = 0;
  int node = 0;
  std::uint64_t job = 0;
  bool operator==(const Color&) const = default;
};

// Null for a process without a color, and where an intercommunicator's other side has none of it.
Ref<Comm> split(Comm& parent, std::optional<Color> color, int key);

// Throws unless every member of the group is in the communicator's local group.
void check_subgroup(const Group& group, const Comm& comm);

}  // namespace tern::mpi

// The client's side of a port.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mpi/dynamic/port_name.hpp"
#include "util/clock.hpp"

namespace tern::mpi {

// Gives `own` to the port's owner once that accepts, and returns what it gave. Returns nothing if
// the deadline passes first. Throws MPI_ERR_PORT if the port is closed or cannot be reached.
std::optional<std::string> dial(const PortName& port, std::string_view own, Nanoseconds deadline);

}  // namespace tern::mpi

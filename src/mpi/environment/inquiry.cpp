// What a program can ask about the library, the host and the time.

#include <sys/utsname.h>

#include "api/environment.hpp"
#include "config.h"
#include "mpid/ch3/device.hpp"
#include "util/clock.hpp"

namespace tern::mpi {

void get_version(int& version, int& subversion) {
  version = MPI_VERSION;
  subversion = MPI_SUBVERSION;
}

// Programs that pick an ABI at run time, such as MPI.jl, know MPICH's by this first line.
void get_library_version(std::string& version) {
  version = "MPICH Version: 4.2.0\n(the ABI only) " PACKAGE_STRING "\n";
}

void get_processor_name(std::string& name) {
  static const utsname kSystem = [] {
    utsname system{};
    if (uname(&system) != 0) fail_system("get the host's name");
    return system;
  }();
  name = kSystem.nodename;
}

double wtime() { return static_cast<double>(now()) * 1e-9; }

double wtick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return static_cast<double>(resolution.tv_sec * kSecond + resolution.tv_nsec) * 1e-9;
}

void netmod_status(std::string_view netmod, Count& period, Count& polls, bool& connected) {
  const std::optional<ch3::NetmodStatus> status = ch3::netmod_status(netmod);
  if (!status) fail(MPI_ERR_ARG, "no netmod named '{}' is in use; see TERN_NETMOD", netmod);
  period = status->period;
  polls = status->polls;
  connected = status->connected;
}

}  // namespace tern::mpi

// What Tern's launcher and a rank agree on before they talk.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "util/secret.hpp"

namespace tern::pmi {

// Tells a process which rank it may become. It holds no secret.
constexpr const char* kTicketVariable = "TERN_PMI_TICKET";
// Left by init in place of the launcher's variables, so that the rank's children are no ranks.
constexpr const char* kClaimVariable = "TERN_PMI_CLAIMED";

// How a program without Tern's launcher starts one for its spawns: the flag, and the descriptors
// that become that program's connection and the far end of its lifeline.
constexpr const char* kAdoptFlag = "--tern-adopt";
constexpr int kAdoptedConnection = 3;
constexpr int kAdoptedLifeline = 4;

struct Ticket {
  std::string proxy;  // the name of its socket
  int job = 0;
  int rank = 0;
  int descriptor = -1;  // PMI_FD as the proxy set it
  ino_t inode = 0;      // of that socket, since a wrapper may have closed it

  [[nodiscard]] std::string write() const;
  static Ticket read(std::string_view text);
};

// A job's identity as a PMI value.
struct Identity {
  std::uint64_t id;
  Secret secret;

  [[nodiscard]] std::string write() const;
  static Identity read(std::string_view text);
};

}  // namespace tern::pmi

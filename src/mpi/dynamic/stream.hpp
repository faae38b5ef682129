// Whole messages over a stream socket, with MPI's progress going on during every wait. The socket
// may be blocking or not, and nothing past a message is read from it.
#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "util/clock.hpp"

namespace tern::mpi {

// Each fails if the connection ends, or the deadline passes, first.
bool send_bytes(int socket, std::string_view bytes, Nanoseconds deadline = kNever);
std::optional<std::string> receive_bytes(int socket, std::size_t length,
                                         Nanoseconds deadline = kNever);

// The same with the length in front. Memory grows with what arrives, not with what is promised.
bool send_frame(int socket, std::string_view bytes, Nanoseconds deadline = kNever);
std::optional<std::string> receive_frame(int socket, Nanoseconds deadline = kNever);

// Reads what has come, until `bytes` has that length. False if the connection has ended.
bool receive_available(int socket, std::string& bytes, std::size_t length);

// Returns when any has one of its events, or at the deadline. Negative descriptors are skipped.
void wait_for_any(std::span<const pollfd> watched, Nanoseconds deadline);

// kNever stays kNever.
inline Nanoseconds deadline_after(Nanoseconds duration) noexcept {
  const Nanoseconds start = now();
  return duration >= kNever - start ? kNever : start + duration;
}

}  // namespace tern::mpi

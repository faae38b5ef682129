#include "mpid/ch3/match/rule.hpp"

namespace tern::ch3 {

int truncation(const Header& message, std::size_t bytes, std::size_t room) noexcept {
  return record_error(
      MPI_ERR_TRUNCATE,
      fmt::format("the message from rank {}{} has {} bytes, but the receive buffer holds {}; "
                  "receive with a larger count, or probe for the size first",
                  message.source, message.tag < 0 ? "" : fmt::format(" with tag {}", message.tag),
                  bytes, room));
}

void disown(Status& status) noexcept {
  const int claimed = std::exchange(status.source, MPI_ANY_SOURCE);
  status.error = record_error(
      MPI_ERR_OTHER, fmt::format("a malformed message claims the impossible rank {}", claimed));
}

}  // namespace tern::ch3

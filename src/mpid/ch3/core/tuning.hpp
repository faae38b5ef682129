// The settings that hot code reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "util/clock.hpp"

namespace tern::ch3 {

// How a long message moves between two ranks of a node.
enum class Method : std::uint8_t {
  pipeline,  // two copies, through shared buffers
  receiver,  // one copy, by the receiver
  both,      // one copy, of which each end makes a part
};

struct Tuning {
  enum class CrossMemory : std::uint8_t { automatic, on, off };

  // From the settings as they are now.
  Tuning();

  std::size_t direct_limit;  // the longest message that goes into a ring as one record
  std::size_t eager_limit;
  std::size_t net_eager_limit;
  std::int64_t unexpected_limit;
  bool unexpected_limit_given;  // by the user, so that the budget may not grow
  CrossMemory cross_memory;
  std::optional<Method> long_method;  // that the user has chosen
  Nanoseconds test_poll_interval;
  Nanoseconds busy_poll_interval;
  Nanoseconds spin_time;
  Nanoseconds sleep_timeout;
  Nanoseconds peer_timeout;
  Nanoseconds deadlock_patience;
  Nanoseconds short_patience = deadlock_patience / 10;  // where a deadlock can be proved
};

}  // namespace tern::ch3

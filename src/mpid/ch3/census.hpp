// What waits outside the queues of the mailboxes: counted without being touched.
#pragma once

#include <cstdint>

#include "mpid/ch3/context.hpp"

namespace tern::ch3 {

struct Unseen {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

// The messages in this process's rings and queue, for one context or, if that is null, for all.
// For all, `bytes` includes the rest of the device's packets. A second call looks only at what
// has come since the first, unless progress was made between them.
Unseen unseen_in_shared_memory(const Context* context) noexcept;

// Whether a test or probe that found nothing would now poll a netmod.
bool netmod_is_due() noexcept;

// Where the last count of one ring or queue stopped.
struct PendingCount {
  std::uint64_t from = UINT64_MAX;
  std::uint64_t to = 0;
  std::int64_t mailbox = 0;
  Unseen found;
};

}  // namespace tern::ch3

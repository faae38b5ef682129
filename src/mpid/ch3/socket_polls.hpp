// The polls of sockets that go by the clock or by need rather than by period. Each says whether
// anything happened.
#pragma once

#include "util/clock.hpp"

namespace tern::ch3 {

class Vc;
struct Request;

// Has waits poll the sockets for that receive if its message may come by one. A null source is any.
void expect_from(Request& receive, const Vc* source) noexcept;

bool poll_sockets(Nanoseconds time) noexcept;
// If TERN_TEST_POLL_INTERVAL has gone by.
bool poll_sockets_if_stale(Nanoseconds time) noexcept;
// If some request can complete in no other way.
bool poll_awaited_sockets() noexcept;

// Lets the tasks act on what a poll has brought. Says whether any did.
bool advance_tasks() noexcept;

}  // namespace tern::ch3

// What a provider would leave behind: its sockets in a forked child, and its file in /dev/shm after
// a process is killed. libfabric gives no handle on either, so both are found by endpoints' names.
#pragma once

#include <span>
#include <string_view>

#include "util/descriptor.hpp"

namespace tern::netmod::ofi {

// For a provider that works over IP. While a name is claimed, a forked child drops the sockets that
// have it at either end. Claims are counted.
void claim_sockets(std::span<const std::byte> endpoint_name);
void unclaim_sockets(std::span<const std::byte> endpoint_name) noexcept;
// Providers do not mark their sockets close-on-exec, and posix_spawn runs no handlers. This looks
// at every descriptor of the process.
void close_claimed_on_exec() noexcept;

// Peers open the endpoint's file by name at their first contact, so it cannot be removed early.
// This starts a process that removes it once the result is closed, however that comes about.
// Empty if the name is not that of a file.
Descriptor start_janitor(std::string_view endpoint_name);

}  // namespace tern::netmod::ofi

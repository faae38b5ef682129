// The TCP netmod, which is built in.
#pragma once

#include "netmod/interfaces.hpp"
#include "tern/netmod.hpp"

namespace tern::netmod::tcp {

std::unique_ptr<Netmod> create(Host& host, const Options& options);
std::string describe(const Options& options);

// This host's address on the endpoint's connection, if it has one.
std::optional<IpAddress> own_end(const Endpoint& endpoint) noexcept;
// Whether the endpoint failed because the other process closed the connection, or died.
bool peer_hung_up(const Endpoint& endpoint) noexcept;

}  // namespace tern::netmod::tcp

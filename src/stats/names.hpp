// The words for a transfer's path. They are part of the JSON format, and their places are the codes
// of MPI_T's events, so none may change and each list grows only at its end.
#pragma once

#include <array>

#include "mpid/ch3/tracking.hpp"
#include "stats/report/record.hpp"

namespace tern::stats {

// Both begin with the device's enumeration, in its order.
inline constexpr std::array kTransportNames{
    "self",        "fastbox",        "queue",        "pipelined copy", "cross-memory attach",
    "shared heap", "plug-in netmod", "shared board", "shared window",  "TCP",
    "libfabric",   "CUDA IPC",       "FI_HMEM"};
inline constexpr std::array kProtocolNames{"eager", "rendezvous", "direct"};

// Its place in kTransportNames.
int transport_code(const ch3::Transfer& transfer) noexcept;

Route route_of(const ch3::Transfer& transfer);

}  // namespace tern::stats

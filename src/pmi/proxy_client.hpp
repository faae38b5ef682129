// The client of Tern's own launcher.
#pragma once

#include <memory>

#include "pmi/client.hpp"
#include "pmi/connection.hpp"
#include "pmi/ticket.hpp"

namespace tern::pmi {

// Null if an ancestor of this process already is that rank.
std::unique_ptr<Client> join_proxy(const Ticket& ticket);

// Client::spawn, over a connection to a proxy.
void request_spawn(Connection& proxy, std::uint64_t own_job,
                   const std::vector<SpawnCommand>& commands, std::string_view parent_port);
// Tells a proxy whether this process may exit. A proxy that has gone need not know.
void ask_after_spawn(Connection& proxy, std::string_view parent_port, bool wait);
void tell_connected(const Connection& proxy, std::uint64_t job, bool connected) noexcept;
void tell_finalized(const Connection& proxy, bool finalized);
// Writes out what the program has printed.
void flush_last_words();

}  // namespace tern::pmi

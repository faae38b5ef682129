// The TCP netmod, which is built in.
#pragma once

#include "tern/netmod.hpp"

namespace tern::netmod::tcp {

std::unique_ptr<Netmod> create(Host& host, const Options& options);
std::string describe(const Options& options);

}  // namespace tern::netmod::tcp

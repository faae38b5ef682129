// Chooses among what libfabric offers: a provider, and one of its interfaces.
#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <string>

#include "tern/netmod.hpp"

namespace tern::netmod::ofi {

struct FreeInfo {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

struct Choice {
  Info info;
  bool this_host_only = false;
  bool over_sockets = false;
};

// Throws, listing the providers, if none will do.
Choice choose_provider(const Options& options);

std::string describe_providers(const Options& options);

}  // namespace tern::netmod::ofi

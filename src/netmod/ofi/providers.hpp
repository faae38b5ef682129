// Chooses among what libfabric offers: a provider, and its interfaces.
#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "netmod/interfaces.hpp"

namespace tern::netmod::ofi {

struct FreeInfo {
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

// Whether it is libfabric's own protocol over one TCP stream a pair, which 1.17 calls net.
inline bool is_stream_provider(std::string_view name) { return name == "tcp" || name == "net"; }

struct Choice {
  Info info;
  bool this_host_only = false;
  std::optional<IpAddress> ip;  // only if the provider is a layer over sockets
};

// The best, and then the same provider on other interfaces if it is a layer over sockets. Throws,
// listing the providers, if none will do.
std::vector<Choice> choose_provider(const Options& options);

std::string describe_providers(const Options& options);

}  // namespace tern::netmod::ofi

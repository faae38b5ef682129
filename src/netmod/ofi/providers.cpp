#include "netmod/ofi/providers.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "netmod/interfaces.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::netmod::ofi {
namespace {

constexpr std::uint32_t kApiVersion = FI_VERSION(1, 11);
constexpr std::uint64_t kReadCapabilities = FI_RMA | FI_READ | FI_REMOTE_READ;
constexpr std::uint64_t kGpuCapabilities = kReadCapabilities | FI_HMEM;
constexpr std::size_t kSmallestMessageLimit = 16384;

// Best first. Any other drives hardware, and comes before them all.
constexpr std::string_view kSoftwareProviders[] = {
    "tcp", "net", "tcp;ofi_rxm", "net;ofi_rxm", "sockets", "udp;ofi_rxd", "shm", "sm2", "lnx"};

std::string_view core_of(std::string_view provider) {
  return provider.substr(0, provider.find(';'));
}

struct Candidate {
  Info info;
  std::string provider;
  bool hardware = true;
  bool this_host_only = false;
  std::string passed_over;
  std::array<std::ptrdiff_t, 3> order{};
};

Info ask(std::uint64_t capabilities) {
  const Info hints(fi_allocinfo());
  hints->caps = capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if ((capabilities & FI_HMEM) != 0) hints->domain_attr->mr_mode |= FI_MR_HMEM;
  fi_info* first = nullptr;
  fi_getinfo(kApiVersion, nullptr, nullptr, 0, hints.get(), &first);
  return Info(first);
}

std::optional<IpAddress> ip_of(const fi_info& info) {
  const bool socket = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                      info.addr_format == FI_SOCKADDR_IN6;
  return socket ? IpAddress::from(static_cast<const sockaddr*>(info.src_addr)) : std::nullopt;
}

void judge_interface(Candidate& candidate, const Options& options,
                     const std::vector<Interface>& interfaces) {
  const std::optional<IpAddress> ip = ip_of(*candidate.info);
  const auto interface = std::find_if(interfaces.begin(), interfaces.end(),
                                      [&](auto& each) { return each.subnet.address == ip; });
  if (interface == interfaces.end()) return;
  candidate.order[1] = interface - interfaces.begin();
  candidate.this_host_only = ip->is_loopback();
  if (candidate.hardware || options.several_hosts) {
    if (!ip->is_loopback() || options.interfaces.empty() || !chooses(options, *interface)) {
      candidate.passed_over = interface->passed_over;
    }
  } else if (!ip->is_loopback()) {
    candidate.passed_over = "a job on one host listens on loopback alone";
  }
}

Candidate judge(const fi_info& info, const Options& options,
                const std::vector<Interface>& interfaces) {
  Candidate candidate;
  candidate.info = Info(fi_dupinfo(&info));
  candidate.provider = lower_case(info.fabric_attr->prov_name);
  const std::string_view core = core_of(candidate.provider);
  candidate.hardware = std::none_of(std::begin(kSoftwareProviders), std::end(kSoftwareProviders),
                                    [&](std::string_view name) { return core_of(name) == core; });
  const auto* place =
      std::find(std::begin(kSoftwareProviders), std::end(kSoftwareProviders), candidate.provider);
  candidate.order = {candidate.hardware ? -1 : place - std::begin(kSoftwareProviders), 0,
                     (info.caps & (FI_RMA | FI_TAGGED)) != 0 ? 0 : 1};
  candidate.this_host_only = core == "shm" || core == "sm2";
  judge_interface(candidate, options, interfaces);

  const std::string wanted = lower_case(trimmed(settings().ofi_provider));
  if (!wanted.empty() && wanted != candidate.provider && wanted != core) {
    candidate.passed_over = "TERN_OFI_PROVIDER names another";
  } else if (wanted.empty() && options.automatic && !candidate.hardware) {
    candidate.passed_over = "it drives no hardware";
  } else if (info.ep_attr->max_msg_size < kSmallestMessageLimit) {
    candidate.passed_over = "its messages are too short";
  }
  return candidate;
}

// FI_HMEM can slow a provider down, so it is asked for only where there may be a GPU.
bool may_have_gpu() noexcept {
  return access("/dev/nvidiactl", F_OK) == 0 ||
         dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

// One for each provider and address, best first.
std::vector<Candidate> find_candidates(const Options& options) {
  const std::vector<Interface> interfaces = find_interfaces(options);
  std::vector<Candidate> candidates;
  for (const std::uint64_t capabilities :
       {std::uint64_t{FI_TAGGED}, kGpuCapabilities, kReadCapabilities, std::uint64_t{0}}) {
    const bool for_gpus = (capabilities & FI_HMEM) != 0;
    if (for_gpus && !may_have_gpu()) continue;
    const Info first = ask(FI_MSG | capabilities);
    for (const fi_info* info = first.get(); info != nullptr; info = info->next) {
      if (capabilities == FI_TAGGED && !is_stream_provider(info->fabric_attr->prov_name)) continue;
      Candidate candidate = judge(*info, options, interfaces);
      if (for_gpus && !candidate.hardware) continue;  // it would only stage the data
      const auto same = [&](const Candidate& other) {
        return other.provider == candidate.provider && ip_of(*other.info) == ip_of(*info) &&
               std::strcmp(other.info->domain_attr->name, info->domain_attr->name) == 0;
      };
      if (std::none_of(candidates.begin(), candidates.end(), same)) {
        candidates.push_back(std::move(candidate));
      }
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](auto& one, auto& other) { return one.order < other.order; });
  return candidates;
}

std::string title_of(const Candidate& candidate) {
  const std::optional<IpAddress> ip = ip_of(*candidate.info);
  return fmt::format("{} on {}{}", candidate.provider, candidate.info->domain_attr->name,
                     ip ? " " + ip->text() : "");
}

std::vector<Choice> choices_from(std::span<Candidate> candidates) {
  std::vector<Choice> choices;
  const Candidate& best = candidates.front();
  for (Candidate& candidate : candidates) {
    const std::optional<IpAddress> ip = best.hardware ? std::nullopt : ip_of(*candidate.info);
    if (choices.empty() || (candidate.passed_over.empty() && candidate.provider == best.provider &&
                            ip && choices[0].ip && ip->length == choices[0].ip->length)) {
      choices.push_back({std::move(candidate.info), candidate.this_host_only, ip});
    }
  }
  return choices;
}

}  // namespace

std::vector<Choice> choose_provider(const Options& options) {
  std::vector<Candidate> candidates = find_candidates(options);
  std::string names;
  std::string_view previous;
  for (Candidate& candidate : candidates) {
    if (candidate.passed_over.empty()) {
      return choices_from({&candidate, candidates.data() + candidates.size()});
    }
    if (std::exchange(previous, candidate.provider) == candidate.provider) continue;
    names += (names.empty() ? "" : ", ") + candidate.provider;
  }
  const std::string& wanted = settings().ofi_provider;
  fail(MPI_ERR_OTHER,
       "libfabric has no usable provider{}; those available are: {} (tern-info says why each is "
       "passed over; FI_PROVIDER can hide some)",
       wanted.empty() ? "" : fmt::format(" for TERN_OFI_PROVIDER=\"{}\"", wanted),
       names.empty() ? "none" : names);
}

std::string describe_providers(const Options& options) {
  std::string text =
      fmt::format("libfabric {}.{}\n", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
  bool chosen = false;
  for (const Candidate& candidate : find_candidates(options)) {
    std::string verdict = "passed over: " + candidate.passed_over;
    if (candidate.passed_over.empty()) {
      verdict = std::exchange(chosen, true) ? "usable"
                : candidate.hardware || !settings().ofi_provider.empty()
                    ? "the choice for a job on several hosts"
                    : "the choice if TERN_NETMOD names ofi, but otherwise TCP is quicker";
    }
    text += fmt::format("provider {} ({}): {}\n", title_of(candidate),
                        candidate.hardware ? "hardware" : "software", verdict);
  }
  return text;
}

}  // namespace tern::netmod::ofi

// A libfabric provider, "strict", that demands what hardware providers do and aborts on a breach of
// libfabric's manual. The tcp provider moves its bytes, at $STRICT_ADDRESS or on loopback.
//
// It writes on contexts, refuses some calls at first, reverses completions, chooses keys, and takes
// only short reads. $STRICT_LACKS may name any of: inject, wait, rma, local (registration), gpu
// (registration of device memory, whose bytes it keeps a copy of for the tcp provider).

#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/providers/fi_prov.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "gpu/cuda_driver.hpp"

namespace {

constexpr std::size_t kLongest = 100000;
constexpr unsigned char kScribble = 0xa5;
// A key is a serial number above the address of the region's first byte.
constexpr int kAddressBits = 47;

bool lacks(const char* feature) {
  const char* list = std::getenv("STRICT_LACKS");
  return list != nullptr && std::strstr(list, feature) != nullptr;
}

void require(bool rule_holds, const char* rule) {
  if (rule_holds) return;
  std::fprintf(stderr, "strict provider: %s\n", rule);
  std::abort();
}

struct Region : fid_mr {
  fid_mr* real = nullptr;
  const char* first = nullptr;
  std::size_t length = 0;
  std::uint64_t access = 0;
  const ::fid* endpoint = nullptr;
  bool enabled = false;
  std::vector<char> copy = {};  // of device memory
};

struct Posted {
  const fid* endpoint;
  const void* receive_region;
  const Region* device_target = nullptr;
};

// Never destroyed, since Tern closes its netmods in an exit handler.
auto& regions = *new std::set<const Region*>;
auto& posted = *new std::map<void*, Posted>;  // by context
fi_info* tcp_info = nullptr;

// Points an object at a changed copy of its table of functions, and keeps the original.
template <class Table>
struct Patch {
  template <class Change>
  void apply(Table*& table, Change change) {
    real = changed = *table;
    change(changed);
    table = &changed;
  }
  Table real, changed;
};
Patch<fi_ops_fabric> fabric_calls;
Patch<fi_ops_domain> domain_calls;
Patch<fi_ops_mr> registration_calls;
Patch<fi_ops_cq> queue_calls;
Patch<fi_ops> endpoint_base_calls;
Patch<fi_ops_ep> endpoint_calls;
Patch<fi_ops_msg> message_calls;
Patch<fi_ops_rma> rma_calls;

Region& region_of(fid* object) { return *static_cast<Region*>(reinterpret_cast<fid_mr*>(object)); }

int close_region(fid* object) {
  const Region* region = &region_of(object);
  for (const auto& [context, operation] : posted) {
    require(operation.receive_region != region, "a region closed under a posted receive");
  }
  const int result = fi_close(&region->real->fid);
  regions.erase(region);
  delete region;
  return result;
}

int bind_region(fid* object, fid* endpoint, std::uint64_t /*flags*/) {
  require(endpoint->fclass == FI_CLASS_EP, "a region was bound to something else");
  region_of(object).endpoint = endpoint;
  return 0;
}

int enable_region(fid* object, int command, void* /*argument*/) {
  Region& region = region_of(object);
  require(command == FI_ENABLE && region.endpoint != nullptr, "an unbound region was enabled");
  region.enabled = true;
  region.key = fi_mr_key(region.real);
  return 0;
}

#define DRIVER(name) (reinterpret_cast<decltype(cuda::name)*>(dlsym(RTLD_DEFAULT, #name)))

void copy_by_gpu(const void* to, const void* from, std::size_t length) {
  static cuda::Stream stream = nullptr;
  if (stream == nullptr) DRIVER(cuStreamCreate)(&stream, cuda::kNonBlocking);
  require(DRIVER(cuMemcpyAsync)(const_cast<void*>(to), from, length, stream) == 0 &&
              DRIVER(cuStreamSynchronize)(stream) == 0,
          "a GPU's region is not its memory");
}

int register_any(fid* domain, const void* first, std::size_t length, std::uint64_t access,
                 std::uint64_t offset, std::uint64_t flags, fid_mr** out, void* context,
                 bool on_gpu) {
  static fi_ops calls = [] {
    fi_ops made{};
    made.close = close_region;
    made.bind = bind_region;
    made.control = enable_region;
    return made;
  }();
  static std::uint64_t serial = 0;
  const std::uint64_t key = ++serial << kAddressBits | reinterpret_cast<std::uintptr_t>(first);
  auto* region = new Region{{}, nullptr, static_cast<const char*>(first), length, access};
  region->fid = {FI_CLASS_MR, context, &calls};
  region->mem_desc = region;
  region->key = FI_KEY_NOTAVAIL;
  regions.insert(region);
  *out = region;
  if (on_gpu) {
    region->copy.resize(length);
    copy_by_gpu(region->copy.data(), first, length);
  }
  return registration_calls.real.reg(domain, on_gpu ? region->copy.data() : first, length, access,
                                     offset, key, flags, &region->real, context);
}

int register_memory(fid* domain, const void* first, std::size_t length, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t /*requested_key*/, std::uint64_t flags,
                    fid_mr** out, void* context) {
  return register_any(domain, first, length, access, offset, flags, out, context, false);
}

int register_gpu(fid* domain, const fi_mr_attr* wanted, std::uint64_t flags, fid_mr** out) {
  require(wanted->iface == FI_HMEM_CUDA && wanted->iov_count == 1, "a region is not of CUDA's");
  if (lacks("gpu")) return -FI_EINVAL;
  return register_any(domain, wanted->mr_iov->iov_base, wanted->mr_iov->iov_len, wanted->access,
                      wanted->offset, flags, out, wanted->context, true);
}

void check_buffer(const fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                  std::uint64_t access) {
  if (lacks("local")) return;
  const auto* region = static_cast<const Region*>(descriptor);
  const auto* first = static_cast<const char*>(buffer);
  require(regions.contains(region), "a buffer has no descriptor");
  require(region->enabled && region->endpoint == &endpoint->fid, "a region is not enabled here");
  require(region->first <= first && first + length <= region->first + region->length,
          "a buffer leaves its region");
  require((region->access & access) != 0, "a region does not allow this use");
}

template <class Call>
ssize_t post(void* context, Posted operation, std::size_t length, Call call) {
  static int calls = 0;
  require(length <= kLongest, "a transfer is longer than max_msg_size");
  require(context != nullptr && !posted.contains(context), "a context is missing or in use");
  const ssize_t result = ++calls % 7 == 0 ? -FI_EAGAIN : call();
  if (result != 0) return result;
  std::memset(context, kScribble, sizeof(fi_context2));
  posted[context] = operation;
  return 0;
}

void retire(void* context) {
  const auto entry = posted.extract(context);
  if (!entry) return;
  if (const Region* target = entry.mapped().device_target)
    copy_by_gpu(target->first, target->copy.data(), target->length);
  const auto* bytes = static_cast<const unsigned char*>(context);
  require(std::count(bytes, bytes + sizeof(fi_context2), kScribble) == sizeof(fi_context2),
          "a context was changed while the provider had it");
}

ssize_t receive(fid_ep* endpoint, void* buffer, std::size_t length, void* descriptor,
                fi_addr_t from, void* context) {
  check_buffer(endpoint, buffer, length, descriptor, FI_RECV);
  return post(context, {&endpoint->fid, descriptor}, length, [&] {
    return message_calls.real.recv(endpoint, buffer, length, nullptr, from, context);
  });
}

ssize_t send_parts(fid_ep* endpoint, const iovec* parts, void** descriptors, std::size_t count,
                   fi_addr_t to, void* context) {
  static bool announced = false;
  if (!std::exchange(announced, true)) std::fputs("strict provider: first message\n", stderr);
  std::size_t length = 0;
  for (std::size_t i = 0; i < count; ++i) {
    check_buffer(endpoint, parts[i].iov_base, parts[i].iov_len, descriptors[i], FI_SEND);
    length += parts[i].iov_len;
  }
  return post(context, {&endpoint->fid, nullptr}, length, [&] {
    return message_calls.real.sendv(endpoint, parts, nullptr, count, to, context);
  });
}

ssize_t send_whole(fid_ep* endpoint, const void* buffer, std::size_t length, void* descriptor,
                   fi_addr_t to, void* context) {
  const iovec part{const_cast<void*>(buffer), length};
  return send_parts(endpoint, &part, &descriptor, 1, to, context);
}

std::size_t inject_size() { return lacks("inject") ? 0 : 64; }

ssize_t inject(fid_ep* endpoint, const void* buffer, std::size_t length, fi_addr_t to) {
  require(length <= inject_size(), "an inject is longer than inject_size");
  return message_calls.real.inject(endpoint, buffer, length, to);
}

ssize_t read_remote(fid_ep* endpoint, void* buffer, std::size_t length, void* descriptor,
                    fi_addr_t from, std::uint64_t address, std::uint64_t key, void* context) {
  const std::uint64_t first = key & ((std::uint64_t{1} << kAddressBits) - 1);
  require(!lacks("rma"), "RMA was not asked for");
  require(key != FI_KEY_NOTAVAIL && address >= first, "a read has no key or no virtual address");
  check_buffer(endpoint, buffer, length, descriptor, FI_READ);
  auto* const region = static_cast<Region*>(descriptor);
  const bool to_gpu = region != nullptr && !region->copy.empty();
  if (to_gpu) buffer = region->copy.data() + (static_cast<char*>(buffer) - region->first);
  return post(context, {&endpoint->fid, nullptr, to_gpu ? region : nullptr}, length, [&] {
    return rma_calls.real.read(endpoint, buffer, length, nullptr, from, address - first, key,
                               context);
  });
}

ssize_t cancel(fid* /*endpoint*/, void* context) {
  retire(context);  // nothing is read from the queue between this and the endpoint's close
  return 0;
}

int close_endpoint(fid* endpoint) {
  for (const Region* region : regions) {
    require(region->endpoint != endpoint, "an endpoint closed before a region that is bound to it");
  }
  std::erase_if(posted, [&](const auto& entry) { return entry.second.endpoint == endpoint; });
  return endpoint_base_calls.real.close(endpoint);
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** out, void* context) {
  // The tcp provider opens an endpoint of its own for each connection.
  if (info->ep_attr->type != FI_EP_RDM)
    return domain_calls.real.endpoint(domain, info, out, context);
  if (const int result = domain_calls.real.endpoint(domain, tcp_info, out, context)) return result;
  endpoint_base_calls.apply((*out)->fid.ops, [](fi_ops& calls) { calls.close = close_endpoint; });
  endpoint_calls.apply((*out)->ops, [](fi_ops_ep& calls) { calls.cancel = cancel; });
  rma_calls.apply((*out)->rma, [](fi_ops_rma& calls) { calls.read = read_remote; });
  message_calls.apply((*out)->msg, [](fi_ops_msg& calls) {
    calls.recv = receive;
    calls.send = send_whole;
    calls.sendv = send_parts;
    calls.inject = inject;
  });
  return 0;
}

ssize_t read_queue(fid_cq* queue, void* buffer, std::size_t room) {
  auto* entries = static_cast<fi_cq_msg_entry*>(buffer);
  const ssize_t count = queue_calls.real.read(queue, buffer, room);
  for (ssize_t i = 0; i < count; ++i) retire(entries[i].op_context);
  if (count > 0) std::reverse(entries, entries + count);
  return count;
}

ssize_t read_error(fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t flags) {
  const ssize_t count = queue_calls.real.readerr(queue, entry, flags);
  if (count == 1) retire(entry->op_context);
  return count;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** out, void* context) {
  // Under 1.17 the real one's descriptor stays readable, which only Tern's rule for `net` allows.
  const bool can_wait = !lacks("wait") && std::strcmp(tcp_info->fabric_attr->prov_name, "net") != 0;
  if (attributes->wait_obj != FI_WAIT_NONE && !can_wait) return -FI_ENOSYS;
  if (const int result = domain_calls.real.cq_open(domain, attributes, out, context)) return result;
  queue_calls.apply((*out)->ops, [](fi_ops_cq& calls) {
    calls.read = read_queue;
    calls.readerr = read_error;
  });
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* /*info*/, fid_domain** out, void* context) {
  if (const int result = fabric_calls.real.domain(fabric, tcp_info, out, context)) return result;
  registration_calls.apply((*out)->mr, [](fi_ops_mr& calls) {
    calls.reg = register_memory;
    calls.regattr = register_gpu;
  });
  domain_calls.apply((*out)->ops, [](fi_ops_domain& calls) {
    calls.cq_open = open_queue;
    calls.endpoint = open_endpoint;
  });
  return 0;
}

int open_fabric(fi_fabric_attr* /*attributes*/, fid_fabric** out, void* context) {
  if (const int result = fi_fabric(tcp_info->fabric_attr, out, context)) return result;
  fabric_calls.apply((*out)->ops, [](fi_ops_fabric& calls) { calls.domain = open_domain; });
  return 0;
}

fi_info* find_tcp(std::uint32_t version) {
  const char* address = std::getenv("STRICT_ADDRESS");
  fi_info* found = nullptr;
  for (const char* name : {"net", "tcp"}) {
    fi_info* hints = fi_allocinfo();
    hints->caps = FI_MSG | FI_RMA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = strdup(name);
    fi_info* first = nullptr;
    fi_getinfo(version, address != nullptr ? address : "127.0.0.1", nullptr, FI_SOURCE, hints,
               &first);
    for (const fi_info* info = first; info != nullptr && found == nullptr; info = info->next) {
      if (std::string_view(info->fabric_attr->prov_name) == name) found = fi_dupinfo(info);
    }
    fi_freeinfo(first);
    fi_freeinfo(hints);
  }
  return found;
}

int get_info(std::uint32_t version, const char* /*node*/, const char* /*service*/,
             std::uint64_t /*flags*/, const fi_info* hints, fi_info** out) {
  const int rules = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT |
                    (lacks("local") ? 0 : FI_MR_LOCAL) |
                    (hints != nullptr && (hints->caps & FI_HMEM) != 0 ? FI_MR_HMEM : 0);
  const std::uint64_t modes = FI_CONTEXT2 | FI_RX_CQ_DATA;
  if (hints == nullptr || hints->ep_attr->type != FI_EP_RDM || (hints->mode & modes) != modes ||
      (hints->domain_attr->mr_mode & rules) != rules ||
      ((hints->caps & FI_RMA) != 0 && lacks("rma"))) {
    return -FI_ENODATA;
  }
  if (tcp_info == nullptr) tcp_info = find_tcp(version);
  if (tcp_info == nullptr) return -FI_ENODATA;
  fi_info* info = *out = fi_dupinfo(tcp_info);
  std::free(std::exchange(info->fabric_attr->prov_name, nullptr));  // libfabric fills in ours
  info->caps = hints->caps;
  info->mode = modes;
  info->addr_format = FI_FORMAT_UNSPEC;
  info->domain_attr->mr_mode = rules;
  info->ep_attr->max_msg_size = kLongest;
  info->tx_attr->inject_size = inject_size();
  return 0;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  static fi_provider provider{FI_VERSION(1, 0), fi_version(), {},   "strict",
                              get_info,         open_fabric,  [] {}};
  return &provider;
}

#include "netmod/ofi/fabric.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>

#include "netmod/ofi/leftovers.hpp"
#include "netmod/proof.hpp"
#include "util/cpu.hpp"
#include "util/error.hpp"
#include "util/memcheck.hpp"
#include "util/secret.hpp"

namespace tern::netmod::ofi {
namespace {

constexpr std::size_t kMaxNameBytes = 512;
constexpr std::size_t kReceives = 32;
// Where unregistered memory can be sent, a message may be this long and is copied only on arrival.
constexpr std::size_t kLongMessageBytes = kMaxBufferedPayload + 128;
// Where each message is one system call, whatever its length.
constexpr std::size_t kGatherBytesOverStream = 65536;
// Up to here, a copy on arrival costs less than a second message.
constexpr std::size_t kLongestUnpushed = std::size_t{96} * 1024;
// The provider reads 9,000 bytes ahead, but never past the end of a message this long. So a remote
// region is seen, and its receive posted, before the provider meets the push and buffers it or
// stalls.
constexpr std::size_t kShortestBeforePush = 16384;

void check(ssize_t result, const char* call) {
  if (result < 0) {
    fail(MPI_ERR_OTHER, "libfabric's {} failed: {}", call, fi_strerror(static_cast<int>(-result)));
  }
}

// Runs a libfabric call that makes an object, and passes on its result.
template <class Object, class Open>
int open_into(Owned<Object>& owner, Open open) noexcept {
  Object* object = nullptr;
  const int result = open(&object);
  if (result == 0) owner.reset(object);
  return result;
}

void* descriptor_of(const Owned<fid_mr>& region) noexcept {
  return region ? fi_mr_desc(region.get()) : nullptr;
}

// A provider may do its sending here.
ssize_t read_queue(fid_cq* queue, std::span<fi_cq_msg_entry> entries) noexcept {
  const memcheck::Silence silence;
  return fi_cq_read(queue, entries.data(), entries.size());
}

}  // namespace

Fabric::Fabric(const Choice& choice)
    : info_(fi_dupinfo(choice.info.get())),
      over_sockets_(choice.ip),
      key_source_(make_random<Secret>()) {
  if (!info_) check(-FI_ENOMEM, "fi_dupinfo");
  fi_info* const wanted = info_.get();
  check(open_into(fabric_, [&](auto out) { return fi_fabric(wanted->fabric_attr, out, nullptr); }),
        "fi_fabric");
  check(
      open_into(domain_, [&](auto out) { return fi_domain(fabric_.get(), wanted, out, nullptr); }),
      "fi_domain");
  fi_av_attr table{};
  table.type = wanted->domain_attr->av_type;
  check(open_into(addresses_,
                  [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); }),
        "fi_av_open");
  open_queue();
  check(open_into(endpoint_,
                  [&](auto out) { return fi_endpoint(domain_.get(), wanted, out, nullptr); }),
        "fi_endpoint");
  check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(endpoint_.get()), "fi_enable");

  std::size_t length = kMaxNameBytes;
  name_.resize(length);
  check(fi_getname(&endpoint_->fid, name_.data(), &length), "fi_getname");
  name_.resize(length);
  janitor_ = start_janitor(name_);

  suit_provider();
  for (std::size_t i = 0; i < std::min(kReceives, wanted->rx_attr->size); ++i) {
    Operation& receive = operations_.emplace_back();
    receive.kind = Operation::Kind::receive;
    give_buffer(receive, message_limit_, FI_RECV);
    unposted_receives_.push_back(&receive);
  }
  post_receives();
  if (!over_sockets_) return;
  claim_sockets(std::as_bytes(std::span(name_)));
  close_claimed_on_exec();
}

// A region that is bound to the endpoint must close before it. Any other closes after.
Fabric::~Fabric() {
  if (over_sockets_) unclaim_sockets(std::as_bytes(std::span(name_)));
  for (const auto& [address, name] : claimed_) unclaim_sockets(name);
  if (!demands(FI_MR_ENDPOINT)) return;
  for (Operation& operation : operations_) {
    if (operation.kind == Operation::Kind::receive || (operation.posted && !operation.finished)) {
      fi_cancel(&endpoint_->fid, static_cast<fi_context2*>(&operation));
    }
    operation.region.reset();
    operation.buffer_region.reset();
  }
}

void Fabric::suit_provider() {
  if (provider() == "sockets") {
    // It waits for a whole header before it reads any of it, so it sticks if its TCP window shuts.
    most_unconfirmed_ = 4;
  } else if (!demands(FI_MR_LOCAL) && info_->tx_attr->iov_limit >= 2) {
    message_limit_ = std::min(kLongMessageBytes, info_->ep_attr->max_msg_size);
    if (is_stream_provider(provider())) {
      gather_limit_ = kGatherBytesOverStream;
      // A read would leave the stream idle for a round trip before each payload.
      pushes_ = (info_->caps & FI_TAGGED) != 0;
      if (pushes_) message_limit_ = std::min(message_limit_, kLongestUnpushed);
    }
  }
  // In libfabric 2.6 an endpoint of the same process crashes on a long message from a peer whose
  // request for a connection it has not yet seen.
  both_speak_first_ = provider() == "shm";
  // Its fi_trywait does nothing.
  wait_descriptor_sticks_ = provider().starts_with("net");
}

void Fabric::open_queue() {
  fi_cq_attr attributes{};
  attributes.format = FI_CQ_FORMAT_MSG;
  attributes.wait_obj = FI_WAIT_FD;
  const auto open = [&](auto out) { return fi_cq_open(domain_.get(), &attributes, out, nullptr); };
  if (open_into(queue_, open) == 0) {
    if (fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_) != 0) wait_descriptor_ = -1;
    return;
  }
  attributes.wait_obj = FI_WAIT_NONE;
  check(open_into(queue_, open), "fi_cq_open");
}

std::uint64_t Fabric::fingerprint() const {
  const std::string traits =
      fmt::format("2 {} {} {} {} {} {} {}", provider(), info_->ep_attr->protocol,
                  info_->ep_attr->protocol_version, info_->addr_format, message_limit_,
                  has_remote_regions(), pushes_);
  return siphash(Secret{}, std::as_bytes(std::span(traits)));
}

std::optional<fi_addr_t> Fabric::add_address(std::span<const std::byte> name) noexcept {
  if (name.empty() || name.size() > kMaxNameBytes) return std::nullopt;
  // The provider is told no length, so it must find zeros wherever it reads on.
  alignas(std::uint64_t) std::byte padded[kMaxNameBytes + 1] = {};
  std::memcpy(padded, name.data(), name.size());
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(addresses_.get(), padded, 1, &address, 0, nullptr) != 1) return std::nullopt;
  if (over_sockets_ && claimed_.try_emplace(address, name.begin(), name.end()).second)
    claim_sockets(name);
  return address;
}

void Fabric::remove_address(fi_addr_t address) noexcept {
  fi_av_remove(addresses_.get(), &address, 1, 0);
  if (const auto entry = claimed_.extract(address)) unclaim_sockets(entry.mapped());
}

// A key or tag is all that guards the memory from a stranger, so ours cannot be guessed. Providers
// keep the top bit for themselves.
std::uint64_t Fabric::new_key(std::size_t bytes) noexcept {
  return prove(key_source_, ++keys_made_) >> (65 - 8 * std::clamp<std::size_t>(bytes, 1, 8));
}

int Fabric::register_memory(const void* bytes, std::size_t length, std::uint64_t access,
                            Owned<fid_mr>& region, std::optional<int> device) noexcept {
  const std::uint64_t key = new_key(info_->domain_attr->mr_key_size);
  int result = open_into(region, [&](auto out) {
    if (!device) return fi_mr_reg(domain_.get(), bytes, length, access, 0, key, 0, out, nullptr);
    const iovec range{const_cast<void*>(bytes), length};
    fi_mr_attr attributes{};
    attributes.mr_iov = &range;
    attributes.iov_count = 1;
    attributes.access = access;
    attributes.requested_key = key;
    attributes.iface = FI_HMEM_CUDA;
    attributes.device.cuda = *device;
    return fi_mr_regattr(domain_.get(), &attributes, 0, out);
  });
  if (result == 0 && demands(FI_MR_ENDPOINT)) {
    result = fi_mr_bind(region.get(), &endpoint_->fid, 0);
    if (result == 0) result = fi_mr_enable(region.get());
    if (result != 0) region.reset();
  }
  return result;
}

void Fabric::give_buffer(Operation& operation, std::size_t bytes, std::uint64_t access) {
  operation.buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
  if (demands(FI_MR_LOCAL)) {
    check(register_memory(operation.buffer.get(), bytes, access, operation.buffer_region),
          "fi_mr_reg");
  }
}

Operation& Fabric::new_operation(Operation::Kind kind) {
  if (spare_.empty()) {
    give_buffer(operations_.emplace_back(), gather_limit_, FI_SEND);
    spare_.push_back(&operations_.back());
  }
  Operation& operation = *spare_.back();
  spare_.pop_back();
  operation.kind = kind;
  return operation;
}

void Fabric::recycle(Operation& operation) noexcept {
  operation.region.reset();
  operation.borrowed = {};
  operation.posted = operation.finished = false;
  spare_.push_back(&operation);
}

// The kernel copies a remote region into a fresh page, just behind the provider's header, with `rep
// movsb`. Some processors run that three times slower if its two sides lie a few bytes apart in
// their pages, as they would for a buffer that starts a page. So a remote region starts in the
// middle of one.
std::size_t Fabric::lead_before_remote_region(const std::byte* first,
                                              std::size_t carried) const noexcept {
  if (!over_sockets_) return 0;
  const std::size_t least = pushes_ ? std::max(kShortestBeforePush, carried) - carried : 0;
  return least + (kPage / 2 - reinterpret_cast<std::uintptr_t>(first) - least) % kPage;
}

std::optional<RemoteRegion> Fabric::expose(Operation& operation,
                                           std::span<const std::byte> bytes) noexcept {
  const std::size_t length = std::min(bytes.size(), info_->ep_attr->max_msg_size);
  if (pushes_) return RemoteRegion{0, new_key(sizeof(RemoteRegion::key)), length};
  if (register_memory(bytes.data(), length, FI_REMOTE_READ, operation.region) != 0)
    return std::nullopt;
  return remote_region_on(operation, bytes.first(length));
}

RemoteRegion Fabric::remote_region_on(const Operation& operation,
                                      std::span<const std::byte> bytes) const noexcept {
  return {demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(bytes.data()) : 0,
          fi_mr_key(operation.region.get()), bytes.size()};
}

bool Fabric::register_whole(Operation& operation, const FabricNetmod::Memory& memory,
                            std::uint64_t access) noexcept {
  const auto [bytes, device] = memory;
  return reaches_gpus() && bytes.size() <= info_->ep_attr->max_msg_size &&
         register_memory(bytes.data(), bytes.size(), access, operation.region, device) == 0;
}

ssize_t Fabric::inject(fi_addr_t to, std::span<const std::byte> message) noexcept {
  const memcheck::Silence silence;
  return fi_inject(endpoint_.get(), message.data(), message.size(), to);
}

ssize_t Fabric::send(fi_addr_t to, Operation& operation) noexcept {
  const memcheck::Silence silence;
  fi_context2* context = &operation;
  if (operation.kind == Operation::Kind::fetch) {
    return read(to, operation, operation.source, const_cast<std::byte*>(operation.borrowed.data()));
  }
  if (operation.kind == Operation::Kind::push) {
    return fi_tsend(endpoint_.get(), operation.borrowed.data(), operation.borrowed.size(), nullptr,
                    to, operation.tag, context);
  }
  if (operation.borrowed.empty()) {
    return fi_send(endpoint_.get(), operation.buffer.get(), operation.length,
                   descriptor_of(operation.buffer_region), to, context);
  }
  const iovec parts[] = {
      {operation.buffer.get(), operation.length},
      {const_cast<std::byte*>(operation.borrowed.data()), operation.borrowed.size()}};
  void* descriptors[2] = {};
  return fi_sendv(endpoint_.get(), parts, descriptors, 2, to, context);
}

ssize_t Fabric::read(fi_addr_t from, Operation& operation, const RemoteRegion& remote_region,
                     void* place) noexcept {
  fi_context2* context = &operation;
  operation.length = remote_region.length;
  memcheck::mark_defined(place, remote_region.length);
  if (pushes_) {
    return fi_trecv(endpoint_.get(), place, remote_region.length, nullptr, FI_ADDR_UNSPEC,
                    remote_region.key, 0, context);
  }
  if (demands(FI_MR_LOCAL) && !operation.region) {
    if (const int result = register_memory(place, remote_region.length, FI_READ, operation.region))
      return result;
  }
  return fi_read(endpoint_.get(), place, remote_region.length, descriptor_of(operation.region),
                 from, remote_region.address, remote_region.key, context);
}

void Fabric::cancel(Operation& read) noexcept {
  if (pushes_) fi_cancel(&endpoint_->fid, static_cast<fi_context2*>(&read));
}

void Fabric::post_receives() noexcept {
  while (!unposted_receives_.empty()) {
    Operation& receive = *unposted_receives_.back();
    memcheck::mark_defined(receive.buffer.get(), message_limit_);
    if (fi_recv(endpoint_.get(), receive.buffer.get(), message_limit_,
                descriptor_of(receive.buffer_region), FI_ADDR_UNSPEC,
                static_cast<fi_context2*>(&receive)) != 0) {
      return;
    }
    unposted_receives_.pop_back();
  }
}

bool Fabric::progress(Listener& listener) noexcept {
  // Left until now, so that it did not delay the reply to what had arrived.
  post_receives();
  fi_cq_msg_entry entries[32];
  const ssize_t count = read_queue(queue_.get(), entries);
  for (ssize_t i = 0; i < count; ++i) complete(listener, entries[i].op_context, entries[i].len, 0);
  if (count != -FI_EAVAIL) return count > 0;
  fi_cq_err_entry trouble{};
  if (fi_cq_readerr(queue_.get(), &trouble, 0) == 1) {
    complete(listener, trouble.op_context, 0, trouble.err != 0 ? std::abs(trouble.err) : FI_EOTHER);
  }
  return true;
}

void Fabric::complete(Listener& listener, void* context, std::size_t length, int error) noexcept {
  if (context == nullptr) return;  // an inject failed; its connection's watchdog will notice
  auto& operation = static_cast<Operation&>(*static_cast<fi_context2*>(context));
  if (operation.in_wreck) {
    operation.finished = true;
    return;
  }
  if (pushes_ && operation.kind == Operation::Kind::read && error == 0 &&
      length != operation.length) {
    error = FI_EMSGSIZE;
  }
  if (operation.kind != Operation::Kind::receive) {
    return operation.connection != nullptr ? listener.finished(operation, error)
                                           : recycle(operation);
  }
  if (error == 0) listener.arrived({operation.buffer.get(), std::min(length, message_limit_)});
  unposted_receives_.push_back(&operation);
}

bool Fabric::may_sleep() noexcept {
  post_receives();
  fid* queue = &queue_->fid;
  if (wait_descriptor_ < 0) return true;
  if (wait_descriptor_sticks_) return read_queue(queue_.get(), {}) == -FI_EAGAIN;
  return fi_trywait(fabric_.get(), &queue, 1) != -FI_EAGAIN;
}

}  // namespace tern::netmod::ofi

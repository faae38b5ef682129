// One libfabric endpoint and what goes with it. All that the provider's mode bits demand is done
// here: contexts, registration, keys and remote addresses.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "netmod/fabric_netmod.hpp"
#include "netmod/ofi/providers.hpp"
#include "netmod/outbox.hpp"
#include "util/descriptor.hpp"

namespace tern::netmod::ofi {

struct CloseObject {
  template <class Object>
  void operator()(Object* object) const noexcept {
    fi_close(&object->fid);
  }
};
template <class Object>
using Owned = std::unique_ptr<Object, CloseObject>;

// Bytes that go straight to their place: the peer reads them, or they follow in a tagged message.
struct RemoteRegion {
  std::uint64_t address;
  std::uint64_t key;  // or tag
  std::uint64_t length;
};

class Connection;

// It stays where it is, with its buffer, until the provider is done.
struct Operation : fi_context2 {
  enum class Kind {
    send,
    receive,
    push,   // sends a remote region's bytes
    read,   // takes them, whether or not they are pushed
    fetch,  // fills `borrowed` from `source`, where either may be on a GPU
  };

  Kind kind = Kind::send;
  std::unique_ptr<std::byte[]> buffer;
  Owned<fid_mr> buffer_region;
  std::size_t length = 0;               // of what the buffer holds, or of a read
  std::span<const std::byte> borrowed;  // sent after it
  Owned<fid_mr> region;                 // the user's memory, which one side reads
  std::uint64_t tag = 0;                // of a push
  RemoteRegion source{};
  bool posted = false;
  bool finished = false;
  bool in_wreck = false;  // which waits for it to finish

  Connection* connection = nullptr;  // null once the connection has given up on it
  std::uint32_t number = 0;
  Receipts receipts;
};

class Fabric {
 public:
  class Listener {
   public:
    virtual void arrived(std::span<const std::byte> message) noexcept = 0;
    // Only while it has a connection. `error` is a positive libfabric error number, or 0.
    virtual void finished(Operation& operation, int error) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  explicit Fabric(const Choice& choice);
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  [[nodiscard]] std::string_view provider() const noexcept { return info_->fabric_attr->prov_name; }
  // Equal where two endpoints speak the same protocol.
  [[nodiscard]] std::uint64_t fingerprint() const;
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::size_t inject_limit() const noexcept { return info_->tx_attr->inject_size; }
  // The bytes in a send's own buffer.
  [[nodiscard]] std::size_t gather_limit() const noexcept { return gather_limit_; }
  [[nodiscard]] std::size_t message_limit() const noexcept { return message_limit_; }
  // How far a sender may run ahead, in messages. Providers would buffer any number.
  [[nodiscard]] std::uint32_t most_unconfirmed() const noexcept { return most_unconfirmed_; }
  [[nodiscard]] bool can_borrow() const noexcept { return message_limit_ > gather_limit_; }
  [[nodiscard]] bool has_remote_regions() const noexcept {
    return pushes_ || (info_->caps & FI_RMA) != 0;
  }
  [[nodiscard]] bool reaches_gpus() const noexcept {
    return (info_->caps & (FI_HMEM | FI_RMA)) == (FI_HMEM | FI_RMA) && !pushes_;
  }
  // Whether a remote region's bytes follow it unasked.
  [[nodiscard]] bool pushes() const noexcept { return pushes_; }
  // How many bytes from there on belong in the message before a remote region, which has `carried`
  // so far.
  [[nodiscard]] std::size_t lead_before_remote_region(const std::byte* first,
                                                      std::size_t carried) const noexcept;
  // Whether two endpoints should both send at first contact, rather than one of them.
  [[nodiscard]] bool both_speak_first() const noexcept { return both_speak_first_; }

  std::optional<fi_addr_t> add_address(std::span<const std::byte> name) noexcept;
  void remove_address(fi_addr_t address) noexcept;

  // Throws if memory cannot be registered.
  Operation& new_operation(Operation::Kind kind);
  void recycle(Operation& operation) noexcept;

  // Makes a remote region of the first bytes. Unless they are pushed, it lasts as long as the
  // operation keeps its region.
  std::optional<RemoteRegion> expose(Operation& operation,
                                     std::span<const std::byte> bytes) noexcept;

  // Gives the operation a region for that access. False if one transfer cannot take the memory.
  bool register_whole(Operation& operation, const FabricNetmod::Memory& memory,
                      std::uint64_t access) noexcept;
  // On bytes that are the operation's region.
  [[nodiscard]] RemoteRegion remote_region_on(const Operation& operation,
                                              std::span<const std::byte> bytes) const noexcept;

  // Each gives 0, -FI_EAGAIN or another negative error.
  ssize_t inject(fi_addr_t to, std::span<const std::byte> message) noexcept;
  ssize_t send(fi_addr_t to, Operation& operation) noexcept;
  ssize_t read(fi_addr_t from, Operation& operation, const RemoteRegion& remote_region,
               void* place) noexcept;

  // Only a read that has not begun can be cancelled. It still finishes.
  void cancel(Operation& read) noexcept;

  // Says whether anything finished.
  bool progress(Listener& listener) noexcept;

  // -1 if the provider has no wait object.
  [[nodiscard]] int wait_descriptor() const noexcept { return wait_descriptor_; }
  // If so, it stays readable after its first event, and only its edges mean anything.
  [[nodiscard]] bool wait_descriptor_sticks() const noexcept { return wait_descriptor_sticks_; }
  bool may_sleep() noexcept;

 private:
  // What most providers send without a protocol of their own.
  static constexpr std::size_t kShortMessageBytes = 16384;

  [[nodiscard]] bool demands(int mode) const noexcept {
    return (info_->domain_attr->mr_mode & mode) != 0;
  }
  void open_queue();
  void suit_provider();
  std::uint64_t new_key(std::size_t bytes) noexcept;
  int register_memory(const void* bytes, std::size_t length, std::uint64_t access,
                      Owned<fid_mr>& region, std::optional<int> device = {}) noexcept;
  void give_buffer(Operation& operation, std::size_t bytes, std::uint64_t access);
  void post_receives() noexcept;
  void complete(Listener& listener, void* context, std::size_t length, int error) noexcept;

  // Closed in the reverse of this order.
  Descriptor janitor_;
  Info info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  std::deque<Operation> operations_;
  Owned<fid_ep> endpoint_;

  std::vector<Operation*> spare_;
  std::vector<Operation*> unposted_receives_;
  std::string name_;
  std::map<fi_addr_t, std::vector<std::byte>> claimed_;  // peers' names, if over sockets
  std::size_t gather_limit_ = kShortMessageBytes;
  std::size_t message_limit_ = kShortMessageBytes;
  std::uint32_t most_unconfirmed_ = 512;
  bool pushes_ = false;
  bool over_sockets_;
  bool both_speak_first_ = false;
  int wait_descriptor_ = -1;
  bool wait_descriptor_sticks_ = false;
  Secret key_source_;
  std::uint64_t keys_made_ = 0;
};

}  // namespace tern::netmod::ofi

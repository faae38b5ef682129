// A request: the state of one send or receive, or the handle of something a higher layer runs. It
// lies on at most one list, which its stage names, and its channel guards it.
//
// Requests come from their channel's pool and never move. An index, which is unique in the process,
// names one in handles and on the wire.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "mpid/ch3/core/context.hpp"
#include "mpid/ch3/core/packet.hpp"
#include "mpid/ch3/core/payload.hpp"
#include "mpid/ch3/core/task.hpp"
#include "mpid/ch3/core/vc.hpp"
#include "mpid/nemesis/ticket_pool.hpp"
#include "mpid/trace/tracer.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

class Explanation;
class RequestPool;
struct Request;

struct Status {
  int source = MPI_ANY_SOURCE;
  int tag = MPI_ANY_TAG;
  std::size_t bytes = 0;
  int error = MPI_SUCCESS;  // a code from record_error
  bool cancelled = false;
  bool recorded = false;  // the request's `transfer` describes it
};

// What a request does that is not a plain send or receive. The request owns it.
class Operation : public Disposable {
 public:
  ~Operation() override = default;

  // Whether the calls that are given its request, and its destructor, need the whole library or
  // only its channel.
  [[nodiscard]] virtual bool needs_library() const noexcept { return true; }
  // A persistent request stays after completion, inactive until it is started again.
  [[nodiscard]] virtual bool persistent() const noexcept { return false; }
  // Called with the request just made active and incomplete.
  virtual void start(Request& /*request*/) {}
  // The default refuses, as the standard demands for collectives.
  virtual void cancel(Request& request);
  // Called by a wait or test that is about to report completion; may change the status.
  virtual void conclude(Request& /*request*/) {}
  // Called when the user gives the handle up, through completion or MPI_Request_free.
  virtual void abandon(Request& /*request*/) {}
  // Says what the incomplete request waits for, unless it is itself a transfer.
  virtual void explain(Explanation& /*why*/) const {}
};

struct Request : Link<>, Link<Request> {
  enum class Stage : std::uint8_t {
    vacant,     // in the pool
    idle,       // no transfer is under way
    probed,     // stands for a message that a matched probe took
    probing,    // stands for a blocking probe
    posted,     // a receive in its context's queue
    arriving,   // a matched receive with data to come
    queued,     // in a queue of its VC, with `packet` to send
    rts_sent,   // a rendezvous send that awaits the receiver
    sharing,    // a send whose data both ends are copying
    in_netmod,  // a send whose packet a netmod holds
    copying,    // this process's GPU or card is moving the data, and `packet` follows
  };

  // These five use the process's device, so ch3/requests.cpp defines them.
  //
  // An incomplete request for an operation, which calls complete() when it is done. The context,
  // which may be null, is kept alive and chooses the channel and the error handler. A persistent
  // operation's request starts inactive and complete.
  static Request& make(Context* context, std::unique_ptr<Operation> operation);
  // A request that is already complete.
  static Request& make_complete(Context* context, const Status& status = {});
  // The request with that handle, or null.
  static Request* find(MPI_Request handle) noexcept;
  static Request* find_even_if_released(MPI_Request handle) noexcept;
  static Request* find_even_if_vacant(MPI_Request handle) noexcept;

  static std::uint32_t index_of(MPI_Request handle) noexcept {
    return static_cast<std::uint32_t>(handle) ^ kHandleBits;
  }
  [[nodiscard]] MPI_Request handle() const noexcept {
    return static_cast<MPI_Request>(kHandleBits | index);
  }

  // Marks it complete. If it has been released it is destroyed here, with its operation.
  void complete() noexcept;
  // The same with the failure of that process, for one that is on no list.
  void complete_as_failed(const Vc& lost) noexcept;
  // Gives it up. It is destroyed now if complete, and otherwise at completion.
  void release() noexcept;

  static constexpr std::uint32_t kHandleBits = 0x80000000U | MPI_REQUEST_NULL;
  // The handle that every send shares if it was complete as soon as it started.
  static constexpr auto kCompletedSend = static_cast<MPI_Request>(kHandleBits);
  static constexpr std::uint32_t kIndexLimit = 1U << 26;

  bool done = false;
  bool active = true;    // false only for a persistent request between uses
  bool released = true;  // as is one in the pool
  Stage stage = Stage::vacant;
  std::uint32_t index = 0;
  Status status;
  Context* context = nullptr;  // counted
  std::unique_ptr<Operation> operation;
  RequestPool* pool = nullptr;

  // The rest belongs to the device.

  enum Duty : std::uint16_t {  // what completion has to undo or report
    kAwaitsNetmod = 1,         // counted in its pool's netmod_waits
    kHeldBack = 2,             // counted in the gauge of held sends
    kRefused = 4,              // an eager send that the receiver's budget made a rendezvous
    kTracked = 8,
    kAwaitsDataEnd = 16,  // a receive from a GPU
    kExposed = 32,        // a send whose data the receiver's card may read
    kWakesTasks = 64,
    kLong = 128,          // it may own a ticket, be in a spell, or be on a list of long transfers
    kAwaitsAnswer = 256,  // counted in its VC's answers_due
    kAwaitsRing = 512,    // counted in its pool's ring_waits
  };

  // Whether complete() would do no more than finish_plainly().
  [[nodiscard]] bool is_plain() const noexcept {
    return duties == 0 && !released && !vc && payload.contiguous();
  }
  void finish_plainly() noexcept {
    done = true;
    stage = Stage::idle;
  }
  [[nodiscard]] bool tracked() const noexcept { return kTrackingBuilt && (duties & kTracked) != 0; }

  template <class Body>
  void prepare(const Header& header, const Body& contents) noexcept {
    packet = header;
    body.set(contents);
  }
  // Of a send. It says where the data lies only if that is on a GPU.
  [[nodiscard]] Rts rts() const noexcept {
    const std::uint64_t gpu = payload.gpu_id();
    Rts rts{.length = length, .send = index, .nonblocking = may_defer};
    if (gpu != 0) rts.set_data({gpu, Place::gpu});
    return rts;
  }
  // Of a request with kLong.
  [[nodiscard]] bool sends() const noexcept { return owns_ticket; }
  // Each does nothing if it has been done.
  void hold_back() noexcept;
  void stop_holding() noexcept;
  void stop_awaiting_answer() noexcept;
  void withdraw_from_fabric() noexcept;

  Header packet{};  // the next one to send, or the source and tag that a receive wants
  Payload payload;
  Ref<Vc> vc;  // a posted receive has one only beyond the segment, or for a reply
  std::uint16_t duties = 0;
  bool may_defer = false;    // the caller will be back, so a netmod may gather it with others
  bool cancellable = false;  // a posted receive that its owner is free to withdraw
  bool in_place = false;     // a send whose receiver takes its data straight into place
  bool owns_ticket = false;  // a send that has one
  bool in_spell = false;     // counted by its VC's MethodTimes
  // What a call that is given its handle must hold. It is read before that, so it changes only
  // while no user has the handle.
  ChannelSet locks = 0;
  std::uint64_t posting = 0;  // the order of posted receives, while they have an index
  std::size_t length = 0;     // all of a send's data, or all that a rendezvous moves
  PacketBody body;
  Region far;  // the other end's buffer, in a joint copy
  nemesis::TicketId ticket = 0;
  UnexpectedMessage* message = nullptr;  // what a matched probe took
  Transfer transfer;                     // for higher layers to read once status.recorded says so
  Event completion;                      // signalled only under kWakesTasks
};

// An error code that names the process and why it failed.
int failure_code(const Vc& lost) noexcept;

// The incomplete requests that only a poll of a socket can complete. While there are any, a wait
// that finds nothing else to do polls on every pass.
struct NetmodWaits {
  void begin(Request& request) noexcept {
    if ((request.duties & Request::kAwaitsNetmod) == 0) ++count;
    request.duties |= Request::kAwaitsNetmod;
    latest = &request;
  }
  void end(const Request& request) noexcept {
    --count;
    if (latest == &request) latest = nullptr;
  }
  // Where the awaited packet is likeliest to come from, or null.
  [[nodiscard]] Vc* likeliest_source() const noexcept {
    return latest != nullptr ? latest->vc.get() : nullptr;
  }

  long count = 0;
  const Request* latest = nullptr;
};

// Every channel's requests, by index. Any thread may look one up while a pool grows.
class RequestTable {
 public:
  using Chunk = std::array<Request, 256>;

  // Null if no request has that index. It may be vacant.
  [[nodiscard]] Request* at(std::uint32_t index) const noexcept {
    // Both pair with the releases in add_chunk.
    if (index >= size_.load(std::memory_order_acquire)) return nullptr;
    Request* const request = by_index_.load(std::memory_order_acquire)[index];
    if (request == nullptr) __builtin_unreachable();
    return request;
  }
  Chunk& add_chunk(RequestPool& pool);
  // Frees the chunks after the last one that has a request in use. No call may be under way.
  void shrink() noexcept;

 private:
  std::atomic<std::uint32_t> size_ = 0;
  std::atomic<Request**> by_index_ = nullptr;
  std::mutex growing_;
  std::vector<std::vector<Request*>> indices_;  // the last is by_index_; others may still be read
  std::vector<std::unique_ptr<Chunk>> chunks_;
};

// One channel's requests. The first of all, which has index 0, stands for every send that was
// complete as soon as it started.
class RequestPool {
 public:
  RequestPool(RequestTable& table, Tracer& tracer, Tasks& tasks, int channel);

  // An incomplete, idle request.
  Request& take(Context* context) {
    if (vacant_ == nullptr) [[unlikely]] {
      grow(context);
    }
    Request& request = *vacant_;
    vacant_ = static_cast<Request*>(request.Link<>::previous);
    request.done = false;
    request.active = true;
    request.released = false;
    request.stage = Request::Stage::idle;
    request.status = {};
    request.context = context;
    if (context != nullptr) context->retain();
    return request;
  }
  // The same for an operation.
  Request& take(Context* context, std::unique_ptr<Operation> operation);

  void give_back(Request& request) noexcept {
    request.released = true;
    request.stage = Request::Stage::vacant;
    if (request.operation) [[unlikely]] {
      drop_operation(request);
    }
    if (request.context != nullptr) request.context->release();
    request.Link<>::previous = vacant_;
    vacant_ = &request;
  }

  template <class Begin>
  void give_back_on_failure(Request& request, Begin begin) {
    try {
      begin();
    } catch (...) {
      give_back(request);
      throw;
    }
  }

  // Null unless it is one of this pool's, and in use.
  [[nodiscard]] Request* at(std::uint32_t index) const noexcept {
    Request* const request = table_.at(index);
    const bool own = request != nullptr && request->pool == this;
    return own && request->stage != Request::Stage::vacant ? request : nullptr;
  }

  // Visits every request in use. The visitor may take and give back requests.
  template <class Visit>
  void for_each(Visit visit) const {
    // NOLINTNEXTLINE(modernize-loop-convert): the visitor may add a chunk.
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (Request& request : *chunks_[chunk]) {
        if (request.stage != Request::Stage::vacant && request.index != 0) visit(request);
      }
    }
  }

  Tracer& tracer;
  Tasks& tasks;
  NetmodWaits netmod_waits;
  long ring_waits = 0;  // receives whose sender will not summon the helper thread for them
  nemesis::TicketPool tickets;
  bool inside_task = false;  // a task cannot be refused a request

 private:
  friend class RequestTable;

  [[gnu::noinline]] void grow(const Context* context);
  [[gnu::noinline]] void drop_operation(Request& request) const noexcept;
  void adopt(RequestTable::Chunk& chunk) noexcept;

  Request* vacant_ = nullptr;  // a stack through Link::previous, so that hot requests are reused
  RequestTable& table_;
  ChannelSet channel_;
  std::vector<RequestTable::Chunk*> chunks_;
};

}  // namespace tern::ch3

// A request: the state of one send or receive, or the handle of something a higher layer runs.
// Requests come from a pool and never move, and an index names one in handles and on the wire.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "mpid/ch3/context.hpp"
#include "mpid/ch3/packet.hpp"
#include "mpid/ch3/payload.hpp"
#include "mpid/ch3/peer.hpp"
#include "mpid/ch3/tracking.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

class Explanation;
struct Request;

struct Status {
  int source = MPI_ANY_SOURCE;
  int tag = MPI_ANY_TAG;
  std::size_t bytes = 0;
  int error = MPI_SUCCESS;  // a code from record_error
  bool cancelled = false;
  bool recorded = false;  // the request's `transfer` describes it
};

// What a request does that is not a plain send or receive. The request owns it. The wait, test,
// start, cancel and free calls use it with the library lock held.
class Operation {
 public:
  virtual ~Operation() = default;

  // A persistent request stays after completion, inactive until it is started again.
  [[nodiscard]] virtual bool persistent() const noexcept { return false; }
  // Called with the request just made active and incomplete.
  virtual void start(Request& /*request*/) {}
  // The default refuses, as the standard demands for collectives.
  virtual void cancel(Request& request);
  // Called by a wait or test that is about to report completion; may change the outcome.
  virtual void conclude(Request& /*request*/) {}
  // Called when the user gives the handle up, through completion or MPI_Request_free.
  virtual void abandon(Request& /*request*/) {}
  // Says what the incomplete request waits for (explanation.hpp), unless it is itself a transfer.
  virtual void explain(Explanation& /*why*/) const {}
};

struct Request : Link<>, Link<Request> {
  enum class Stage : std::uint8_t {
    vacant,     // in the pool
    idle,       // no transfer is under way
    probed,     // stands for a message that a matched probe took
    probing,    // stands for a blocking probe
    posted,     // a receive in its mailbox
    arriving,   // a matched receive with data to come
    queued,     // on its peer's backlog or streams, with `packet` to send
    announced,  // a rendezvous send that awaits the receiver
    in_netmod,  // a send whose packet a netmod holds
    copying,    // this process's GPU or card is moving the data, and `packet` follows
  };

  // An incomplete request for an operation, which calls complete() when it is done. The context,
  // which may be null, is kept alive and chooses the error handler. A persistent operation's
  // request starts inactive and complete.
  static Request& make(Context* context, std::unique_ptr<Operation> operation);
  // A request that is already complete.
  static Request& make_complete(Context* context, const Status& outcome = {});

  // The request with that handle, or null.
  static Request* find(MPI_Request handle) noexcept;
  static Request* find_even_if_released(MPI_Request handle) noexcept;
  [[nodiscard]] MPI_Request handle() const noexcept {
    return static_cast<MPI_Request>(kHandleBits | index);
  }

  // Marks it complete. If it has been released it is destroyed here, with its operation.
  void complete() noexcept;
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

  // The rest belongs to the device.
  enum Duty : std::uint8_t {  // what completion has to undo or report
    kAwaitsNetmod = 1,        // counted in Engine::netmod_waits
    kHeldBack = 2,            // counted in the gauge of held sends
    kRefused = 4,             // an eager send that the receiver's budget made a rendezvous
    kTracked = 8,
    kAwaitsFinish = 16,  // a receive from a GPU, whose data is good only once kFinished says so
    kExposed = 32,       // a send whose data the receiver's card may read
  };
  // Whether complete() would do no more than finish_plainly().
  [[nodiscard]] bool is_plain() const noexcept {
    return duties == 0 && !released && !peer && payload.contiguous();
  }
  void finish_plainly() noexcept {
    done = true;
    stage = Stage::idle;
  }
  [[nodiscard]] bool tracked() const noexcept { return kTrackingBuilt && (duties & kTracked) != 0; }

  Header packet{};  // the next one to send, or the source and tag that a receive wants
  Payload payload;
  Ref<Vc> peer;  // a posted receive has one only if its source is beyond the segment
  std::uint8_t duties = 0;
  bool may_defer = false;     // the caller will be back, so a netmod may gather it with others
  bool cancellable = false;   // a posted receive that its owner is free to withdraw
  std::uint64_t posting = 0;  // the order of posted receives, while they have an index
  Terms terms;                // the payload of a control packet
  UnexpectedMessage* message = nullptr;  // what a matched probe took
  Transfer transfer;                     // for higher layers to read once outcome.recorded says so
};

}  // namespace tern::ch3

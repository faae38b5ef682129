// A record of each transfer, for whoever subscribes. With no subscriber nothing is recorded.
#pragma once

#include <cstdint>
#include <utility>

#include "mpid/ch3/memory_kind.hpp"
#include "util/clock.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

class Context;

#ifdef TERN_WITHOUT_TRACKING
constexpr bool kTrackingBuilt = false;
#else
constexpr bool kTrackingBuilt = true;
#endif

// What moved the data. Both ends of a message name the same one.
enum class Transport : std::uint8_t {
  self,
  fastbox,       // one record in a ring
  queue,         // one record in the receiver's queue
  pipelined,     // several records, which the receiver copies out as the sender copies in
  cross_memory,  // the kernel's single copy
  shared_heap,   // one copy out of the sender's shared memory
  netmod,
  shared_board,   // a collective's lines in shared memory
  shared_window,  // loads, stores and atomics on another rank's window
  gpu_ipc,        // one copy by a GPU, to or from another process's device memory
  gpu_fabric,     // a card's read, to or from device memory
};

enum class Protocol : std::uint8_t { eager, rendezvous, direct };

// What a transfer is for. The collectives number themselves from first_collective.
enum class Activity : std::uint8_t {
  unlabelled,  // never reported: it becomes point_to_point or internal, by the tag
  point_to_point,
  one_sided,
  file_io,
  internal,
  first_collective,
};

// One end of one message. Transfers that failed or were cancelled have no record.
struct Transfer {
  const Context* context = nullptr;  // valid during the call to a sink
  std::uint64_t peer_job = 0;        // the other end's job, and its rank there
  int peer_rank = 0;
  int rank = 0;  // the other end's in the context
  int tag = 0;
  bool sent = false;  // else received
  Transport transport = Transport::self;
  Protocol protocol = Protocol::eager;
  Activity activity = Activity::unlabelled;
  MemoryKind source_memory = MemoryKind::unknown;
  MemoryKind destination_memory = MemoryKind::unknown;  // unknown to an eager sender
  // How many transfers these times stand for. Reading the clock would slow a short blocking
  // transfer by half, so only a sample of those is timed, unless a sink wants every time. The
  // others have weight 0 and no times.
  std::uint8_t weight = 0;
  const char* netmod = nullptr;  // its name, for Transport::netmod; valid until exit
  std::uint64_t bytes = 0;
  Nanoseconds posted = 0;   // when the call was made
  Nanoseconds started = 0;  // the same for a send; for a receive, when it met its message
  Nanoseconds ended = 0;
};

// Is told of each transfer as it ends, under the library lock and perhaps inside a packet handler:
// it must not block, start transfers or call the user's code.
class TransferSink : public Link<TransferSink> {
 public:
  enum class Times : std::uint8_t { sampled, all };

  virtual void record(const Transfer& transfer) noexcept = 0;

  // Either may be called before the device starts. Transfers under way stay as they began.
  void subscribe(Times times) noexcept;
  void unsubscribe() noexcept;

 protected:
  ~TransferSink() = default;

 private:
  Times times_ = Times::sampled;
};

namespace detail {
inline bool tracking = false;
// For each thread, since a wait lets others in.
[[gnu::tls_model("initial-exec")]] inline thread_local Activity activity = Activity::unlabelled;
}  // namespace detail

inline bool tracking() noexcept { return kTrackingBuilt && detail::tracking; }

// Labels the transfers that this thread starts within its scope. A Task needs one of its own.
class ActivityScope {
 public:
  explicit ActivityScope(Activity activity) noexcept : active_(tracking()) {
    if (active_) outer_ = std::exchange(detail::activity, activity);
  }
  ActivityScope(const ActivityScope&) = delete;
  ActivityScope& operator=(const ActivityScope&) = delete;
  ~ActivityScope() {
    if (active_) detail::activity = outer_;
  }

 private:
  bool active_;
  Activity outer_ = Activity::unlabelled;
};

// The weight of the next short transfer, as Transfer::weight describes it.
std::uint8_t next_sample_weight() noexcept;

// Tells the sinks of a transfer; for a layer that moves data without messages, while tracking().
void report_transfer(const Transfer& transfer) noexcept;

}  // namespace tern::ch3

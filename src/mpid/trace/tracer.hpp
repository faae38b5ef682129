// A record of each transfer, for whoever subscribes. With no subscriber nothing is recorded.
#pragma once

#include <tern/mpi_defs.h>

#include <cstdint>
#include <utility>

#include "util/clock.hpp"
#include "util/list.hpp"

#include "mpid/memory/memory_kind.hpp"
#include "mpid/trace/gauges.hpp"
#include "util/counted.hpp"

namespace tern::ch3 {

class Context;

// What moved the data. Both ends of a message name the same one.
enum class Transport : std::uint8_t {
  self,
  fastbox,       // one record in a ring
  queue,         // one record in the receiver's queue
  pipelined,     // several records, which the receiver copies out as the sender copies in
  cross_memory,  // the kernel's single copy
  shared_heap,   // one copy out of the sender's shared memory
  netmod,
  shared_board,   // a collective segment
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

 protected:
  ~TransferSink() = default;

 private:
  friend class Tracer;

  Times times_ = Times::sampled;
};

// With a subscriber every call holds the library lock, which guards this.
class Tracer {
 public:
  [[nodiscard]] bool on() const noexcept { return kTrackingBuilt && on_; }
  // Transfers under way stay as they began.
  void subscribe(TransferSink& sink, TransferSink::Times times) noexcept;
  void unsubscribe(TransferSink& sink) noexcept;

  // The weight of the next short transfer, as Transfer::weight describes it.
  std::uint8_t next_sample_weight() noexcept;
  [[gnu::noinline]] void report(const Transfer& transfer) noexcept;

  // An untimed blocking receive is reported with the next transfer, so that an answer to its
  // message can leave first. Its context is kept alive until then.
  void put_off_latest_receive(const Counted& context) noexcept {
    context.retain();
    put_off_context_ = &context;
  }
  [[gnu::noinline]] void report_put_off_receive() noexcept;

  Transfer latest_receive;
  Gauges gauges;  // of channel 0, and of the others too once a tool has asked for the process's

 private:
  // The first transfers are all timed, so that a short run has no estimates. The period is prime,
  // so that it does not keep step with a program's loop.
  static constexpr std::uint8_t kSamplePeriod = 61;

  bool on_ = false;
  List<TransferSink, TransferSink> sinks_;
  const Counted* put_off_context_ = nullptr;
  int wanting_all_times_ = 0;
  int still_timed_ = 4096;
  int until_sample_ = kSamplePeriod;
};

namespace detail {
// For each thread, since a wait lets others in.
[[gnu::tls_model("initial-exec")]] inline thread_local Activity activity = Activity::unlabelled;
}  // namespace detail

// Labels the transfers that this thread starts within its scope.
class ActivityLabel {
 public:
  ActivityLabel(const Tracer& tracer, Activity activity) noexcept : active_(tracer.on()) {
    if (active_) outer_ = std::exchange(detail::activity, activity);
  }
  ActivityLabel(const ActivityLabel&) = delete;
  ActivityLabel& operator=(const ActivityLabel&) = delete;
  ~ActivityLabel() {
    if (active_) detail::activity = outer_;
  }

 private:
  bool active_;
  Activity outer_ = Activity::unlabelled;
};

inline Activity activity_for(int tag) noexcept {
  if (detail::activity != Activity::unlabelled) return detail::activity;
  return tag < MPI_ANY_TAG ? Activity::internal : Activity::point_to_point;
}

}  // namespace tern::ch3

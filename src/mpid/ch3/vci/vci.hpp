// A channel, or virtual communication interface: all that a transfer touches, under one lock. It
// talks only to the channel with the same number in other processes. Only channel 0 has netmods and
// links to other jobs.
#pragma once

#include "mpid/ch3/vci/device.hpp"
#include "mpid/memory/buffer_uses.hpp"
#include "mpid/nemesis/link.hpp"
#include "mpid/nemesis/ring_lender.hpp"

namespace tern::ch3 {

struct Follower;

struct WaitingThread : Link<> {
  Waiter* waiter;
};

// The program's threads that wait on a channel, while locks are in use.
struct Waiters {
  List<WaitingThread> threads;
  int count = 0;
  bool one_polls = false;
  List<Follower> followers;
};

// Which thread was lately making progress on a channel. It writes this; any may read it.
struct alignas(nemesis::kApart) Attendance {
  std::atomic<const void*> thread = nullptr;
  std::atomic<Nanoseconds> time = 0;
};

// Where threads outnumber the CPUs, the one that a wait is for may still be running on another. A
// short spin then saves two switches of thread, and otherwise only delays them.
class SpinRecord {
 public:
  bool worth_trying() noexcept {
    if (skips_ != 0) return --skips_, false;
    if (pause_ != 0) --pause_;
    return true;
  }
  // Tries are rare for as long as most fail.
  void note_failure() noexcept { skips_ = pause_ = std::min(2 * pause_ + 2, kLongestPause); }

 private:
  static constexpr int kLongestPause = 32;

  int skips_ = 0;
  int pause_ = 0;
};

// Of the tests and probes that find nothing (progress/testing.hpp).
struct FailedTests {
  int quick_left = 0;
  Nanoseconds tick = 0;  // of the coarse clock, within which they may be quick
  Nanoseconds last_catch_up = 0;
};

// Of those that have come in.
struct RtsCounts {
  std::uint64_t answered = 0;
  std::uint64_t unexpected = 0;
};

struct alignas(nemesis::kApart) Vci {
  // Throws MPI_ERR_NO_MEM.
  Vci(Device& device, int number);
  Vci(const Vci&) = delete;
  Vci& operator=(const Vci&) = delete;
  ~Vci();

  // While this holds, connections are neither made nor ended: progress does that afterwards.
  [[nodiscard]] bool handling_packets() const noexcept {
    return handler_depth != 0 || netmods.inside_poll();
  }

  [[nodiscard]] bool has_joint_copies() const noexcept {
    return !joint_receives.empty() || !joint_sends.empty();
  }

  // Made if there is none. The second lasts as long as its job.
  Ref<Vc> vc_named(netmod::ProcessName name);
  Vc& vc_of(Process process);
  // By rank in this job. It never moves; an entry is null until vc_of() makes it.
  Vc** own_job_vcs();
  // Null if there is none.
  [[nodiscard]] Vc* known_vc(netmod::ProcessName name) const noexcept;

  // Those of a context on this channel that a packet names, or null.
  [[nodiscard]] MatchQueues* queues_for(ContextId id) const noexcept {
    return device.contexts.find(id, number);
  }

  // Those of this process that may be polling at the same time.
  [[nodiscard]] int other_threads() const noexcept;
  // Whether the threads awake on this host outnumber its usable CPUs.
  [[nodiscard]] bool outnumbered() const noexcept;
  // Whether they do, and one of them wants this CPU. Spinning is then harmful.
  bool crowded() noexcept;

  nemesis::PollList netmods;
  RequestPool requests;
  // Whether a blocking receive may spin on one ring for a moment, as of the last wait.
  bool may_spin = false;
  long failed_vcs = 0;  // ever
  int handler_depth = 0;
  Device& device;
  const int number;
  nemesis::ChannelMemory memory;
  nemesis::Queue queue;
  nemesis::ShmReceivers<Vc> receivers;
  nemesis::Links* links = nullptr;
  List<Vc> busy_vcs;  // counted
  // protocol/joint_copy.hpp's.
  List<Request, Request> joint_receives;
  List<Request, Request> joint_sends;
  List<Request, Request> streams_awaited;
  Nanoseconds streams_awaited_since = 0;  // zero until somebody has looked at the clock
  Tasks tasks;
  Account account;
  Gauges own_gauges;
  Gauges* gauges;  // the totals of its contexts: those, or the tracer's
  std::uint64_t rts_sent = 0;
  VcsByName vcs;

  nemesis::CopyBufferPool copy_buffers{memory, device.doorbell};
  nemesis::RingLender rings{memory, device.doorbell};
  List<Vc, Unanswered> unanswered;
  RtsCounts rts_counts;
  long windows_to_serve = 0;  // that span nodes
  BufferUses buffer_uses;
  PendingCount queue_pending;
  std::vector<Header> pending_ring_notices;  // that the count passed, for rings not yet adopted
  Waiters waiters;
  SpinRecord spin_record;
  FailedTests failed_tests;
  nemesis::CpuWatch cpu_watch;
  Nanoseconds last_countdown = 0;
  Nanoseconds last_cooling = 0;
  Nanoseconds last_socket_poll = 0;
  Nanoseconds attentive_until = 0;  // until then, sockets are polled every few passes
  Nanoseconds next_watch = 0;       // of the processes that receives wait for
  Nanoseconds next_visit = 0;       // to the other channels
  bool visit_found_work = false;
  Attendance attendance;

 private:
  std::vector<Vc*> own_job_vcs_;
};

// A scope in which packets from shared memory are handled.
class HandlingPackets {
 public:
  explicit HandlingPackets(Vci& vci) noexcept : vci_(vci) { ++vci.handler_depth; }
  HandlingPackets(const HandlingPackets&) = delete;
  HandlingPackets& operator=(const HandlingPackets&) = delete;
  ~HandlingPackets() { --vci_.handler_depth; }

 private:
  Vci& vci_;
};

// For these three the caller holds the library.
//
// From now on every call does, and all channels move the same gauges.
void serialize_calls(Device& device) noexcept;
template <class Visit>
void for_each_request(const Device& device, Visit visit) {
  device.for_each_vci([&](Vci& vci) { vci.requests.for_each(visit); });
}
// The program's.
int waiting_threads(const Device& device) noexcept;

// Work for the helper thread may have begun or ended there. The end of the call looks into it.
inline void note_work(const Vci& vci) noexcept {
  this_thread.news |= only_channel(vci.number);
  Locks& locks = vci.device.locks;
  if (!locks.in_use) locks.gate.has_news = 1;
}

// Something here cannot go on until that process has read what was sent to it.
inline void depend_on(Vc& vc) noexcept {
  note_work(vc.vci);
  if (vc.path != Path::segment) return;
  vc.silent_since = 0;
  if (!vc.Link<Unanswered>::linked()) vc.vci.unanswered.push_back(vc);
}

// The same until that request has been answered.
inline void await_answer(Request& request) noexcept {
  if ((request.duties & Request::kAwaitsAnswer) == 0) ++request.vc->answers_due;
  request.duties |= Request::kAwaitsAnswer;
  depend_on(*request.vc);
}

inline void await_ring(Vci& vci, Request& receive) noexcept {
  if ((receive.duties & Request::kAwaitsRing) == 0) ++vci.requests.ring_waits;
  receive.duties |= Request::kAwaitsRing;
  note_work(vci);
}

// Has waits poll the sockets for that receive if its message may come by one. A null source is any.
inline void expect_from(Vci& vci, Request& receive, const Vc* source) noexcept {
  const bool by_socket =
      source != nullptr ? source->path > Path::segment && !source->shm_receiver.ring.attached()
                        : vci.number == 0 && (vci.device.placement.may_span_nodes() ||
                                              !receive.context->destinations().within_own_job());
  if (by_socket) {
    vci.requests.netmod_waits.begin(receive);
    note_work(vci);
  } else if (source != nullptr && source->path == Path::link) {
    await_ring(vci, receive);
  }
}

// For a task that polls, or stays ready to watch the clock: a sleep after this pass ends by then.
inline void advance_tasks_at(Device& device, Nanoseconds time) noexcept {
  if (device.sleeper.looking) device.sleeper.deadline = std::min(device.sleeper.deadline, time);
}

}  // namespace tern::ch3

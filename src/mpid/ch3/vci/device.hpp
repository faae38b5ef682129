// What a process's channels have in common. It is fixed once the device has started, or else the
// library lock guards it; the exceptions say so.
#pragma once

#include <poll.h>

#include <array>

#include "mpid/ch3/core/request.hpp"
#include "mpid/ch3/match/context_table.hpp"
#include "mpid/ch3/vci/locks.hpp"
#include "mpid/ch3/vci/watch.hpp"
#include "mpid/job/placement.hpp"
#include "mpid/memory/address_map.hpp"
#include "mpid/nemesis/oversubscription.hpp"
#include "mpid/trace/explanation.hpp"

namespace tern::ch3 {

class GpuPayload;
class Network;

// The part that calls need before the device has started.
struct EarlyState {
  Locks locks;
  bool threaded = true;  // whether the program may call from several threads at once
  Tracer tracer;
  LauncherHooks hooks;
};

// While it is listed, a descriptor ends any sleep.
struct WakingDescriptor : Link<> {
  pollfd wanted;
};

// One thread sleeps for all (progress/sleep.hpp).
struct Sleeper {
  bool present = false;
  std::atomic<bool> asleep = false;  // cleared by the first to wake it, which holds any channel
  bool looking = false;              // it is making its last pass
  Nanoseconds deadline = kNever;     // that tasks have asked for in that pass
  List<WakingDescriptor> descriptors;
};

// mpiexec's question of what this rank is doing (progress/inquiry.hpp).
struct Inquiry {
  // Channel 0 guards these, though any may read the last.
  Nanoseconds next_look = 0;
  int unread = 0;  // a question that has been taken from the socket
  std::atomic<bool> open = false;

  int question = 0;  // none
  Nanoseconds noticed = 0;
  bool answered = false;
};

// progress/deadlock.cpp's. Channel 0 guards it.
class Surveys {
 public:
  virtual ~Surveys() = default;
  bool live = false;
};

class Device : public Locks::Listener {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  [[nodiscard]] netmod::ProcessName own_name() const noexcept {
    return {job.id, static_cast<std::uint64_t>(job.rank)};
  }
  [[nodiscard]] bool on_progress_thread() const noexcept {
    return progress_thread && pthread_equal(*progress_thread, pthread_self()) != 0;
  }
  template <class Visit>
  void for_each_vci(Visit visit, ChannelSet among = kLibrary) const {
    for_each_channel(among & locks.open(), [&](int channel) { visit(*vcis[channel]); });
  }

  // Opens it unless it is open. The caller holds the library. Throws MPI_ERR_NO_MEM.
  virtual Vci& open_channel(int channel) = 0;

  // The calls that go upward, for a VC whose channel is held.
  //
  // Opens the way to that process unless it is open, and says whether it is. If not, the VC has
  // failed, or a later call may succeed. One that has hung up is called again, and fails if it has
  // exited.
  virtual bool connect(Vc& vc) noexcept = 0;
  // False if this is not the moment.
  virtual bool hang_up(Vc& vc) noexcept = 0;
  // Handles a packet that this process sends to itself.
  virtual void loop_back(Vc& self, const Header& header, Bytes payload) noexcept = 0;
  // Handles a packet about a wait that has lasted. False if it makes no sense.
  virtual bool handle_stall(Vc& sender, const Header& header, Bytes payload) noexcept = 0;

  Locks& locks;
  const bool& threaded;
  Tracer& tracer;
  const LauncherHooks& hooks;
  pmi::Client& launcher;
  const pmi::JobFacts& job;
  Tuning tuning;
  Placement placement;
  Jobs jobs;
  nemesis::Segment segment;
  nemesis::Doorbell doorbell;  // channel 0 guards its states
  nemesis::Oversubscription oversubscription;
  SharedHeap heap;
  AddressMap addresses;
  ContextTable contexts;
  RequestTable requests;
  std::array<Vci*, kMostChannels> vcis{};  // null until opened
  std::array<long, kMostChannels> channel_shares{};
  Request* completed_send = nullptr;
  Network* network = nullptr;  // channel 0 guards it

  alignas(nemesis::kApart) Budget budget{tuning};
  // When a rank of this job is lost, its launcher has until then to speak first. Any channel sets
  // it.
  std::atomic<Nanoseconds> head_start_ends = 0;

  alignas(nemesis::kApart) Watch watch;
  Sleeper sleeper;
  Inquiry inquiry;
  std::unique_ptr<Surveys> surveys;
  std::atomic<bool> wants_review = false;  // set under any channel (progress/review.hpp)
  Nanoseconds next_review = 0;
  Nanoseconds holding_since = 0;  // zero until a wait has noticed held messages, and after a fetch
  Nanoseconds next_task_comparison = 0;
  std::optional<pthread_t> progress_thread;  // the one that should be running; any other ends
  List<GpuPayload, GpuPayload> unfetched_gpu_sends;

 protected:
  Device(EarlyState& early, pmi::Client& launcher, std::function<void(std::uint64_t)> forget_job);
  ~Device() = default;
};

}  // namespace tern::ch3

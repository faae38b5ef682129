// Shared memory between processes of different jobs on one host.
//
// A link is one fastbox in a memfd of its own, and the Unix socket that carried it. The sender
// makes it and may write at once. Another job thus never touches a queue that this job needs, and
// two processes that connect at once need no winner. The socket stays open to ring the other end
// and to report its death: an end that closes in good order says goodbye in the memory first.
#pragma once

#include <sched.h>

#include <tern/netmod.hpp>

#include <list>
#include <memory>

#include "mpid/nemesis/shm_receiver.hpp"
#include "mpid/nemesis/shm_sender.hpp"

namespace tern::nemesis {

enum class Direction { outward, inward };

// What the links tell the device. They do so only from poll().
class LinkHost {
 public:
  // A proven sender's link. It replaces any earlier one, whose records are all there to be read.
  virtual void link_arrived(netmod::ProcessName sender,
                            const ShmReceiver& shm_receiver) noexcept = 0;
  // The other end has closed; the memory goes when this returns.
  virtual void link_ended(netmod::ProcessName other, Direction direction, bool died) noexcept = 0;
  // This process lacks the means to take that sender's link.
  virtual void link_refused(netmod::ProcessName sender, std::string_view reason) noexcept = 0;

 protected:
  ~LinkHost() = default;
};

class Links {
 public:
  Links(LinkHost& host, Doorbell& doorbell, netmod::ProcessName name,
        const netmod::Secret& secret) noexcept;
  ~Links();

  // Starts to accept links, if it has not. Until then it has no descriptor and costs nothing.
  void listen();
  // Readable when poll() has work; -1 before listen().
  [[nodiscard]] int descriptor() const noexcept { return events_.get(); }

  // Makes a link. The sender is not open if the receiver is too busy to take it yet.
  // Throws if the receiver is gone or a resource is short.
  ShmSender connect(netmod::ProcessName receiver, const netmod::Secret& secret);
  void close_outward(netmod::ProcessName receiver) noexcept;
  // Says goodbye on every link, and tells the host that each has ended.
  void close_all() noexcept;

  // Accepts links and notices closed ones. Says whether anything happened.
  bool poll() noexcept;

  [[nodiscard]] bool any() const noexcept { return !links_.empty(); }
  // How many linked processes are awake, and so want a CPU.
  [[nodiscard]] int awake_count() const noexcept;
  // Tells them this process's CPU, and gives theirs.
  cpu_set_t trade_cpus(int own) noexcept;

 private:
  struct JobLink;

  void accept_all() noexcept;
  bool read_hello(JobLink& link) noexcept;
  bool serve(JobLink& link) noexcept;
  void end(JobLink& link, bool died) noexcept;
  JobLink& add(Descriptor socket, Direction direction);
  void remove(JobLink& link) noexcept;

  LinkHost& host_;
  Doorbell& doorbell_;
  netmod::ProcessName name_;
  netmod::Secret secret_;
  Descriptor listener_;
  Descriptor events_;
  std::vector<std::unique_ptr<JobLink>> links_;  // oldest first
  Descriptor spare_;  // given up to accept a caller when there is no other
};

}  // namespace tern::nemesis

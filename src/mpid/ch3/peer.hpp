// What this process keeps about another: the path to it and the traffic under way.
#pragma once

#include <tern/netmod.hpp>

#include <memory>
#include <string>

#include "mpid/ch3/budget.hpp"
#include "mpid/ch3/census.hpp"
#include "mpid/nemesis/cross_memory.hpp"
#include "mpid/nemesis/poll_list.hpp"
#include "mpid/nemesis/shm_receiver.hpp"
#include "mpid/nemesis/shm_sender.hpp"
#include "util/counted.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

struct UnexpectedMessage;
struct Request;

enum class Path : std::uint8_t {
  self,
  segment,  // a rank of this job on this node
  link,     // a process of another job on this host
  network,
};

// How to reach a process of another job.
struct BusinessCard {
  netmod::Secret secret{};
  int node = 0;
  std::string addresses;  // as Network::addresses gives them
};

// On the engine's list of busy peers while it has output that could not go yet.
class Vc : public Counted, public netmod::Peer, public Link<> {
 public:
  // The record of that process, made if there is none.
  static Ref<Vc> named(netmod::ProcessName name);

  [[nodiscard]] bool failed() const noexcept { return !failure.empty(); }
  [[nodiscard]] bool connected() const noexcept { return outlet.open() || endpoint != nullptr; }
  [[nodiscard]] bool mid_message() const noexcept { return arriving_bytes != 0; }

  nemesis::ShmSender outlet;
  nemesis::ShmReceiver shm_receiver;
  nemesis::ReplySlot baton;
  Allowance allowance;
  List<Request> backlog;  // envelopes and replies, which go strictly in order
  List<Request> streams;  // rendezvous data, which the backlog may overtake

  // The eager message that is partly here: it goes to one of these.
  Request* arriving_receive = nullptr;
  UnexpectedMessage* arriving_unexpected = nullptr;
  std::size_t arriving_bytes = 0;  // still to come
  bool placed = false;             // a netmod is filling the place that it was given

  std::int64_t unexpected_eager = 0;  // its messages whose data this process holds
  Holding holding;
  bool awaits_grant = false;
  bool ever_asked = false;
  PendingCount census;

  Path path = Path::network;
  bool hang_up_wanted = false;  // its job has been forgotten
  bool hung_up = false;         // its connection ended in good order, while `endpoint` stays
  int host_rank = -1;           // in the segment
  nemesis::CrossMemory memory;
  nemesis::PollList::Entry* netmod = nullptr;
  const nemesis::PollList::Entry* heard_through = nullptr;
  netmod::Endpoint* endpoint = nullptr;
  int data_in_netmod = 0;  // kData packets that the netmod holds

  netmod::ProcessName name;
  std::unique_ptr<BusinessCard> contact;
  std::string failure;
  bool starved = false;  // it failed because this process had no memory for its message

 private:
  explicit Vc(netmod::ProcessName name);
  ~Vc() override;
};

}  // namespace tern::ch3

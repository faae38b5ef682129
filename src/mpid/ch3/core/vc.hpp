// A virtual connection: what one channel keeps about one other process. Its channel guards it.
#pragma once

#include <tern/netmod.hpp>

#include <map>
#include <memory>
#include <string>

#include "mpid/ch3/core/credits.hpp"
#include "mpid/ch3/core/method_times.hpp"
#include "mpid/nemesis/cross_memory.hpp"
#include "mpid/nemesis/poll_list.hpp"
#include "mpid/nemesis/shm_receiver.hpp"
#include "mpid/nemesis/shm_sender.hpp"
#include "util/counted.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

struct Request;
struct UnexpectedMessage;
struct Unanswered;
class Vc;
struct Vci;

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

// What lies unread in shared memory.
struct Pending {
  void operator+=(const Pending& more) noexcept {
    messages += more.messages;
    bytes += more.bytes;
  }

  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

// Where the last count of that in one ring or queue stopped.
struct PendingCount {
  std::uint64_t from = UINT64_MAX;
  std::uint64_t to = 0;
  std::int64_t context = 0;
  Pending found;
};

using VcsByName = std::map<netmod::ProcessName, Vc*>;

// On its channel's list of busy connections while it has output that could not go yet, and on
// that of the unanswered while its neighbour may have to be summoned (progress/absence.hpp).
class Vc : public Counted, public netmod::Peer, public Link<>, public Link<Unanswered> {
 public:
  // It takes itself out of `all` as it goes.
  Vc(Vci& vci, Account& account, VcsByName& all, netmod::ProcessName name, bool own_job) noexcept
      : vci(vci), account(account), name(name), own_job(own_job), all_(all) {}

  [[nodiscard]] bool failed() const noexcept { return !failure.empty(); }
  [[nodiscard]] bool connected() const noexcept { return shm_sender.open() || endpoint != nullptr; }
  [[nodiscard]] bool mid_message() const noexcept { return arriving_bytes != 0; }
  // False for a process of another job whose business card has not come yet.
  [[nodiscard]] bool introduced() const noexcept { return own_job || card; }
  [[nodiscard]] bool has_queued() const noexcept {
    return !send_queue.empty() || !data_queue.empty();
  }
  // It has answered, or taken what was waiting.
  void note_presence() noexcept {
    silent_since = 0;
    if (answers_due == 0 && !has_queued() && Link<Unanswered>::linked()) Link<Unanswered>::unlink();
  }

  nemesis::ShmSender shm_sender;
  nemesis::ShmReceiver shm_receiver;
  nemesis::ReplySlot reply_slot;
  Credits credits;
  List<Request> send_queue;  // envelopes and replies, which go strictly in order
  List<Request> data_queue;  // rendezvous data, which those may overtake
  Vci& vci;

  // The eager message that is partly here: it goes to one of these.
  Request* arriving_receive = nullptr;
  UnexpectedMessage* arriving_unexpected = nullptr;
  std::size_t arriving_bytes = 0;  // still to come
  bool placed = false;             // a netmod is filling the place that it was given

  Account& account;
  std::int64_t unexpected_eager = 0;  // its messages whose data this process holds
  HeldMessages holding;
  bool awaits_credits = false;
  bool ever_asked = false;
  PendingCount pending;

  Path path = Path::network;
  bool in_table = false;        // its channel's table keeps it, until its job is forgotten
  bool hang_up_wanted = false;  // its job has been forgotten
  bool hung_up = false;         // its connection ended in good order, while `endpoint` stays
  bool resolving = false;       // the launcher has been asked for its address
  bool has_sent = false;        // its netmod has finished with some packet
  int left_sends = 0;           // that their blocking calls have left behind
  int host_rank = -1;           // in the segment
  nemesis::CrossMemory memory;
  std::unique_ptr<MethodTimes> method_times;  // from its first long message
  int answers_due = 0;                        // to an RTS or a CTS
  Nanoseconds silent_since = 0;               // zero until somebody has looked at the clock
  int tickets_out = 0;                        // that sends to it own
  Method last_method = Method::pipeline;      // that it chose for a send from here

  nemesis::PollList::Entry* netmod = nullptr;
  const nemesis::PollList::Entry* heard_through = nullptr;
  netmod::Endpoint* endpoint = nullptr;
  int data_in_netmod = 0;  // kData packets that the netmod holds

  const netmod::ProcessName name;
  const bool own_job;
  std::unique_ptr<BusinessCard> card;
  std::string failure;
  bool starved = false;  // it failed because this process had no memory for its message

 private:
  ~Vc() override {
    all_.erase(name);
    if (ever_asked) --account.budget.asking_senders;
  }
  // Its channel is all that it touches, and could find it again if this were put off.
  void dispose() const noexcept override { delete this; }

  VcsByName& all_;
};

}  // namespace tern::ch3

#include "mpi/partitioned/pairing.hpp"

#include <list>
#include <map>
#include <utility>

#include "coll/tags.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

constexpr int kInvitationTag = coll::dynamic_tag(1);

struct Invitation {
  int tag = 0;
  ch3::MailboxId mailbox = 0;

  Buffer buffer() { return Buffer::of_bytes(this, sizeof *this); }
};

// Owns an invitation that could not go at once, and itself: the receive may be freed first.
class Courier final : public ch3::Task {
 public:
  Courier(Comm& comm, int source, Invitation invitation)
      : invitation_(invitation),
        send_(ch3::start_send(comm, invitation_.buffer(), source, kInvitationTag)) {}

  bool advance() noexcept override {
    if (!send_.done) return false;
    send_.release();
    stop_task();
    delete this;
    return true;
  }

 private:
  Invitation invitation_;
  ch3::Request& send_;
};

class Pairings final : public CommPart {
 public:
  static Pairings& of(Comm& comm) {
    if (!comm.partitioned) comm.partitioned = std::make_unique<Pairings>();
    return static_cast<Pairings&>(*comm.partitioned);
  }

  // The first claim left by the other side, or else a new one that is left for it.
  Claim meet(int rank, int tag, bool with_invitation) {
    std::list<Claim>& line = lines_[{rank, tag}];
    if (line.empty() || line.front()->has_value() == with_invitation) {
      return line.emplace_back(std::make_shared<Claim::element_type>());
    }
    Claim first = std::move(line.front());
    line.pop_front();
    if (line.empty()) lines_.erase({rank, tag});
    return first;
  }

  bool read_one(Comm& comm, int rank) {
    Reading& reading = readings_[rank];
    if (reading.receive == nullptr) {
      reading.receive =
          &ch3::start_receive(comm, reading.invitation.buffer(), rank, kInvitationTag);
    }
    if (!reading.receive->done) return false;
    const int error = reading.receive->outcome.error;
    std::exchange(reading.receive, nullptr)->release();
    if (error != MPI_SUCCESS) fail_recorded(error);
    *meet(rank, reading.invitation.tag, true) = reading.invitation.mailbox;
    return true;
  }

 private:
  struct Reading {
    Invitation invitation;
    ch3::Request* receive = nullptr;
  };

  // By rank and tag. A line holds only sends that await invitations, or only the reverse.
  std::map<std::pair<int, int>, std::list<Claim>> lines_;
  std::map<int, Reading> readings_;
};

}  // namespace

void invite(Comm& comm, int source, int tag, ch3::MailboxId mailbox) {
  Invitation invitation{tag, mailbox};
  if (ch3::try_send(comm, invitation.buffer(), source, kInvitationTag)) return;
  (new Courier(comm, source, invitation))->start_task();
}

Claim claim_invitation(Comm& comm, int destination, int tag) {
  return Pairings::of(comm).meet(destination, tag, false);
}

bool collect_invitation(Comm& comm, int destination, const Claim& claim) {
  while (!claim->has_value()) {
    if (!Pairings::of(comm).read_one(comm, destination)) return false;
  }
  return true;
}

}  // namespace tern::mpi

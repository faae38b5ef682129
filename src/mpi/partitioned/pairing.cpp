#include "mpi/partitioned/pairing.hpp"

#include <list>
#include <map>
#include <utility>

#include "coll/core/tags.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

constexpr int kInvitationTag = coll::dynamic_tag(1);

struct Invitation {
  int tag = 0;
  ch3::ContextId context = 0;

  Buffer buffer() { return Buffer::of_bytes(this, sizeof *this); }
};

struct InTransit {
  Invitation invitation;
  ch3::Request* request = nullptr;
};

// Keeps the invitations to one rank that could not go at once: a receive may be freed first.
class Outbox final : public ch3::Task {
 public:
  void send(Comm& comm, int rank, Invitation invitation) {
    std::list<InTransit> one{{invitation}};  // joins the line only if starting it does not throw
    one.back().request =
        &ch3::start_send(comm, one.back().invitation.buffer(), rank, kInvitationTag);
    if (line_.empty()) start_task(comm);
    line_.splice(line_.end(), one);
  }

  bool advance() noexcept override {
    ch3::Request& first = *line_.front().request;
    if (!first.done) return false;
    line_.pop_front();
    if (line_.empty()) stop_task();
    first.release();  // the last may take the communicator, and so this, with it
    return true;
  }

 private:
  std::list<InTransit> line_;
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

  Outbox& outbox_to(int rank) { return outboxes_[rank]; }

  bool read_one(Comm& comm, int rank) {
    InTransit& reading = readings_[rank];
    if (reading.request == nullptr) {
      reading.request =
          &ch3::start_receive(comm, reading.invitation.buffer(), rank, kInvitationTag);
    }
    if (!reading.request->done) return false;
    const int error = reading.request->status.error;
    std::exchange(reading.request, nullptr)->release();
    if (error != MPI_SUCCESS) fail_recorded(error);
    *meet(rank, reading.invitation.tag, true) = reading.invitation.context;
    return true;
  }

 private:
  // By rank and tag. A line holds only sends that await invitations, or only the reverse.
  std::map<std::pair<int, int>, std::list<Claim>> lines_;
  std::map<int, InTransit> readings_;
  std::map<int, Outbox> outboxes_;
};

}  // namespace

void invite(Comm& comm, int source, int tag, ch3::ContextId context) {
  Invitation invitation{tag, context};
  if (ch3::try_send(comm, invitation.buffer(), source, kInvitationTag)) return;
  Pairings::of(comm).outbox_to(source).send(comm, source, invitation);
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

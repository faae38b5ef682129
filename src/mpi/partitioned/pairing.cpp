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
    if (!first.done) return wait_for(first), false;
    line_.pop_front();
    if (line_.empty()) stop_task();
    first.release();  // the last may take the communicator, and so this, with it
    return true;
  }

 private:
  std::list<InTransit> line_;
};

// Pairs the sends to one rank with its invitations, which it reads while a started send lacks one.
class Inbox final : public ch3::Task {
 public:
  Inbox(Comm& comm, int rank) noexcept : comm_(comm), rank_(rank) {}

  // The first claim left by the other side, or else a new one that is left for it.
  Claim meet(int tag, bool with_invitation) {
    std::list<Claim>& line = lines_[tag];
    if (line.empty() || line.front()->context.has_value() == with_invitation) {
      return line.emplace_back(std::make_shared<Place>());
    }
    Claim first = std::move(line.front());
    line.pop_front();
    if (line.empty()) lines_.erase(tag);
    return first;
  }

  void read_as_far_as(Place& place) noexcept {
    if (!std::exchange(place.awaited, true) && awaited_++ == 0) start_task(comm_);
    advance();
  }

  bool advance() noexcept override {
    const int error = error_of([&] {
      while (awaited_ != 0 && read_one()) {
      }
    });
    if (error != MPI_SUCCESS) fail_awaited(error);
    if (awaited_ != 0) return wait_for(*reading_.request), false;
    stop_task();
    return true;
  }

 private:
  bool read_one() {
    if (reading_.request == nullptr) {
      reading_.request =
          &ch3::start_receive(comm_, reading_.invitation.buffer(), rank_, kInvitationTag);
    }
    if (!reading_.request->done) return false;
    const int error = reading_.request->status.error;
    std::exchange(reading_.request, nullptr)->release();
    if (error != MPI_SUCCESS) fail_recorded(error);
    const Claim claim = meet(reading_.invitation.tag, true);
    claim->context = reading_.invitation.context;
    settle(*claim, MPI_SUCCESS);
    return true;
  }

  void settle(Place& place, int error) noexcept {
    if (!std::exchange(place.awaited, false)) return;
    --awaited_;
    place.error = error;
    place.settled.signal();
  }

  void fail_awaited(int error) noexcept {
    for (const auto& [tag, line] : lines_) {
      for (const Claim& claim : line) settle(*claim, error);
    }
  }

  Comm& comm_;
  int rank_;
  // By tag. A line holds only sends that await invitations, or only the reverse.
  std::map<int, std::list<Claim>> lines_;
  long awaited_ = 0;
  InTransit reading_;
};

class Pairings final : public CommPart {
 public:
  static Pairings& of(Comm& comm) {
    if (!comm.partitioned) comm.partitioned = std::make_unique<Pairings>();
    return static_cast<Pairings&>(*comm.partitioned);
  }

  Inbox& inbox_from(Comm& comm, int rank) {
    return inboxes_.try_emplace(rank, comm, rank).first->second;
  }
  Outbox& outbox_to(int rank) { return outboxes_[rank]; }

 private:
  std::map<int, Inbox> inboxes_;
  std::map<int, Outbox> outboxes_;
};

}  // namespace

void invite(Comm& comm, int source, int tag, ch3::ContextId context) {
  Invitation invitation{tag, context};
  if (ch3::try_send(comm, invitation.buffer(), source, kInvitationTag)) return;
  Pairings::of(comm).outbox_to(source).send(comm, source, invitation);
}

Claim claim_invitation(Comm& comm, int destination, int tag) {
  return Pairings::of(comm).inbox_from(comm, destination).meet(tag, false);
}

bool collect_invitation(Comm& comm, int destination, const Claim& claim) {
  if (!claim->context && claim->error == MPI_SUCCESS) {
    Pairings::of(comm).inbox_from(comm, destination).read_as_far_as(*claim);
  }
  if (const int error = std::exchange(claim->error, MPI_SUCCESS); error != MPI_SUCCESS) {
    fail_recorded(error);
  }
  return claim->context.has_value();
}

}  // namespace tern::mpi

#include "mpi/hangs/items.hpp"

#include "coll/core/tags.hpp"
#include "coll/state.hpp"
#include "comm/comm_owner.hpp"
#include "mpi/rma/wire.hpp"

namespace tern::mpi {
namespace {

using Kind = pmi::Item::Kind;
using pmi::Item;

static_assert(coll::nonblocking_tag(0) == coll::nonblocking_tag(pmi::kPositions));

// Positions wrap at a communicator's first collective, so that every report crosses that.
std::int64_t position_after(std::uint32_t calls) { return (calls - 1) % pmi::kPositions; }

bool is_nonblocking(int tag) {
  return tag <= coll::nonblocking_tag(0) && tag > coll::persistent_tag(0);
}

bool is_in_series(int tag) { return tag == coll::kBlockingTag || ch3::is_signed_tag(tag); }

bool is_blocking(const Comm& comm, int tag) {
  return is_in_series(tag) || tag == coll::kFinalizeTag ||
         (tag == rma::kBarrierTag && comm.owner != nullptr);
}

bool is_collective(const Comm& comm, int tag) {
  return is_blocking(comm, tag) || (tag <= coll::nonblocking_tag(0) && tag > coll::private_tag(0));
}

pmi::ProcessId id_of(ch3::Process process) { return {process.job->id(), process.rank}; }

void add_members(std::vector<pmi::Run>& runs, const ch3::RankMap& members) {
  for (int rank = 0; rank < members.size(); ++rank) {
    const pmi::ProcessId member = id_of(members.at(rank));
    if (!runs.empty() && runs.back().first.job == member.job) {
      pmi::Run& run = runs.back();
      if (run.count == 1) run.stride = static_cast<int>(member.rank - run.first.rank);
      if (member.rank == run.first.rank + std::int64_t{run.count} * run.stride) {
        ++run.count;
        continue;
      }
    }
    runs.push_back({member});
  }
}

// The intercommunicator whose local group this is, or else itself.
const Comm& as_the_user_knows(const Comm& comm) {
  if (comm.user_references > 0) return comm;
  for (const Comm* other : users_communicators()) {
    if (other->local.get() == &comm) return *other;
  }
  return comm;
}

std::string label_of(const Comm& comm) {
  if (comm.whole != nullptr) return label_of(*comm.whole);
  if (comm.name == "MPI_COMM_WORLD" || comm.name == "MPI_COMM_SELF" ||
      comm.name == "MPI_COMM_PARENT") {
    return comm.name;
  }
  if (comm.owner != nullptr) {
    constexpr int kKindBits = 0x3c000000;
    const int handle = comm.owner->owner_handle();
    // A file's has a name that says what it is.
    if ((handle & kKindBits) != MPI_WIN_NULL) return pmi::printable(comm.name);
    return comm.name.empty() ? "a window" : fmt::format("window {:?}", comm.name);
  }
  if (!comm.name.empty()) return fmt::format("communicator {:?}", comm.name);
  if (comm.user_references == 0) return "a freed or internal communicator";
  return fmt::format("{}communicator {:#x} (size {})", comm.is_inter() ? "inter" : "",
                     static_cast<unsigned>(comm.handle()), comm.size());
}

}  // namespace

std::vector<const Comm*> users_communicators() {
  std::vector<const Comm*> found;
  Comm::for_each([&](const Comm& comm) {
    if (comm.peer_count() > 0) found.push_back(&comm);
  });
  return found;
}

pmi::Position position_in(const Comm& comm, bool nonblocking) {
  const auto* const state = static_cast<const coll::State*>(comm.collectives.get());
  const std::uint32_t begun = state == nullptr ? 0
                              : nonblocking    ? state->nonblocking_calls
                                               : state->blocking_calls;
  return {{id_of(comm.destinations().at(0)), comm.context_id_at(0), nonblocking ? 1U : 0U},
          position_after(begun)};
}

Sketch Sketch::of_message(Kind kind, const ch3::Context& context, int rank, int tag,
                          std::int64_t bytes) {
  const auto* const comm = static_cast<const Comm*>(&context);
  if (rank == MPI_ANY_SOURCE) rank = Item::kAny;
  if (tag == MPI_ANY_TAG) return {kind, comm, rank, Item::kAny, bytes};
  if (tag >= 0 || tag == Item::kNone) return {kind, comm, rank, tag, bytes};
  if (is_collective(*comm, tag)) return {Kind::collective, comm, rank, tag};
  return {.comm = comm, .rank = rank, .what = "a step of the call"};
}

Sketch Sketch::of_transfer(const ch3::Request& request) {
  const ch3::Context& context = *request.context;
  if (request.stage == ch3::Request::Stage::posted) {
    Sketch posted = of_message(Kind::receive, context, request.packet.source, request.packet.tag);
    posted.serial = request.posting;
    return posted;
  }
  const ch3::Packet packet = ch3::packet_of(request.packet);
  if (request.stage == ch3::Request::Stage::arriving || packet == ch3::kCts ||
      packet == ch3::kShare || packet == ch3::kPush || packet == ch3::kFin) {
    Sketch matched = of_message(Kind::receive, context, request.status.source, request.status.tag);
    matched.moving = true;
    return matched;
  }
  const netmod::ProcessName name = request.vc->name;
  const Ref<ch3::Job> job = ch3::job_named(name.job);
  const int rank = context.destinations().rank_of({job.get(), static_cast<int>(name.rank)});
  Sketch send = of_message(Kind::send, context, rank,
                           packet > ch3::kEagerMore ? Item::kNone : request.packet.tag,
                           static_cast<std::int64_t>(request.length));
  send.moving = packet == ch3::kData;
  if (send.kind == Kind::send && !send.moving && (request.duties & ch3::Request::kRefused) != 0) {
    send.what = "held back, since that rank is over TERN_UNEXPECTED_LIMIT";
  }
  return send;
}

Sketch Sketch::of_arrival(const Comm& comm, const ch3::UnexpectedMessage& message) {
  return of_message(Kind::unexpected, comm, message.header.source, message.header.tag,
                    static_cast<std::int64_t>(message.length()));
}

Item Sketch::item() const {
  Item item;
  item.kind = kind;
  item.moving = moving;
  item.what = what;
  item.bytes = bytes;
  item.serial = serial;
  if (comm == nullptr || comm->peer_count() == 0) return item;

  const Comm& known = as_the_user_knows(*comm);
  const int size = comm->peer_count();
  item.comm = label_of(known);
  if (rank == Item::kAny) {
    item.rank = rank;
    add_members(item.members, comm->destinations());
  } else if (rank >= 0 && rank < size) {
    item.rank = rank;
    item.peer = id_of(comm->destinations().at(rank));
    item.distance = ((rank - comm->rank()) % size + size) % size;
    if (item.distance > size / 2) item.distance -= size;
  }
  if (kind != Kind::collective) {
    item.tag = tag;
    return item;
  }

  add_members(item.members, known.destinations());
  if (known.is_inter()) add_members(item.members, *known.members);
  item.position = position_in(known, !is_blocking(*comm, tag));
  if (&known != comm || (!is_in_series(tag) && !is_nonblocking(tag))) {
    item.position.begun = -1;
  } else if (is_nonblocking(tag)) {
    item.position.begun = position_after(coll::nonblocking_tag(0) - tag + 1);
  }
  return item;
}

void Tally::add(const Sketch& sketch) {
  const auto key =
      std::tuple(sketch.kind, sketch.comm, sketch.rank, sketch.tag, sketch.moving, sketch.what);
  if (const auto place = places_.find(key); place != places_.end()) {
    Item& item = items[place->second];
    if (item.kind != Kind::collective) ++item.count;
    if (item.bytes >= 0) item.bytes += sketch.bytes;
  } else if (items.size() < most_) {
    places_.emplace(key, items.size());
    items.push_back(sketch.item());
  } else {
    ++more;
  }
}

}  // namespace tern::mpi

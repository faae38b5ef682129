// A communicator: data only. src/mpi/communicator constructs them.
#pragma once

#include <memory>
#include <string>

#include "comm/error_handler.hpp"
#include "comm/group.hpp"
#include "comm/part.hpp"
#include "comm/session.hpp"
#include "comm/topology.hpp"
#include "mpid/ch3/channels.hpp"
#include "mpid/ch3/core/context.hpp"
#include "mpid/ch3/process.hpp"
#include "util/attribute.hpp"
#include "util/handle.hpp"
#include "util/recycled.hpp"

namespace tern {

class CommOwner;

// The info hints in force. Of the assertions only the first changes anything: see Comm::lanes.
struct CommHints {
  bool no_any_tag = false;
  bool no_any_source = false;
  bool exact_length = false;
  bool allow_overtaking = false;
  std::string asserted_memory_kinds;  // empty unless asserted
  std::string hardware_resource;      // what a hardware split made it by, or empty
};

// Every Context is a Comm, so a request's context leads to its error handler.
class Comm : public ch3::Context, public Handled<Comm, MPI_COMM_NULL>, public Recycled {
 public:
  using Context::Context;
  ~Comm() override {
    for (const Ref<Comm>& lane : lanes) {
      lane->whole = nullptr;
      lane->user_references = 0;
      lane->error_handler = error_handler;
    }
  }

  // Of the local group. rank() and peer_count() come from Context.
  [[nodiscard]] int size() const noexcept { return members->size(); }
  [[nodiscard]] bool is_inter() const noexcept { return static_cast<bool>(local); }

  // A constant, so that finding a lane takes no division.
  static constexpr int kLanes = ch3::kMostChannels - 1;

  // Where messages with that tag travel.
  Comm& lane(int tag) noexcept { return lanes.empty() || tag < 0 ? *this : *lanes[tag % kLanes]; }

  // With no wildcard for tags, messages with different tags need no order. They then travel in
  // these hidden communicators, each on a channel of its own, which are good only for sends and
  // receives.
  std::vector<Ref<Comm>> lanes;
  Comm* whole = nullptr;  // of a lane, until that is destroyed
  ch3::ChannelShare channel_share;

  Ref<ch3::RankMap> members;  // the local group
  Ref<Group> group;           // the same, once the user has asked for it
  Ref<Comm> local;            // an intercommunicator's intracommunicator over its local group
  bool is_low_group = true;   // of an intercommunicator: true on exactly one side
  bool is_parent = false;     // it is the one that MPI_Comm_get_parent gives
  bool lost_member = false;   // a collective has failed for that reason, and so all later ones do

  Ref<Session> session;    // null in the world model
  Ref<Topology> topology;  // null if it has none
  CommHints hints;

  std::string name;
  Attributes attributes;
  Ref<ErrorHandler> error_handler;
  CommOwner* owner = nullptr;  // the window or file whose private communicator this is

  std::unique_ptr<CommPart> collectives;  // src/coll's, made at first use
  std::unique_ptr<CommPart> send_buffer;  // src/mpi/pt2pt's, while one is attached
  std::unique_ptr<CommPart> partitioned;  // src/mpi/partitioned's, made at first use
  std::unique_ptr<CommPart> stream;       // src/mpi/stream's, if it was made with one
  std::unique_ptr<CommPart> ties;         // src/mpi/communicator's, if it spans jobs
  std::unique_ptr<CommPart> statistics;   // src/stats's; it reads `name` as it is destroyed
};

}  // namespace tern

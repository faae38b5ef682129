// The constructors in which only the members of the new communicator take part.
#include <array>

#include "api/communicator.hpp"
#include "comm/group.hpp"
#include "mpi/arguments/abi_traits.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/hints.hpp"
#include "mpi/communicator/intercomm.hpp"
#include "mpi/communicator/lanes.hpp"
#include "mpi/communicator/meeting.hpp"
#include "util/bytes.hpp"

namespace tern::mpi {
namespace {

// Only the leader knows whom it meets.
struct Appointment {
  ch3::Process remote_leader;
  std::string occasion;
};

template <class... Facts>
std::string occasion_of(std::string_view call, std::string_view tag, Facts... facts) {
  ByteWriter occasion;
  occasion.put_text(call);
  occasion.put_text(tag);
  (occasion.put(facts), ...);
  return occasion.bytes();
}

// An order of processes that all agree on.
bool precedes(ch3::Process one, ch3::Process other) {
  return std::pair(one.job->id(), one.rank) < std::pair(other.job->id(), other.rank);
}

void check_leader(int leader, int size, const char* argument) {
  if (leader >= 0 && leader < size) return;
  fail(MPI_ERR_RANK, "{} is {}; it must be a rank of its group, which has {}", argument, leader,
       size);
}

// Null if this process is no member.
Ref<Comm> from_group(const Group& group, std::string_view call, std::string_view stringtag,
                     ErrorHandler* handler) {
  if (stringtag.size() > abi_traits.longest_stringtag) {
    fail(MPI_ERR_ARG, "stringtag has {} characters; the most is MPI_MAX_STRINGTAG_LEN ({})",
         stringtag.size(), abi_traits.longest_stringtag);
  }
  if (handler != nullptr) handler->require_subject(ErrorHandler::Subject::communicator);
  if (group.rank() == MPI_UNDEFINED) return nullptr;
  Draft draft(Draft::Kind::intra);
  draft.comm().error_handler = handler;
  draft.comm().session = group.session;
  return Meeting(group.members, occasion_of(call, stringtag)).found(draft);
}

// Collective over `local`, and over the other group through the leaders.
Ref<Comm> link(Comm& local, int leader, const std::function<Appointment()>& appoint) {
  struct Terms {
    bool is_low_group;
    bool within_own_job;
  };
  std::optional<Meeting> leaders;
  const std::string agreed = from_leader(local, leader, [&] {
    const Appointment appointment = appoint();
    const ch3::Process other = appointment.remote_leader;
    if (local.members->rank_of(other) != MPI_UNDEFINED) {
      fail(MPI_ERR_RANK, "remote_leader is in the local group; the two groups must be disjoint");
    }
    const bool low = precedes(ch3::self(), other);
    const std::array pair{low ? ch3::self() : other, low ? other : ch3::self()};
    leaders.emplace(make_ref<ch3::RankMap>(pair), appointment.occasion);
    const bool here = local.members->within_own_job() && other.job == &ch3::own_job();
    const bool there = leaders->trade(here ? "1" : "0") == "1";
    ByteWriter terms;
    terms.put(Terms{low, here && there});
    return terms.bytes();
  });
  const auto terms = ByteReader(agreed).get<Terms>();
  // Giving a card opens the listeners to other hosts, which one job on its own must not do.
  using Reach = IntercommBuilder::Reach;
  IntercommBuilder builder(local, leader, terms.within_own_job ? Reach::own_job : Reach::any_job);
  return builder.finish(
      from_leader(local, leader, [&] { return leaders->trade(builder.description()); }),
      terms.is_low_group);
}

}  // namespace

void comm_create_group(Comm& comm, Group& group, int tag, Ref<Comm>& newcomm) {
  check_intracommunicator(comm, "comm");
  check_subgroup(group, finished(comm));
  if (group.rank() == MPI_UNDEFINED) return;
  // Every member knows the first member's context id in the parent, which no other parent has.
  const ch3::ContextId parent = comm.context_id_at(comm.members->rank_of(group.members->at(0)));
  Draft draft(Draft::Kind::intra, comm);
  newcomm = Meeting(group.members, occasion_of("create_group", "", tag, parent)).found(draft);
}

void comm_create_from_group(Group& group, std::string_view stringtag, const Info* info,
                            ErrorHandler* errhandler, Ref<Comm>& newcomm) {
  newcomm = from_group(group, "create_from_group", stringtag, errhandler);
  if (!newcomm) return;
  apply_hints(*newcomm, info);
  open_lanes(*newcomm);
}

void intercomm_create(Comm& local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                      int tag, Ref<Comm>& newintercomm) {
  check_intracommunicator(local_comm, "local_comm");
  check_rank(local_leader, local_comm, "local_leader");
  newintercomm = link(local_comm, local_leader, [&] {
    const Comm& peer = object<Comm>(peer_comm, "peer_comm");
    check_rank(remote_leader, peer, "remote_leader");
    check_tag(tag, "tag");
    const ch3::Process other = peer.destinations().at(remote_leader);
    const ch3::ContextId bridge =
        precedes(ch3::self(), other) ? peer.context_id() : peer.context_id_at(remote_leader);
    return Appointment{other, occasion_of("intercomm_create", "", tag, bridge)};
  });
}

void intercomm_create_from_groups(Group& local_group, int local_leader, MPI_Group remote_group,
                                  int remote_leader, std::string_view stringtag, const Info* info,
                                  ErrorHandler* errhandler, Ref<Comm>& newintercomm) {
  if (local_group.size() == 0 || remote_group == MPI_GROUP_EMPTY) return;
  check_leader(local_leader, local_group.size(), "local_leader");
  const Ref<Comm> local = from_group(local_group, "local_group", stringtag, errhandler);
  if (!local) fail(MPI_ERR_GROUP, "this process is not in local_group; only its members may call");
  newintercomm = link(*local, local_leader, [&] {
    const Group& remote = object<Group>(remote_group, "remote_group");
    check_leader(remote_leader, remote.size(), "remote_leader");
    return Appointment{remote.members->at(remote_leader), occasion_of("leaders", stringtag)};
  });
  apply_hints(*newintercomm, info);
  open_lanes(*newintercomm);
}

}  // namespace tern::mpi

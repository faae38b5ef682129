#include "mpi/communicator/intercomm.hpp"

#include <algorithm>

#include "util/bytes.hpp"

namespace tern::mpi {
namespace {

// A description is one entry for each member, in rank order.
std::string entry_for_self(const ContextIds& ids, IntercommBuilder::Reach reach) {
  ByteWriter entry;
  entry.put(ids);
  entry.put(ch3::self().rank);
  entry.put_text(reach == IntercommBuilder::Reach::any_job ? ch3::own_card() : "");
  return entry.bytes();
}

Side read_description(std::string_view description) {
  Side side;
  std::vector<Ref<ch3::Job>> jobs;  // keeps them alive until the rank map does
  std::vector<ch3::Process> members;
  ByteReader reader(description);
  do {
    side.ids.push_back(reader.get<ContextIds>());
    const int rank = reader.get<int>();
    const std::string_view card = reader.get_text();
    if (!card.empty()) {
      const ch3::Acquaintance member = ch3::read_card(card);
      jobs.push_back(member.job);
      members.push_back(member.process());
    } else if (rank >= 0 && rank < ch3::own_job_size()) {
      members.push_back({&ch3::own_job(), rank});
    } else {
      fail(MPI_ERR_OTHER, "the other group's description names rank {}, which this job lacks",
           rank);
    }
  } while (!reader.finished());
  side.members = make_ref<ch3::RankMap>(members);
  return side;
}

}  // namespace

std::string from_leader(Comm& comm, int leader, const std::function<std::string()>& work) {
  struct Heading {
    Count error_class = MPI_SUCCESS;
    Count length = 0;
  } heading;
  std::string text;  // the result, or the error's message
  if (comm.rank() == leader) {
    try {
      text = work();
    } catch (const Error& error) {
      heading.error_class = recorded_class(error.code());
      text = error.what();
    }
    heading.length = static_cast<Count>(text.size());
  }
  coll::broadcast(comm, Buffer::of_bytes(&heading, sizeof heading), leader);
  text.resize(heading.length);
  coll::broadcast(comm, Buffer::of_bytes(text.data(), text.size()), leader);
  if (heading.error_class != MPI_SUCCESS) throw Error(static_cast<int>(heading.error_class), text);
  return text;
}

IntercommBuilder::IntercommBuilder(Comm& local, int leader, Reach reach)
    : draft_(Draft::Kind::inter, local), local_{local.members, {}}, rank_(local.rank()) {
  struct Member {
    ContextIds ids;
    int entry_length;
  };
  std::string entry = entry_for_self(draft_.ids(), reach);
  const Records<Member> all = collect(local, Member{draft_.ids(), static_cast<int>(entry.size())});
  Count longest = 0;
  for (const Member& member : all.local) {
    local_.ids.push_back(member.ids);
    longest = std::max<Count>(longest, member.entry_length);
  }
  // Padded, since equal blocks go up a tree, where others would each go straight to the leader.
  entry.resize(longest);
  std::string padded(rank_ == leader ? longest * local.size() : 0, '\0');
  coll::gather(local, Buffer::of_bytes(entry.data(), longest),
               Buffer::of_bytes(padded.data(), longest), leader);
  if (rank_ != leader) return;
  for (int rank = 0; rank < local.size(); ++rank) {
    description_.append(padded, rank * longest, all.local[rank].entry_length);
  }
}

Ref<Comm> IntercommBuilder::finish(std::string_view remote_description, bool is_low_group) {
  const Side remote = read_description(remote_description);
  for (int rank = 0; rank < remote.members->size(); ++rank) {
    const int local_rank = local_.members->rank_of(remote.members->at(rank));
    if (local_rank == MPI_UNDEFINED) continue;
    fail(MPI_ERR_COMM,
         "local rank {} is also remote rank {}; an intercommunicator needs disjoint groups",
         local_rank, rank);
  }
  draft_.comm().is_low_group = is_low_group;
  return draft_.finish(local_, rank_, remote);
}

}  // namespace tern::mpi

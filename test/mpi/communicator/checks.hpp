// What the tests of communicators, topologies and sessions ask of a new communicator.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "harness/cases.hpp"

namespace test {

using Ranks = std::vector<int>;

inline int rank_in(MPI_Comm comm) {
  int own = -1;
  OK(MPI_Comm_rank(comm, &own));
  return own;
}

inline int size_of(MPI_Comm comm) {
  int count = -1;
  OK(MPI_Comm_size(comm, &count));
  return count;
}

// first, first + step, and so on, while they are ranks of the world and before `end`.
inline Ranks every(int first, int step = 1, int end = size) {
  Ranks ranks;
  for (int each = first; each >= 0 && each < end; each += step) ranks.push_back(each);
  return ranks;
}

inline MPI_Group group_of(const Ranks& world_ranks) {
  MPI_Group whole = MPI_GROUP_NULL;
  MPI_Group part = MPI_GROUP_NULL;
  OK(MPI_Comm_group(MPI_COMM_WORLD, &whole));
  OK(MPI_Group_incl(whole, static_cast<int>(world_ranks.size()), world_ranks.data(), &part));
  OK(MPI_Group_free(&whole));
  return part;
}

// The members' world ranks. Frees the group.
inline Ranks take_members(MPI_Group group) {
  int count = 0;
  OK(MPI_Group_size(group, &count));
  const Ranks own = every(0, 1, count);
  Ranks members(count);
  MPI_Group whole = group_of(every(0));
  OK(MPI_Group_translate_ranks(group, count, own.data(), whole, members.data()));
  OK(MPI_Group_free(&whole));
  OK(MPI_Group_free(&group));
  return members;
}

// Checks that sends and collectives reach exactly these world ranks, in this order.
inline void check_peers(MPI_Comm comm, const Ranks& peers) {
  const int count = static_cast<int>(peers.size());
  Ranks heard(count, -1);
  std::vector<MPI_Request> sends(count);
  for (int peer = 0; peer < count; ++peer) {
    OK(MPI_Isend(&rank, 1, MPI_INT, peer, 0, comm, &sends[peer]));
  }
  for (int peer = 0; peer < count; ++peer) {
    OK(MPI_Recv(&heard[peer], 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE));
  }
  OK(MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE));
  CHECK(heard == peers);
  int sum = 0;
  OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  CHECK_EQ(sum, std::reduce(peers.begin(), peers.end()));
}

// Checks its groups, given as world ranks, and that it works. An intracommunicator has no `remote`.
inline void check_comm(MPI_Comm comm, const Ranks& local, const Ranks& remote = {}) {
  CHECK(comm != MPI_COMM_NULL);
  CHECK_EQ(size_of(comm), local.size());
  CHECK_EQ(local.at(rank_in(comm)), rank);
  MPI_Group group = MPI_GROUP_NULL;
  OK(MPI_Comm_group(comm, &group));
  CHECK(take_members(group) == local);
  int is_inter = -1;
  OK(MPI_Comm_test_inter(comm, &is_inter));
  CHECK_EQ(is_inter, !remote.empty());
  if (is_inter != 0) {
    int remote_size = 0;
    OK(MPI_Comm_remote_size(comm, &remote_size));
    CHECK_EQ(remote_size, remote.size());
    OK(MPI_Comm_remote_group(comm, &group));
    CHECK(take_members(group) == remote);
  }
  check_peers(comm, remote.empty() ? local : remote);
}

inline void check_and_free(MPI_Comm comm, const Ranks& local, const Ranks& remote = {}) {
  check_comm(comm, local, remote);
  OK(MPI_Comm_free(&comm));
  CHECK(comm == MPI_COMM_NULL);
}

inline MPI_Comm duplicate(MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm copy = MPI_COMM_NULL;
  OK(MPI_Comm_dup(comm, &copy));
  return copy;
}

// An info object with one key, for the length of a statement or scope.
class Hint {
 public:
  Hint(const char* key, const char* value) {
    OK(MPI_Info_create(&info_));
    OK(MPI_Info_set(info_, key, value));
  }
  Hint(const Hint&) = delete;
  Hint& operator=(const Hint&) = delete;
  ~Hint() { OK(MPI_Info_free(&info_)); }
  [[nodiscard]] MPI_Info info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

// "absent" if it is.
inline std::string value_in(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1];
  int length = sizeof value;
  int found = 0;
  OK(MPI_Info_get_string(info, key, &length, value, &found));
  return found != 0 ? value : "absent";
}

// Of a communicator or a session.
inline std::string hint_of(int object, const char* key,
                           int (*get_info)(int, MPI_Info*) = MPI_Comm_get_info) {
  MPI_Info info = MPI_INFO_NULL;
  OK(get_info(object, &info));
  std::string value = value_in(info, key);
  OK(MPI_Info_free(&info));
  return value;
}

}  // namespace test

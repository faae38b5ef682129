// What a session says of its process sets.

#include "mpi/communicator/process_sets.hpp"
#include "api/session.hpp"
#include "comm/group.hpp"
#include "comm/info.hpp"

namespace tern::mpi {
namespace {

Ref<ch3::RankMap> members_of(std::string_view name) {
  const ProcessSet* set = find_process_set(name);
  if (set == nullptr) {
    fail(MPI_ERR_ARG, "there is no process set \"{}\"; use mpi://WORLD or mpi://SELF",
         name.substr(0, MPI_MAX_PSET_NAME_LEN));
  }
  return set->members();
}

}  // namespace

void session_get_num_psets(Session& /*session*/, const Info* /*info*/, int& npset_names) {
  npset_names = process_sets().size();
}

void session_get_nth_pset(Session& /*session*/, const Info* /*info*/, int n, int& pset_len,
                          char* pset_name) {
  if (n >= static_cast<int>(process_sets().size())) {
    fail(MPI_ERR_ARG, "n is {}, but there are {} process sets, counted from 0", n,
         process_sets().size());
  }
  check_not_negative(pset_len, "pset_len", MPI_ERR_ARG);
  copy_string_and_size(process_sets()[n].name, pset_name, pset_len, "pset_name");
}

void session_get_pset_info(Session& /*session*/, std::string_view pset_name, Ref<Info>& info) {
  info = make_ref<Info>();
  info->set("mpi_size", std::to_string(members_of(pset_name)->size()));
}

void group_from_session_pset(Session& session, std::string_view pset_name, Ref<Group>& newgroup) {
  newgroup = Group::of(members_of(pset_name), &session);
}

}  // namespace tern::mpi

#include "mpi/communicator/world.hpp"

#include "mpi/communicator/lifetime.hpp"

namespace tern::mpi {
namespace {

Comm& predefine(MPI_Comm handle, const char* name, ch3::WellKnown id, int first, int count) {
  auto* comm = new Comm(id);
  comm->retain();
  comm->predefine(handle);
  comm->name = name;
  comm->error_handler = &ErrorHandler::initial();
  comm->members = make_ref<ch3::RankMap>(ch3::own_job(), first, count, 1);
  comm->channel_share = ch3::ChannelShare(id == ch3::WellKnown::world ? ch3::world_channel() : 0);
  comm->bind(comm->members, ch3::self().rank - first, {}, comm->channel_share.channel());
  return *comm;
}

}  // namespace

void create_world() {
  predefine(MPI_COMM_WORLD, "MPI_COMM_WORLD", ch3::WellKnown::world, 0, ch3::own_job_size());
  predefine(MPI_COMM_SELF, "MPI_COMM_SELF", ch3::WellKnown::self, ch3::self().rank, 1);
}

void destroy_world() {
  strip(self_comm());
  strip(world());
}

void release_world() {
  for (Comm* comm : {&self_comm(), &world()}) {
    comm->user_references = 0;
    comm->release();
  }
}

Comm& world() { return *Comm::find(MPI_COMM_WORLD); }

Comm& self_comm() { return *Comm::find(MPI_COMM_SELF); }

}  // namespace tern::mpi

// Ping-pong that does not have the node to itself.

#include <stdbool.h>

#include "kernels.h"

// Once the other ranks, which may poll for a while first, have gone to sleep.
static Reading latency_of_first_two(const Command* command) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group first_two = MPI_GROUP_NULL;
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 2, (const int[]){0, 1}, &first_two);
  MPI_Comm_create_group(MPI_COMM_WORLD, first_two, 0, &pair);
  MPI_Group_free(&first_two);
  MPI_Group_free(&world);
  sleep_until(now() + 0.03);
  const Reading reading = latency_within(pair, command);
  MPI_Comm_free(&pair);
  return reading;
}

// The other ranks make no call.
static Reading first_two(const Command* command) {
  return prepare(MPI_COMM_WORLD, 0, 0).rank < 2 ? latency_of_first_two(command) : kDone;
}

// Ranks 0 and 1 exchange a message with each of the others, which then sleep: in a receive, or
// outside MPI, where they wait for the driver's next command.
static Reading among_sleepers(const Command* command, bool inside_mpi) {
  const Work world = prepare(MPI_COMM_WORLD, 0, 0);
  const bool sleeper = world.rank >= 2;
  for (int other = sleeper ? 0 : 2; other < (sleeper ? 2 : world.ranks); ++other) {
    exchange_nothing(world.comm, other);
  }
  if (sleeper) {
    if (inside_mpi) receive_nothing(world.comm, 0);
    return kDone;
  }
  const Reading reading = latency_of_first_two(command);
  for (int other = 2; inside_mpi && world.rank == 0 && other < world.ranks; ++other) {
    send_nothing(world.comm, other);
  }
  return reading;
}

static Reading sleepers_inside(const Command* command) { return among_sleepers(command, true); }
static Reading sleepers_outside(const Command* command) { return among_sleepers(command, false); }

// For two ranks alone, whose numbers add up to the size. They exchange enough short and long
// messages to be given whatever a library keeps for busy pairs.
static Reading visit(const Command* command) {
  enum { kShortMessages = 256, kLongMessages = 2, kLong = 1 << 20 };
  const Work world = prepare(MPI_COMM_WORLD, kLong, kLong);
  const int other = (int)command->size - world.rank;
  for (int i = 0; i < kShortMessages + kLongMessages; ++i) {
    const int size = i < kShortMessages ? 8 : kLong;
    MPI_Sendrecv(world.outgoing, size, MPI_BYTE, other, 0, world.incoming, size, MPI_BYTE, other, 0,
                 world.comm, MPI_STATUS_IGNORE);
  }
  if (world.incoming[kLong - 1] != (unsigned char)(1 + other)) die("a message arrived wrong");
  return kDone;
}

const Kernel kCompany[] = {
    {"first-two", first_two},
    {"sleepers-inside", sleepers_inside},
    {"sleepers-outside", sleepers_outside},
    {"visit", visit},
    {NULL, NULL},
};

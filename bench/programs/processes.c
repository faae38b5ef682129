// Waiting, first contact, ports and spawned processes.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

#include "kernels.h"

static int world_rank(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static bool has_tcp_connection(void) {
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;
    if (getpeername(descriptor, (struct sockaddr*)&peer, &length) == 0 &&
        peer.ss_family != AF_UNIX) {
      return true;
    }
  }
  return false;
}

// The share of a core that rank 0 uses while it waits a second for a message.
static Reading blocked(const Command* command) {
  (void)command;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  const clock_t used_before = clock();
  if (world_rank() == 0) receive_nothing(MPI_COMM_WORLD, 1);
  if (world_rank() == 1) {
    sleep_until(start + 1);
    send_nothing(MPI_COMM_WORLD, 0);
  }
  return (Reading){(double)(clock() - used_before) / CLOCKS_PER_SEC / (now() - start), 1, ""};
}

// The time that a job's very first message takes. The text is when rank 0 starts to receive, as
// the ranks cannot agree on that through MPI; rank 1 sends `head_start` later. The receive names
// no source, so the library has no reason to poll the network more often than it does when idle.
static Reading first_message(const Command* command, double head_start, bool testing) {
  if (has_tcp_connection()) die("a connection exists before the first message");
  const double start = strtod(command->text, NULL);
  double sent = 0;
  if (world_rank() == 1) {
    sleep_until(start + head_start);
    sent = now();
    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    return kDone;
  }
  sleep_until(start);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&sent, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; testing && !done;) {
    sleep_until(now() + 1e-3);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const double taken = now() - sent;
  if (!has_tcp_connection()) die("the first message did not come over TCP");
  return (Reading){taken, 1, ""};
}

static Reading first_waiting(const Command* command) { return first_message(command, 2e-4, false); }
static Reading first_asleep(const Command* command) { return first_message(command, 0.03, false); }
static Reading first_testing(const Command* command) { return first_message(command, 0.03, true); }

static char port[MPI_MAX_PORT_NAME];
static MPI_Comm outsiders = MPI_COMM_NULL;

static Reading open_port(const Command* command) {
  (void)command;
  if (world_rank() == 0) MPI_Open_port(MPI_INFO_NULL, port);
  return (Reading){0, 0, port};
}

// Joins two jobs through the port (the text, on the connecting side) and leaves every process of
// one with a live TCP connection to the other.
static Reading join(const Command* command) {
  const bool connecting = command->text[0] != '\0';
  if (connecting) MPI_Comm_connect(command->text, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &outsiders);
  if (!connecting) MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &outsiders);
  int others = 0;
  MPI_Comm_remote_size(outsiders, &others);
  for (int other = 0; other < others; ++other) exchange_nothing(outsiders, other);
  if (!has_tcp_connection()) die("the jobs did not join over TCP");
  return kDone;
}

static Reading part(const Command* command) {
  (void)command;
  MPI_Comm_disconnect(&outsiders);
  return kDone;
}

static MPI_Comm spawn_child(char** arguments) {
  MPI_Comm child = MPI_COMM_NULL;
  MPI_Comm_spawn(program_path, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                 MPI_ERRCODES_IGNORE);
  return child;
}

static Reading latency_then_disconnect(MPI_Comm other, int is_child, const Command* command) {
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_merge(other, is_child, &both);
  const Reading reading = latency_within(both, command);
  MPI_Comm_disconnect(&both);
  MPI_Comm_disconnect(&other);
  return reading;
}

static void echo_then_disconnect(MPI_Comm other) {
  exchange_nothing(other, 0);
  MPI_Comm_disconnect(&other);
}

void act_as_child(MPI_Comm parent, char** arguments) {
  if (arguments[0] == NULL) {
    echo_then_disconnect(parent);
    return;
  }
  const Command command = {"", strtol(arguments[0], NULL, 10), strtod(arguments[1], NULL), ""};
  latency_then_disconnect(parent, 1, &command);
}

// The other rank waits in MPI, where it sleeps. Outside MPI it would count as wanting a CPU, and on
// two cores the pair would yield to it, which the world's own pair does not.
static Reading spawned_latency(const Command* command) {
  if (world_rank() != 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    return kDone;
  }
  char size[32];
  char seconds[32];
  snprintf(size, sizeof size, "%ld", command->size);
  snprintf(seconds, sizeof seconds, "%a", command->seconds);
  char* arguments[] = {size, seconds, NULL};
  const Reading reading = latency_then_disconnect(spawn_child(arguments), 0, command);
  sleep_until(now() + 0.005);  // The child's exit must not disturb the next measurement.
  MPI_Barrier(MPI_COMM_WORLD);
  return reading;
}

static double batch_of_spawns(long count, void* context) {
  (void)context;
  const double start = now();
  for (long i = 0; i < count; ++i) echo_then_disconnect(spawn_child(MPI_ARGV_NULL));
  return now() - start;
}

static Reading spawn(const Command* command) {
  return world_rank() == 0 ? time_batches(batch_of_spawns, NULL, command->seconds) : kDone;
}

const Kernel kProcesses[] = {
    {"blocked", blocked},
    {"first-waiting", first_waiting},
    {"first-asleep", first_asleep},
    {"first-testing", first_testing},
    {"open-port", open_port},
    {"join", join},
    {"part", part},
    {"spawned-latency", spawned_latency},
    {"spawn", spawn},
    {NULL, NULL},
};

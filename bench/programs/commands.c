#include "commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void sleep_until(double time) {
  const time_t whole = (time_t)time;
  const struct timespec until = {whole, (long)((time - (double)whole) * 1e9)};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) continue;
}

void die(const char* cause) {
  fprintf(stderr, "benchmark: %s\n", cause);
  exit(1);
}

int make_temporary(char* path, size_t room) {
  const char* folder = getenv("TMPDIR");
  snprintf(path, room, "%s/mpi_bench.XXXXXX", folder != NULL ? folder : "/tmp");
  const int file = mkstemp(path);
  if (file < 0) die("cannot make a file in $TMPDIR");
  return file;
}

bool plan_batch(Batches* batches, double taken) {
  const double seconds = batches->seconds;
  const long count = batches->count;
  if (count == 0) {
    batches->count = 1;
    return true;
  }
  batches->reading = (Reading){taken / (double)count, count, ""};
  if (batches->aimed && taken >= seconds / 2) return false;
  batches->aimed = taken >= seconds / 8;
  if (taken < seconds) {
    batches->count = batches->aimed ? (long)((double)count * seconds / taken) + 1 : count * 4;
  }
  return true;
}

Reading time_batches(double (*batch)(long count, void* context), void* context, double seconds) {
  Batches batches = {.seconds = seconds};
  for (double taken = 0; plan_batch(&batches, taken);) taken = batch(batches.count, context);
  return batches.reading;
}

static Reading run(const Kernel* const* tables, const Command* command) {
  for (; *tables != NULL; ++tables) {
    for (const Kernel* kernel = *tables; kernel->name != NULL; ++kernel) {
      if (strcmp(kernel->name, command->kernel) == 0) return kernel->run(command);
    }
  }
  die("there is no kernel of that name");
}

// A command is "KERNEL SIZE SECONDS TEXT" and its answer "VALUE OPERATIONS TEXT", a line each.
static void serve(const char* path, const Kernel* const* tables, int rank, const char* library) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  const int driver = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(driver, (struct sockaddr*)&address, sizeof address) != 0) die("no driver listens");
  dprintf(driver, "%d %.*s\n", rank, (int)strcspn(library, "\n"), library);

  FILE* commands = fdopen(driver, "r");
  char line[2048];
  while (fgets(line, sizeof line, commands) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    char kernel[64];
    Command command = {.kernel = kernel};
    int used = 0;
    if (sscanf(line, "%63s %ld %lf %n", kernel, &command.size, &command.seconds, &used) != 3) {
      die("malformed command");
    }
    command.text = line + used;
    const Reading reading = run(tables, &command);
    dprintf(driver, "%.9g %ld %s\n", reading.value, reading.operations, reading.text);
  }
  fclose(commands);
}

void follow_arguments(char** arguments, const Kernel* const* tables, int rank,
                      const char* library) {
  if (arguments[0] == NULL) return;
  if (arguments[1] == NULL) die("the arguments are KERNEL SIZE [SECONDS], or --serve SOCKET");
  if (strcmp(arguments[0], "--serve") == 0) {
    serve(arguments[1], tables, rank, library);
    return;
  }
  const Command command = {arguments[0], strtol(arguments[1], NULL, 10),
                           arguments[2] != NULL ? strtod(arguments[2], NULL) : 0.2, ""};
  const Reading reading = run(tables, &command);
  if (rank == 0) printf("%.4g s each, over %ld operations\n", reading.value, reading.operations);
}

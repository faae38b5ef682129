/* host LIBRARY ALIAS: a program that is not linked with MPI and loads it privately, as Python and
 * Julia do. It fails if MPI shows outside its handle, or changes how any signal is treated. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(library, function) ((__typeof__(function)*)dlsym(library, #function))

static struct sigaction first_actions[NSIG];
static sigset_t first_mask;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "wrong: %s\n", what);
  exit(1);
}

static void require_signals_untouched(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0) continue;
    require(action.sa_handler == first_actions[number].sa_handler, "a signal's handler");
    require(sigismember(&mask, number) == sigismember(&first_mask, number), "the signal mask");
  }
}

int main(int argc, char** argv) {
  require(argc == 3, "the arguments");
  sigprocmask(SIG_BLOCK, NULL, &first_mask);
  for (int number = 1; number < NSIG; ++number) sigaction(number, NULL, &first_actions[number]);

  void* library = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
  require(library != NULL, "loading the library");
  require(CALL(library, MPI_Init)(NULL, NULL) == MPI_SUCCESS, "MPI_Init");
  void* alias = dlopen(argv[2], RTLD_LAZY | RTLD_LOCAL);
  require(alias == library, "one copy under both names");

  int sum = 1;
  CALL(alias, MPI_Allreduce)(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require(dlsym(dlopen(NULL, RTLD_LAZY), "MPI_Init") == NULL, "MPI's names stay local");
  require_signals_untouched();

  require(CALL(library, MPI_Finalize)() == MPI_SUCCESS, "MPI_Finalize");
  dlclose(alias);
  dlclose(library);
  int finalized = 0;
  CALL(dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL), MPI_Finalized)(&finalized);
  require(finalized, "the state outlasts dlclose");
  require_signals_untouched();
  printf("sum %d\n", sum);
  return 0;
}

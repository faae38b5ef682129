// Finds out what launched this process.

#include <stdio_ext.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "pmi/client.hpp"
#include "pmi/own_process.hpp"
#include "pmi/proxy_client.hpp"
#include "pmi/store.hpp"
#include "util/error.hpp"

namespace tern::pmi {
namespace {

// A variable in which a launcher says how many ranks it started.
struct Promise {
  const char* size_variable;
  const char* remedy;
};

constexpr std::array kPromises{
    Promise{"PMI_SIZE", "keep PMI_FD and TERN_PMI_TICKET in the rank's environment"},
    Promise{"OMPI_COMM_WORLD_SIZE", "keep the PMIX_ variables in the rank's environment"},
    Promise{"MV2_COMM_WORLD_SIZE", "use a launcher that speaks PMI-1 or PMIx"},
    Promise{"SLURM_STEP_NUM_TASKS", "use 'srun --mpi=pmi2' or 'srun --mpi=pmix'"},
};

// Differs if a descendant of a rank has run another launcher, whose promise is then a new one.
std::string all_promises() {
  std::string text(variable("SLURM_STEP_ID"));
  for (const Promise& promise : kPromises) text.append(",").append(variable(promise.size_variable));
  return text;
}

void refuse_if_promised_company() {
  if (variable(kClaimVariable) == all_promises()) return;
  for (const Promise& promise : kPromises) {
    if (number_variable(promise.size_variable).value_or(1) <= 1) continue;
    fail(MPI_ERR_OTHER,
         "{0}={1} says that this is one of {1} ranks, but the launcher gave no way to reach the "
         "others, and each would run as rank 0 of 1. To join them, {2}, or use Tern's mpiexec; to "
         "run alone, unset {0}",
         promise.size_variable, variable(promise.size_variable), promise.remedy);
  }
}

// Tern's launcher removes other launchers' variables, so any beside its ticket are from a nearer
// launcher. Null for a world of one.
std::unique_ptr<Client> join_launcher() {
  std::optional<Ticket> ticket;
  if (!variable(kTicketVariable).empty()) ticket = Ticket::read(variable(kTicketVariable));
  const std::optional<int> socket = number_variable("PMI_FD");
  if ((socket && !(ticket && ticket->descriptor == *socket)) || !variable("PMI_ID").empty()) {
    return join_through(open_pmi1_store());
  }
  if (!variable("PMIX_NAMESPACE").empty()) return join_through(open_pmix_store());
  if (ticket) return join_proxy(*ticket);
  refuse_if_promised_company();
  return nullptr;
}

void claim_rank() {
  for (const char* name : {kTicketVariable, "PMI_FD", "PMI_PORT", "PMI_ID", "PMIX_NAMESPACE"}) {
    unsetenv(name);
  }
  setenv(kClaimVariable, all_promises().c_str(), 1);
}

// A launcher's pipe would make the C library hold output back, and lose it when the job is killed.
void buffer_output_by_line() {
  struct stat facts {};
  const bool unbuffered = __fbufsize(stdout) == 1;
  if (unbuffered || fstat(STDOUT_FILENO, &facts) != 0 || S_ISREG(facts.st_mode)) return;
  // Only a new buffer resets a stream that has been written to. It must outlast this library.
  static char* const buffer = new char[BUFSIZ];
  std::setvbuf(stdout, buffer, _IOLBF, BUFSIZ);
}

std::unique_ptr<Client> make_client() {
  fill_standard_streams();
  std::unique_ptr<Client> joined = join_launcher();
  if (!joined) return stand_alone();
  claim_rank();
  buffer_output_by_line();
  return joined;
}

}  // namespace

// The GNU C library lets an exit handler call exit(): the other handlers still run.
void Client::spoil_exit_status() noexcept {
  static const pid_t spoiled = getpid();  // and not a forked copy
  on_exit(
      [](int status, void* /*argument*/) {
        if (status == 0 && getpid() == spoiled) std::exit(1);
      },
      nullptr);
}

Client& client() {
  // Never destroyed: MPI may be finalized by any exit handler or destructor.
  static Client* const the_client = make_client().release();
  return *the_client;
}

}  // namespace tern::pmi

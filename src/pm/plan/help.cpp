// The text of --help. mpiexec.1 lists every flag.

#include "pm/plan/options.hpp"

namespace tern::pm {

const char* const kHelp =
    R"(Usage: mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...

Runs an MPI job. Flags take one dash or two, as in Hydra and Open MPI.

  mpiexec -n 4 ./solver input.dat              four ranks on this host
  mpiexec -host a:4,b:4 ./solver               eight ranks on two hosts, through ssh
  mpiexec -f hosts -ppn 2 -bind-to core ./a    two ranks on each host, each on a core
  mpiexec -n 1 ./leader : -n 7 ./worker        two programs in one job

Ranks and hosts
  -n, -np N             how many ranks (default: one for each slot)
  -host, -H A,B:2,U@C   hosts and their slots (default: Slurm's allocation, or this host)
  -f, -hostfile FILE    a host on each line: host, host:2, host slots=2, user@host
  -ppn, -N N            ranks on each host
  -map-by HOW           slot, node, a DOMAIN, or ppr:N:DOMAIN; add :PE=N for N cores a rank
  -bind-to WHAT         none (the default), DOMAIN, DOMAIN:N, or user:0,2,4+5
  -report-bindings      print each rank's CPUs
  -launcher NAME        how to reach other hosts: ssh, rsh, slurm or fork
  -launcher-exec CMD    what to run in place of ssh or srun
  -usize N              MPI_UNIVERSE_SIZE (default: the count of slots)
A DOMAIN is hwthread, core, l1, l2, l3, numa or socket. Ranks may outnumber slots.
OMP_NUM_THREADS defaults to a rank's share of the CPUs. With OMP_PROC_BIND, ranks are bound apart.

Environment (all of it is passed on by default)
  -genv NAME VALUE      set a variable for all programs; -env for one
  -x NAME[=VALUE]       the same, as Open MPI spells it
  -genvlist A,B         pass on only these; -genvnone for none; -envlist, -envnone for one program
  -wdir DIR             where ranks start (default: the current directory)
  -path DIRS            where to look for the program before PATH

Input and output
  -l, --tag-output      begin each line with its rank
  -prepend-pattern P    begin each line with P, where %r is the rank and %h the host
  -outfile-pattern P    write standard output to files; -errfile-pattern for errors
  -stdin RANK|none      who reads standard input (default: 0)

Other
  -stats                print the job's traffic by transport and protocol at the end
  -shared-malloc        put malloc's large blocks in shared memory, for quicker messages and windows
  -memory-alloc-kinds L ask for these kinds of memory, as in system,mpi:alloc_mem
  -timeout TIME         after 90, 1.5s, 10min or 2h, say what each rank waits for and end the job
  -configfile FILE      read flags and programs from a file, a program on each line
  -h, --help; -V, --version

SIGQUIT (Ctrl-\) says what each rank waits for, and the job goes on.

Exit status: the first failing rank's, or MPI_Abort's code; 128 plus a signal; 124 after -timeout;
126 or 127 if the program cannot be run or found; 2 for bad flags. See 'man mpiexec' for more.
)";

}  // namespace tern::pm

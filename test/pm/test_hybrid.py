"""The ranks' threads fit the host and keep apart."""

import os
import re
import subprocess
import unittest

from launching import ACTOR, BUILD, MPIEXEC, PYTHON, LaunchCase

import namespaces

CPUS = sorted(os.sched_getaffinity(0))[:2]
TWO_CPUS = {"preexec_fn": lambda: os.sched_setaffinity(0, CPUS)}
EIGHT_CORES = {"HWLOC_SYNTHETIC": "package:2 numa:1 l3:1 core:4 pu:2"}
PINNED = {"OMP_PROC_BIND": "true"}
COUNT = "${OMP_NUM_THREADS-unset}"
# What GCC's runtime makes of it: the count, and the first thread's CPUs.
OPENMP = """import ctypes, os
count = ctypes.CDLL("libgomp.so.1").omp_get_max_threads()
print(f"{count}:{sorted(os.sched_getaffinity(0))}")"""
FIRST_PLACE = r"""#include <mpi.h>
#include <omp.h>
#include <stdio.h>
int main(void) {
  int cpus[2];
  MPI_Init(0, 0);
  omp_get_place_proc_ids(0, cpus);
  printf("%d\n", cpus[0]);
  return MPI_Finalize();
}"""


@unittest.skipUnless(namespaces.available(), "needs root, to make network namespaces")
class Alone(LaunchCase):
    """On a host of their own, where no other test's job has claimed a CPU."""

    def setUp(self):
        super().setUp()
        self.host = namespaces.Host("alone")
        self.addCleanup(self.host.close)

    def start(self, *words, **options):
        return super().start(*self.host.command(*words), **options)


@unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
class Counts(Alone):
    def openmp(self, *flags, **env):
        return sorted(self.mpiexec(*flags, *PYTHON, OPENMP, env=env, **TWO_CPUS).splitlines())

    def test_threads_fit_and_ranks_stay_free(self):
        for ranks, threads in ((1, 2), (2, 1), (3, 1)):
            self.assertEqual(self.openmp("-n", ranks), [f"{threads}:{CPUS}"] * ranks)

    def test_the_users_count_wins(self):
        self.assertEqual(self.openmp("-n", 2, OMP_NUM_THREADS="5"), [f"5:{CPUS}"] * 2)
        self.assertEqual(self.openmp("-n", 2, "-genv", "OMP_NUM_THREADS", 3), [f"3:{CPUS}"] * 2)
        self.assertEqual(self.openmp("-n", 2, OMP_NUM_THREADS=""), [f"1:{CPUS}"] * 2)

    def test_pinned_threads_keep_apart(self):
        for env in (PINNED, {"OMP_PLACES": "cores"}):
            self.assertEqual(self.openmp("-n", 2, **env), sorted(f"1:{[cpu]}" for cpu in CPUS))

    @unittest.skipIf(os.environ.get("SANITIZE"), "builds a program")
    def test_also_when_a_wrapper_asks(self):
        self.write("hybrid.c", FIRST_PLACE)
        self.finish(self.start(BUILD / "bin/mpicc", "-fopenmp", "hybrid.c", "-o", "hybrid"))
        for expected, *words in (
                (CPUS, "env", "OMP_PROC_BIND=true", "./hybrid"),
                (CPUS, "sh", "-c", "export OMP_PLACES=threads; ./hybrid; true"),
                (CPUS[1:] * 2, "taskset", "-c", CPUS[1], "env", "OMP_PROC_BIND=true", "./hybrid"),
                (CPUS[:1] * 2, "-bind-to", "none", "env", "OMP_PROC_BIND=true", "./hybrid")):
            output = self.mpiexec("-n", 2, *words, **TWO_CPUS)
            self.assertEqual(sorted(map(int, output.split())), expected, words)

    def test_a_job_beside_another_takes_its_share(self):
        first = self.start(MPIEXEC, "sh", "-c", f"echo {COUNT}; cat", stdin=subprocess.PIPE, **TWO_CPUS)
        self.assertEqual(self.read_until(first.stdout, "\n"), "unset\n")
        self.assertEqual(self.each(COUNT, **TWO_CPUS), "1")
        self.finish(first)
        self.assertEqual(self.each(COUNT, **TWO_CPUS), "unset")

    def test_the_users_places_win(self):
        for env in ({"OMP_PLACES": f"{{{CPUS[1]}}}"}, {"GOMP_CPU_AFFINITY": str(CPUS[1])}):
            self.assertEqual(self.openmp("-n", 2, **PINNED, **env), [f"1:{CPUS[1:]}"] * 2)

    def test_each_host_counts_its_own_ranks(self):
        self.assertEqual(self.each(COUNT, "-host", "a:2,b:1", **TWO_CPUS), "1 1 unset")

    def test_a_spawned_job_is_fitted_afresh(self):
        for env, count in (({}, "unset"), ({"OMP_NUM_THREADS": "1"}, "1")):
            output = self.mpiexec("-n", 2, ACTOR, "spawn", 1, "host=far", ACTOR, "system",
                                  f"echo count {COUNT}", env=env, **TWO_CPUS)
            self.assertIn(f"count {count}\n", output)


class Places(Alone):
    def launch(self, flags, **env):
        words = (MPIEXEC, "-report-bindings", *flags.split(), "cat")
        return self.start(*words, env={**EIGHT_CORES, **env}, stdin=subprocess.PIPE)

    def bindings(self, job, ranks):
        report = self.read_until(job.stderr, "\n", ranks)
        return " ".join(re.findall(r"rank \d+ is bound to CPUs (\S+)", report))

    def test_layouts(self):
        for expected, flags, env in (
                ("0-7 8-15", "-n 2", PINNED), ("0-3 4-7 10-13", "-n 3", PINNED),
                ("0-3 8-11", "-n 2", {**PINNED, "OMP_NUM_THREADS": "2"}),
                ("0-1,8-9", "-n 1", {"OMP_PROC_BIND": "spread", "OMP_NUM_THREADS": "2"}),
                ("0-7 8-15", "-n 2", {**PINNED, "OMP_NUM_THREADS": "64"}),
                ("0-3 8-11 4-7 12-15", "-n 4 -bind-to socket", PINNED),
                ("0-1 2-3", "-n 2 -bind-to core", PINNED), ("", "-n 2 -bind-to none", PINNED),
                ("0-7 8-15", "-n 2", {"KMP_AFFINITY": "granularity=fine,compact"}),
                ("", "-n 2", {"OMP_PROC_BIND": "FALSE", "OMP_PLACES": "cores"})):
            with self.subTest(flags=flags, env=env):
                job = self.launch(flags, **env)
                self.assertEqual(self.bindings(job, int(flags.split()[1])), expected)
                self.finish(job)

    def test_jobs_side_by_side(self):
        jobs = [self.launch("-n 1", **PINNED, OMP_NUM_THREADS="2") for _ in range(4)]
        found = {self.bindings(job, 1): job for job in jobs}
        self.assertEqual(set(found), {"0-3", "4-7", "8-11", "12-15"})
        self.finish(found.pop("8-11"))
        latecomer = self.launch("-n 2", **PINNED)
        self.assertEqual(self.bindings(latecomer, 2), "8-9 10-11")
        for job in (latecomer, *found.values()):
            self.finish(job)


if __name__ == "__main__":
    unittest.main()

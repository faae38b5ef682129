"""Tern's programs under other launchers, each in network namespaces of its own.

    test_foreign.py Hydra|OpenMpi|Slurm

TEST_HYDRA and TEST_OPEN_MPI name other launchers than Debian's.
"""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from launching import ACTOR, MPIEXEC, LaunchCase, column

import namespaces
import slurm

HYDRA = os.environ.get("TEST_HYDRA", "mpiexec.hydra")
OPEN_MPI = os.environ.get("TEST_OPEN_MPI", "mpirun.openmpi")


class AnyLauncher:
    ABORT_STATUS = 7

    def test_job(self):
        for env in ({}, {"TERN_NOLOCAL": "1"}):
            output, _ = self.finish(self.launch("-n", 3, ACTOR, "report", env=env))
            self.assertEqual(column(output, "rank"), "0 1 2")
            self.assertEqual(column(output, "sum"), "3 3 3")
            if not env:
                self.assertEqual(column(output, "shared"), "3 3 3")

    def test_abort(self):
        job = self.launch("-n", 2, ACTOR, "fail", "abort", 7)
        self.assertIn("rank 1: MPI_Abort", self.finish(job, self.ABORT_STATUS)[1])

    def test_child_of_a_rank_is_alone(self):
        output, _ = self.finish(self.launch("-n", 2, ACTOR, "system", f"{ACTOR} report"))
        self.assertEqual(column(output, "size"), "1 1")

    def test_spawn(self):
        output, _ = self.finish(self.launch("-n", 2, ACTOR, "spawn", 3, ACTOR, "report"))
        self.assertEqual(column(output, "size"), "3 3 3")

    def test_terns_mpiexec_inside(self):
        output, _ = self.finish(self.launch("-n", 2, MPIEXEC, "-H", "localhost:3", ACTOR, "report"))
        self.assertEqual(column(output, "rank"), "0 0 1 1 2 2")


class OnOneHost(AnyLauncher):
    def setUp(self):
        super().setUp()
        network = namespaces.Network(1)
        self.addCleanup(network.close)
        self.host = network.hosts[0]
        self.env["TMPDIR"] = str(self.folder)

    def launch(self, *words, **options):
        return self.start(*self.host.command(*self.LAUNCHER, *words), **options)

    def test_several_programs(self):
        job = self.launch("-n", 1, ACTOR, "report", ":", "-n", 2, ACTOR, "report")
        self.assertEqual(column(self.finish(job)[0], "app"), "0 1 1")

    def test_inside_terns_mpiexec(self):
        job = self.start(*self.host.command(MPIEXEC, *self.LAUNCHER, "-n", 2, ACTOR, "report"))
        self.assertEqual(column(self.finish(job)[0], "size"), "2 2")


class Hydra(OnOneHost, LaunchCase):
    NEEDS = [HYDRA, "mpicxx.mpich"]
    LAUNCHER = [HYDRA, "-hosts", "127.0.0.1", "-iface", "lo"]

    def test_mpichs_own_library_under_terns_mpiexec(self):
        source = Path(os.environ["SOURCE"], "test/pm/actor.cpp")
        self.finish(self.start("mpicxx.mpich", "-std=c++17", "-DMPICH_SKIP_MPICXX", source, "-o", "theirs"))
        job = self.start(*self.host.command(MPIEXEC, "-n", 3, "./theirs", "report"))
        self.assertEqual(column(self.finish(job)[0], "sum"), "3 3 3")
        self.finish(self.start(*self.host.command(MPIEXEC, "-n", 2, "./theirs", "fail", "abort", 7)), 7)

    def test_by_port(self):
        self.host.run("hostname", "localhost")  # which the ranks are told to dial
        output, _ = self.finish(self.launch("-pmi-port", "-n", 2, ACTOR, "report"))
        self.assertEqual(column(output, "sum"), "1 1")


class OpenMpi(OnOneHost, LaunchCase):
    NEEDS = [OPEN_MPI]
    LAUNCHER = [OPEN_MPI, "--allow-run-as-root", "--oversubscribe"]

    def test_a_forked_child_has_no_connection_to_the_server(self):
        self.finish(self.launch("-n", 1, ACTOR, "fork"))

    def test_server_that_has_gone(self):
        env = {"PMIX_NAMESPACE": "gone", "PMIX_RANK": "1"}
        output, errors = self.finish(self.start(*self.host.command(ACTOR, "report"), env=env), None)
        self.assertIn("PMIx", errors)
        self.assertEqual(output, "")


class Slurm(AnyLauncher, LaunchCase):
    NEEDS = slurm.PROGRAMS
    ABORT_STATUS = None  # Slurm drops the code

    @classmethod
    def setUpClass(cls):
        cls.cluster = slurm.Cluster(2)
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self):
        super().setUp()
        del self.env["TERN_INTERFACES"]

    def run_in_cluster(self, *words, **options):
        return self.start(*self.cluster.command(*words), **options)

    def launch(self, *words, **options):
        return self.run_in_cluster("srun", "--mpi=pmi2", "-N1", *words, **options)

    def test_two_nodes(self):
        job = self.run_in_cluster("srun", "--mpi=pmi2", "-N2", "-n3", "-mcyclic", ACTOR, "report")
        output, _ = self.finish(job)
        self.assertEqual(column(output, "host"), "node1 node2 node1")
        self.assertEqual(column(output, "shared"), "2 1 2")

    def test_plain_srun_is_refused(self):
        output, errors = self.finish(self.run_in_cluster("srun", "-n2", ACTOR, "report"), None)
        self.assertIn("srun --mpi=pmi2", errors)
        self.assertEqual(output, "")

    def test_mpiexec_uses_the_allocation(self):
        job = self.run_in_cluster("salloc", "-N2", "--ntasks-per-node=2", MPIEXEC, ACTOR, "report")
        self.assertEqual(column(self.finish(job)[0], "host"), "node1 node1 node2 node2")

    def test_streams_through_srun(self):
        data = os.urandom(600_000)
        job = self.run_in_cluster("salloc", "-N2", MPIEXEC, "-H", "node2", "cat", stdin=subprocess.PIPE)
        self.assertTrue(self.finish(job, data=data, decode=False)[0] == data)


if __name__ == "__main__":
    namespaces.require(*globals()[sys.argv[1].split(".")[0]].NEEDS)
    unittest.main()

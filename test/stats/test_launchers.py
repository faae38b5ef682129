"""Statistics under other launchers, and across hosts."""

import unittest

from launching import MPIEXEC
from reporting import JSON, TRAFFIC, ReportCase, totals

import namespaces

HYDRA = ["mpiexec.hydra", "-hosts", "127.0.0.1", "-iface", "lo"]
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]


class Launchers(ReportCase):
    def setUp(self):
        super().setUp()
        self.network = namespaces.Network(2)
        self.addCleanup(self.network.close)
        self.env["TMPDIR"] = str(self.folder)

    def launch(self, *words, env):
        return self.finish(self.start(*self.network.hosts[0].command(*words), env=env))[1]

    def test_every_rank(self):
        for launcher in (HYDRA, OPEN_MPI):
            errors = self.launch(*launcher, "-n", 3, TRAFFIC, "ring", 5, 10,
                                 env={"TERN_STATS": "1", "TERN_RINGS": "0"})
            self.assertRegex(errors, r"point-to-point +queue +eager +15 +150 B")

    def test_sessions_with_settings_that_differ(self):
        act = (TRAFFIC, "sessions", 5, 10)
        for launcher in (HYDRA, OPEN_MPI):
            self.launch(*launcher, "-n", 1, *act, ":", "-n", 2, "env", "TERN_STATS_JSON=stats.json",
                        *act, env={"TERN_NOLOCAL": "1"})
            self.assertEqual(totals(self.load()["traffic"], "transport"), {"TCP": (20, 200)})

    def test_two_hosts(self):
        self.launch(MPIEXEC, "-launcher-exec", self.network.rsh, "-H", "node1:2,node2:1", TRAFFIC,
                    "ring", 5, 10, env={**JSON, "TERN_INTERFACES": "eth0", "TERN_RINGS": "0"})
        report = self.load()
        self.assertEqual([rank["host"] for rank in report["ranks"]], ["node1", "node1", "node2"])
        self.assertEqual(totals(report["pairs"], "from", "to", "transport"), {
            (0, 1, "queue"): (5, 50), (1, 2, "TCP"): (5, 50), (2, 0, "TCP"): (5, 50)})

    def test_files_are_checked_on_the_host_that_writes(self):
        hosts = (MPIEXEC, "-launcher-exec", self.network.rsh, "-H", "node1,node2")
        second = (":", "-env", "TERN_STATS_JSON", "missing/out", TRAFFIC, "idle")
        env = {"TERN_INTERFACES": "eth0"}
        self.launch(*hosts, "-n", 1, TRAFFIC, "idle", *second, env={**env, **JSON})
        self.assertEqual(len(self.load()["ranks"]), 2)
        job = self.start(*self.network.hosts[0].command(*hosts, "-n", 1, TRAFFIC, "idle", *second),
                         env=env)
        self.assertIn("missing/out, which cannot be written", self.finish(job, None)[1])


if __name__ == "__main__":
    namespaces.require(HYDRA[0], OPEN_MPI[0])
    unittest.main()

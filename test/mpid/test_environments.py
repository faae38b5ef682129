"""A one-host job in the surroundings that containers give it, and with settings that cannot work."""

import os
import subprocess
import sys
import unittest

sys.path.insert(0, os.environ["SOURCE"] + "/test/harness")
import namespaces

BUILD = os.environ["BUILD"]
MPIEXEC = f"{BUILD}/bin/mpiexec"
TRANSFERS = [f"{BUILD}/test/mpi/pt2pt/cases", "transfers", "sendrecv_in_all_its_forms"]


def run(*words, **settings):
    return subprocess.run(words, env={**os.environ, **settings}, capture_output=True, text=True,
                          timeout=40)


class Surroundings(unittest.TestCase):
    def assert_passes(self, result):
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_loopback_down(self):
        self.assert_passes(run("unshare", "--net", MPIEXEC, "-n", "3", *TRANSFERS))

    def test_a_tiny_read_only_dev_shm_and_tmp(self):
        script = 'mount -t tmpfs -o size=4k,ro none /dev/shm && TMPDIR=/dev/shm exec "$@"'
        self.assert_passes(
            run("unshare", "--mount", "sh", "-c", script, "sh", MPIEXEC, "-n", "3", *TRANSFERS))

    def test_ranks_in_their_own_pid_namespaces(self):
        self.assert_passes(run(MPIEXEC, "-n", "2", "unshare", "--pid", "--fork", *TRANSFERS,
                               TERN_CMA="on"))

    def test_ranks_in_their_own_network_namespaces_still_wake(self):
        self.assert_passes(run(MPIEXEC, "-n", "2", "unshare", "--net", f"{BUILD}/test/mpid/cases",
                               "sleeping"))

    def test_it_listens_on_loopback_and_looks_up_no_name(self):
        trace = run("strace", "-f", "-e", "trace=bind,connect,openat", MPIEXEC, "-n", "2",
                    *TRANSFERS).stderr
        internet = [line for line in trace.splitlines() if "AF_INET" in line]
        self.assertEqual(len(internet), 2)
        for line in internet:
            self.assertRegex(line, r'bind\(.*"127\.0\.0\.1"')
        self.assertNotRegex(trace, "resolv.conf|/etc/hosts|nsswitch|libfabric|libhwloc")


class Refusals(unittest.TestCase):
    def assert_refused(self, result, *phrases):
        self.assertNotEqual(result.returncode, 0)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def test_a_send_that_fails_after_its_call(self):
        case = [f"{BUILD}/test/mpid/cases", "bare_lost"]
        apart = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        self.assert_refused(
            run(MPIEXEC, "-n", "2", *case, ":", *apart, *case, TERN_NOLOCAL="1", TERN_NETMOD="tcp"),
            "MPI_Send has returned", "no netmod reaches it")

    def test_no_netmod_between_nodes(self):
        self.assert_refused(
            run(MPIEXEC, "-n", "2", *TRANSFERS, TERN_NOLOCAL="1", TERN_NETMOD="none"),
            "needs a netmod", "TERN_NETMOD")

    def test_tcp_with_loopback_down(self):
        self.assert_refused(
            run("unshare", "--net", MPIEXEC, "-n", "2", *TRANSFERS, TERN_NOLOCAL="1"), "netmod tcp")

    def test_virtual_nodes_that_mean_nothing(self):
        self.assert_refused(run(MPIEXEC, "-n", "2", *TRANSFERS, TERN_VIRTUAL_NODES="rack"),
                            "TERN_VIRTUAL_NODES", "numa")

    def test_ranks_that_disagree_on_the_segment(self):
        self.assert_refused(
            run(MPIEXEC, "-n", "1", *TRANSFERS, ":", "-n", "1", "env", "TERN_RING_SIZE=8K", *TRANSFERS),
            "TERN_RING_SIZE")

    def test_a_file_size_limit_below_the_segment(self):
        self.assert_refused(run(MPIEXEC, "-n", "2", "prlimit", "--fsize=30000", *TRANSFERS),
                            "ulimit -f")


if __name__ == "__main__":
    namespaces.require("strace", "prlimit")
    unittest.main()

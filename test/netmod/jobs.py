"""Choosing and loading netmods, on this host."""

import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from running import BUILD, CASES, MPIEXEC, SOURCE, JobTest

needs_ofi = unittest.skipUnless(os.environ["HAVE_OFI"] == "yes", "built without libfabric")


class Jobs(JobTest):
    def job(self, suite, **variables):
        return self.start(MPIEXEC, "-timeout", 40, "-n", 2, CASES, suite, TERN_NOLOCAL="1",
                          **variables)

    def test_a_local_job_never_maps_libfabric(self):
        self.assertEqual(self.succeeds(self.job("bare_loading")), "no libfabric\n" * 2)

    def test_connections_grow_with_the_peers_spoken_to(self):
        self.succeeds(self.start(MPIEXEC, "-timeout", 60, "-n", 32, CASES, "ring", TERN_NOLOCAL="1"))

    @needs_ofi
    def test_libfabric_leaves_signal_handlers_alone(self):
        for provider in ("", "SHM"):
            job = self.job("bare_loading", TERN_NETMOD=" OFI, tcp", TERN_OFI_PROVIDER=provider)
            self.assertEqual(self.succeeds(job), "libfabric\n" * 2)

    def test_a_forked_child_keeps_no_socket(self):
        self.succeeds(self.job("bare_fork", TERN_NETMOD="tcp"))

    @needs_ofi
    def test_nor_one_of_libfabrics(self):
        self.succeeds(self.job("bare_fork", TERN_NETMOD="ofi"))

    @needs_ofi
    def test_a_killed_rank_leaves_no_file_in_dev_shm(self):
        for launcher in ((), (MPIEXEC, "-n", 2)):
            job = self.start(*launcher, CASES, "killable", TERN_NETMOD="ofi",
                             TERN_OFI_PROVIDER="shm")
            pids = [int(job.stdout.readline()) for _ in range(2 if launcher else 1)]
            files = [file for pid in pids for file in Path("/dev/shm").glob(f"{pid}:*")]
            self.assertEqual(len(files), len(pids))
            os.kill(pids[0], signal.SIGKILL)
            job.wait(40)
            deadline = time.monotonic() + 10
            while any(file.exists() for file in files):
                self.assertLess(time.monotonic(), deadline, files)
                time.sleep(0.01)

    def test_bad_settings_say_what_is_accepted(self):
        for variable, value, phrase in (
                ("TERN_NETMOD", "verbs", "is no netmod; it accepts auto, none, or a list of: tcp"),
                ("TERN_NETMOD", "../x", "is no netmod"),
                ("TERN_PORT_RANGE", "9-1", "TERN_PORT_RANGE .* from 1 to 65535"),
                ("TERN_INTERFACES", "10.0.0.0/33", "TERN_INTERFACES .* subnets")):
            self.fails(self.job("traffic", **{variable: value}), phrase)

    @needs_ofi
    def test_an_unknown_provider_lists_the_known(self):
        self.fails(self.job("traffic", TERN_NETMOD="ofi", TERN_OFI_PROVIDER="warp"),
                   'TERN_OFI_PROVIDER="warp"; those available are: .*tcp;ofi_rxm')

    @needs_ofi
    def test_tern_info_says_what_was_passed_over(self):
        output = self.succeeds(self.start(BUILD / "bin/tern-info", TERN_OFI_PROVIDER="shm"))
        self.assertIn("interface lo 127.0.0.1/8: not offered: it reaches only this host", output)
        self.assertRegex(output, "provider tcp.*passed over: TERN_OFI_PROVIDER names another")

    def outlive_a_client(self, phrase, **variables):
        server = self.start("timeout", 40, CASES, "server", **variables)
        port = server.stdout.readline().strip()
        doomed = self.start(CASES, "doomed_client", PORT=port, **variables)
        self.assertEqual(doomed.wait(40), -signal.SIGKILL)
        client = self.start("timeout", 40, CASES, "client", PORT=port, **variables)
        self.assertRegex(self.succeeds(server), "rank 0 of a connected job is lost.*" + phrase)
        self.succeeds(client)

    def test_a_server_outlives_a_client_over_shared_memory(self):
        self.outlive_a_client("shared memory")

    def test_a_server_outlives_a_client_over_tcp(self):
        self.outlive_a_client("host .*netmod tcp", TERN_NOLOCAL="1")

    @needs_ofi
    def test_a_server_outlives_a_client_over_libfabric(self):
        self.outlive_a_client("host .*netmod ofi", TERN_NOLOCAL="1", TERN_NETMOD="ofi")

    def desert_a_server(self, netmod):
        variables = {"TERN_NOLOCAL": "1", "TERN_NETMOD": netmod, "TERN_SLEEP_TIMEOUT": "50ms"}
        server = self.start("timeout", 40, CASES, "deserted", TERN_PEER_TIMEOUT="2s", **variables)
        port = server.stdout.readline().strip()
        for _ in range(3):
            self.succeeds(self.start("timeout", 40, CASES, "deserter", PORT=port, **variables))
        self.assertRegex(self.succeeds(server), f"is lost: it has finalized.*netmod {netmod}")

    def test_waiting_for_a_peer_that_has_finalized_fails_over_tcp(self):
        self.desert_a_server("tcp")

    @needs_ofi
    def test_waiting_for_a_peer_that_has_finalized_fails_over_libfabric(self):
        self.desert_a_server("ofi")


class Example(JobTest):
    def test_builds_against_the_installed_header_and_conforms(self):
        with tempfile.TemporaryDirectory(prefix="net [mods] ") as folder, \
                tempfile.TemporaryDirectory() as prefix:
            subprocess.run(["make", "-s", "-C", BUILD, "install-pkgincludeHEADERS",
                            f"pkgincludedir={prefix}/tern"], check=True, stdout=subprocess.DEVNULL)
            subprocess.run(["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                            "-I", prefix, SOURCE / "src/netmod/example/unix.cpp",
                            "-o", f"{folder}/tern-netmod-unix.so"], check=True)
            chosen = {"TERN_NETMOD_PATH": f"/nowhere:{folder}", "TERN_NETMOD": "unix"}
            self.succeeds(self.start(BUILD / "test/netmod/conformance",
                                     "--gtest_filter=Conformance.*:Death.*",
                                     TERN_PEER_TIMEOUT="0.2s", **chosen))
            self.succeeds(self.start(MPIEXEC, "-timeout", 40, "-n", 3, CASES, "traffic",
                                     TERN_NOLOCAL="1", **chosen))


if __name__ == "__main__":
    unittest.main()

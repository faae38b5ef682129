"""Closed standard streams, names with control characters, and suspension."""

import contextlib
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

from launching import ACTOR, BUILD, MPIEXEC, LaunchCase

import namespaces

HOSTILE = "é\x1b]0;x\x07\r\n\x7f\u009b".encode() + b"\x9b"
SHOWN = r"é\x1b]0;x\x07"
WAITER = ("sh", "-c", "echo ready; until [ -e go ]; do sleep 0.05; done; echo resumed")


class ClosedStreams(LaunchCase):
    def test_closed_at_the_start(self):
        look = 'readlink /proc/$PPID/fd/[012] > seen$PMI_RANK'
        for launcher in ([], [MPIEXEC, "-n", 2], [MPIEXEC, "-host", "a,b"]):
            self.finish(self.start(*launcher, "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", ACTOR,
                                   "report", "then", "system", look))
            seen = self.folder / ("seen1" if launcher else "seen")
            self.assertEqual(seen.read_text().split(), ["/dev/null"] * 3)

    def test_closed_later(self):
        for hosts in ("localhost:2", "a,b"):
            self.mpiexec("-host", hosts, ACTOR, "closing")


class ControlCharacters(LaunchCase):
    def check(self, status, *words, times=1, **options):
        job = self.start(*words, stderr=subprocess.STDOUT, **options)
        text = self.finish(job, status)[0]
        self.assertGreaterEqual(text.count(SHOWN), times, text)
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")

    def test_names_in_errors(self):
        for launcher in ([], [MPIEXEC]):
            self.check(None, *launcher, ACTOR, "err", HOSTILE, times=2)

    def test_paths_and_settings(self):
        self.check(127, MPIEXEC, HOSTILE)
        self.check(2, MPIEXEC, "-f", HOSTILE, "true")
        self.check(1, MPIEXEC, "-wdir", HOSTILE, "true")
        self.check(None, ACTOR, env={"TERN_RINGS": os.fsdecode(HOSTILE)})
        self.check(1, BUILD / "bin/tern-info", env={"TERN_RINGS": os.fsdecode(HOSTILE)}, times=2)


class Suspension(LaunchCase):
    def signal_all(self, processes, number):
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def test_time_spent_stopped_counts_towards_no_timeout(self):
        job = self.start(MPIEXEC, "-timeout", 3, "-host", "a,b", *WAITER,
                         env={"TERN_HOST_TIMEOUT": "2s"})
        self.read_until(job.stdout, "ready", 2)
        everything = [job.pid, *self.processes()]
        self.signal_all(everything, signal.SIGSTOP)
        self.write("go", "")
        time.sleep(3)
        self.signal_all(everything, signal.SIGCONT)
        self.assertEqual(self.finish(job), ("resumed\nresumed\n", ""))

    def test_a_stopped_proxy_is_waited_for_but_does_not_hold_up_a_signal(self):
        job = self.start(MPIEXEC, "-host", "far", *WAITER,
                         env={"TERN_HOST_TIMEOUT": "2s", "TERN_GRACE_PERIOD": "0"})
        self.read_until(job.stdout, "ready")
        remote = [pid for pid in self.named("tern-proxy")
                  if b"WHERE=far" in Path(f"/proc/{pid}/environ").read_bytes()]
        self.signal_all(remote, signal.SIGSTOP)
        self.read_until(job.stderr, "its kernel answers")
        job.terminate()
        self.finish(job, None)

    @unittest.skipUnless(namespaces.available(), "needs root, to make network namespaces")
    def test_only_a_host_whose_kernel_is_silent_is_lost(self):
        network = namespaces.Network(3)
        self.addCleanup(network.close)
        origin, paused, gone = network.hosts
        jobs = [self.start(*origin.command(MPIEXEC, "-launcher-exec", network.rsh, "-H", host.name,
                                           *WAITER), env={"TERN_HOST_TIMEOUT": "2s"})
                for host in (paused, gone)]
        for job in jobs:
            self.read_until(job.stdout, "ready")
        gone.ip("link set eth0 down")
        self.signal_all(paused.processes() + gone.processes(), signal.SIGSTOP)
        self.assertIn("lost the proxy on host node3: no answer for 2 s", self.finish(jobs[1], 1)[1])
        self.signal_all(gone.processes(), signal.SIGKILL)
        self.read_until(jobs[0].stderr, "on node2: its proxy is silent but its kernel answers")
        self.write("go", "")
        self.signal_all(paused.processes(), signal.SIGCONT)
        self.assertEqual(self.finish(jobs[0])[0], "resumed\n")


if __name__ == "__main__":
    unittest.main()

"""Under valgrind: a correct program is quiet, and the short-message paths have not grown."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
MESSAGES = 6400


def run(*words, env=None):
    return subprocess.run(words, check=True, text=True, capture_output=True, timeout=100,
                          env={**os.environ, **(env or {})})


def rank_0_under(options, *program, env=None):
    return run(BUILD / "bin/mpiexec", "valgrind", *options, *program, ":", *program, env=env).stderr


def instructions(case, *calls):
    """What rank 0 spends in those calls to send one 8-byte message and receive one."""
    with tempfile.NamedTemporaryFile() as profile:
        options = ["--tool=callgrind", f"--callgrind-out-file={profile.name}",
                   *(f"--toggle-collect=*MPI_{call}" for call in calls)]
        report = rank_0_under(options, BUILD / "test/mpid/cases", "counted", case,
                              env={"TERN_SPIN_TIME": "never", "TERN_PROGRESS_THREAD": "0"})
    count = int(re.search(r"Collected : (\d+)", report)[1]) / MESSAGES
    print(f"{case}: {count:.0f} instructions")
    return count


@unittest.skipUnless(os.environ["HAVE_TRACKING"] == "yes", "the loops need MPIX_Queue_status")
@unittest.skipUnless("-O2 -flto" in run(BUILD / "bin/tern-info").stdout, "not the default build")
class Instructions(unittest.TestCase):
    def test_blocking(self):
        self.assertIn(round(instructions("blocking", "Send", "Recv")), range(50, 420))

    def test_nonblocking(self):
        count = instructions("nonblocking", "Isend", "Irecv", "Waitall")
        self.assertIn(round(count), range(50, 610))


class WaitingRequests(unittest.TestCase):
    def test_cost_other_traffic_nothing(self):
        with tempfile.TemporaryDirectory() as folder:
            options = ["--tool=callgrind", f"--callgrind-out-file={folder}/out",
                       "--toggle-collect=counted_traffic", "--dump-after=counted_traffic"]
            rank_0_under(options, BUILD / "test/mpid/cases", "counted", "waiting",
                         env={"TERN_DEADLOCK_PATIENCE": "never", "TERN_CHANNELS_FORCED": "off"})
            dumps = sorted(Path(folder).glob("out.*"), key=lambda dump: int(dump.suffix[1:]))
            counts = [int(re.search(r"^totals: (\d+)", dump.read_text(), re.M)[1])
                      for dump in dumps]
        print(counts)
        self.assertEqual(len(counts), 11)
        # The first warms up, and the second has nothing waiting. Long queues are matched by index.
        for count in counts[2:]:
            self.assertLess(count, 1.5 * counts[1])


class Memcheck(unittest.TestCase):
    def test_is_quiet(self):
        for env in ({}, {"TERN_NOLOCAL": "1"}):
            with self.subTest(env):
                self.assertEqual(rank_0_under(["-q", "--leak-check=full"],
                                              BUILD / "test/stress/cases", "brief", env=env), "")


if __name__ == "__main__":
    if shutil.which("valgrind") is None:
        sys.exit(77)
    unittest.main()

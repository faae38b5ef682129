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
                              env={"TERN_SPIN_TIME": "never"})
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

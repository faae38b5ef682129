"""A shortage that begins at any allocation ends in success or in an MPI error.

SHORTAGE_RUNS is how many allocations to try for each kind of shortage, evenly spread. A number
above theirs tries each in turn.
"""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
PROGRAM = BUILD / "test/exhaustion/cases"
RUNS = int(os.environ.get("SHORTAGE_RUNS", "5"))
AN_ERROR = r"MPI_ERR_|gave class \d+|the program itself has memory"


def run(*words):
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run([BUILD / "bin/mpiexec", "-timeout", "30", *words], text=True,
                              capture_output=True, timeout=60, check=False,
                              env={**os.environ, "TMPDIR": folder})


def run_short_of(kind, at):
    job = [PROGRAM, "bare_shortage"]
    return run("-env", "SHORTAGE", kind, "-env", "SHORTAGE_AT", str(at), *job, ":", *job)


class Shortages(unittest.TestCase):
    def test_at_any_allocation(self):
        whole = run_short_of("once", 10**9)
        self.assertEqual(whole.returncode, 0, whole.stderr)
        count = max(map(int, re.findall(r"(\d+) allocations", whole.stderr)))
        step = max(count // RUNS, 1)
        for turn, kind in enumerate(("once", "lasting", "memory", "descriptors")):
            for at in range(1 + turn * step // 4, count + 1, step):
                with self.subTest(kind=kind, at=at):
                    result = run_short_of(kind, at)
                    self.assertNotRegex(result.stderr, "terminate|signal|time limit|timed out")
                    if result.returncode != 0:
                        self.assertRegex(result.stderr, AN_ERROR)

    def test_of_memory_for_unexpected_messages(self):
        result = run("-n", "2", "-env", "TERN_DEADLOCK_PATIENCE", "100ms", PROGRAM, "bare_flooded")
        self.assertRegex(result.stderr, r"TERN_UNEXPECTED_LIMIT.*\(MPI_ERR_NO_MEM\)")


if __name__ == "__main__":
    unittest.main()

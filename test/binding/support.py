"""What the tests of the bindings share."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
SOURCE = Path(os.environ["SOURCE"])
RING = SOURCE / "test/binding/ring.c"
RING_OUTPUT = "Tern passed 2 round 2 ranks\n"
# A program that links a sanitized library needs the same flags.
SANITIZE = os.environ.get("SANITIZE", "").split()


def attempt(*command, cwd=None, **variables):
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=200,
    )


def run(*command, **options):
    """The standard output of a command that must succeed."""
    result = attempt(*command, **options)
    if result.returncode != 0:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def run_two_ranks(program, prefix=BUILD, **options):
    return run(prefix / "bin/mpiexec", "-n", 2, program, **options)


class ScratchTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name).resolve()

    def write(self, name, text):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

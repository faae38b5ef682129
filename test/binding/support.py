"""What the tests of the bindings share."""

import os
import re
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


def preprocessed_header(wrapper, *options):
    return run(wrapper, "-E", "-P", *options, "-include", "mpi.h", "-x", "c", "/dev/null")


def declared_functions(header):
    statements = [text for text in header.split(";") if "typedef" not in text]
    return {name for text in statements for name in re.findall(r"\b(P?MPIX?_\w+) *\(", text)}


def exported_names(library):
    """Each with its address."""
    listing = run("nm", "--dynamic", "--defined-only", library)
    return {line.split()[2]: line.split()[0] for line in listing.splitlines()}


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

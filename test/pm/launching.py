"""What the tests of launchers share. Each test has a folder, and fails if it leaves a process."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import uuid
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
MPIEXEC = str(BUILD / "bin/mpiexec")
ACTOR = str(BUILD / "test/pm/actor")
PYTHON = [sys.executable, "-S", "-c"]
PATIENCE = 30
many_processes = unittest.skipIf(os.environ.get("SANITIZE"), "too slow under a sanitizer")

sys.path.insert(0, str(Path(__file__).parents[1] / "harness"))

# Stands in for ssh, and stays on this machine. Like ssh, it gives the joined words to a shell that
# has a fresh environment and directory.
MOCK_SSH = r"""#!/bin/sh
printf '%s\n' "$*" >> "$TEST_FOLDER/ssh.log"
while :; do case $1 in -l) user=$2; shift 2;; -o) shift 2;; -*) shift;; *) break;; esac; done
host=$1; shift
case $host in
  down) echo "ssh: no route to host" >&2; exit 255;;
  silent) exec sleep 60;;
  bare) exit 127;;
  noisy) printf 'Welcome!\nno newline';;
esac
cd /
exec env -i PATH="$PATH" TEST_FOLDER="$TEST_FOLDER" TEST_MARK="$TEST_MARK" \
  WHERE="${user:+$user@}$host" ${HWLOC_SYNTHETIC:+"HWLOC_SYNTHETIC=$HWLOC_SYNTHETIC"} sh -c "exec $*"
"""


def reports(text):
    """The lines of "actor report" as dictionaries, by rank."""
    rows = [dict(field.split("=") for field in line.split())
            for line in text.splitlines() if line.startswith("rank=")]
    return sorted(rows, key=lambda row: int(row["rank"]))


def column(text, name):
    return " ".join(row[name] for row in reports(text))


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


class LaunchCase(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.mark = uuid.uuid4().hex
        outer = ("SLURM", "HYDRA_", "MPIEXEC_", "PMI", "OMPI_", "TERN_", "HWLOC_", "OMP_", "GOMP_",
                 "KMP_", "OPENBLAS_", "MKL_", "BLIS_", "PYTHONUNBUFFERED")
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(outer) or name == "TERN_CHANNELS_FORCED"}
        self.env.update(TEST_MARK=self.mark, TEST_FOLDER=folder.name, TERN_INTERFACES="lo",
                        PATH=f"{self.folder}/bin:{os.environ['PATH']}")
        self.write("bin/ssh", MOCK_SSH)

    def tearDown(self):
        eventually(lambda: not self.processes(), 5)
        left = self.processes()
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.assertEqual(left, {}, "processes were left")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o755)
        return path

    def processes(self):
        """The names of the live processes that this test has caused, by id."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.mark.encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
        return found

    def named(self, name):
        return sorted(pid for pid, found in self.processes().items() if found == name)

    def start(self, *words, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "cwd": self.folder,
                   "stderr": subprocess.PIPE, "bufsize": 0, **options}
        process = subprocess.Popen([w if isinstance(w, bytes) else str(w) for w in words],
                                   env={**self.env, **(env or {})}, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, data=None, decode=True):
        """Waits for the process, checks its status, and gives its output and errors."""
        output, errors = process.communicate(data, timeout=PATIENCE)
        errors = (errors or b"").decode(errors="replace")
        if status is None:
            self.assertNotEqual(process.returncode, 0, errors)
        else:
            self.assertEqual(process.returncode, status, errors)
        return (output or b"").decode() if decode else output, errors

    def mpiexec(self, *words, **options):
        """The output of a job that must succeed with no complaint."""
        output, errors = self.finish(self.start(MPIEXEC, *words, **options))
        self.assertEqual(errors, "")
        return output

    def fails(self, status, pattern, *words, **options):
        output, errors = self.finish(self.start(MPIEXEC, *words, **options), status)
        self.assertRegex(errors, pattern)
        return output

    def each(self, expression, *flags, **options):
        """What a shell expression is on each rank, in order."""
        lines = self.mpiexec(*flags, "sh", "-c", f'echo "$PMI_RANK {expression}"', **options)
        rows = sorted((line.split(" ", 1) for line in lines.splitlines()), key=lambda r: int(r[0]))
        return " ".join(row[1] for row in rows)

    def read_until(self, source, text, times=1, seconds=PATIENCE):
        data = b""
        while data.count(text.encode()) < times:
            self.assertTrue(select.select([source], [], [], seconds)[0], f"only {data} came")
            more = os.read(source if isinstance(source, int) else source.fileno(), 4096)
            self.assertTrue(more, f"the output ended after {data}")
            data += more
        return data.decode()

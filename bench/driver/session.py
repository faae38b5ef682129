"""Takes the readings. Those that will be compared are taken milliseconds apart."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from driver.entrants import Entrant, entrants_for
from driver.job import PATIENCE, Job, NoAnswer
from driver.libraries import LOOPBACK, BenchError, Library, Setup, Tern
from driver.report import size_label
from driver.results import Results
from driver.rows import Row

# Where memory lands differs from one launch to the next, and latency with it.
ROUNDS_A_LAUNCH = 3
START_ALONE = 64  # Jobs of this many ranks start in turn, since a peer's ranks poll meanwhile.
CACHE_LINE_SIZES = 32  # The cache line is a floor for sizes up to this.
# A crowded peer is hopeless if an operation takes it this long, and this many times the quickest's.
HOPELESS_SECONDS = 1e-3
HOPELESS_RATIO = 500
CROWDED_PATIENCE = 5  # seconds, beyond the length of a reading


def loopback_packets() -> int:
    return int(Path("/proc/net/dev").read_text().split(" lo:")[1].split()[1])


def check_transport(job: Job, setup: Setup) -> None:
    before = loopback_packets()
    messages = job.ask("latency", 8, 0.002).operations
    if (loopback_packets() - before >= messages) == (setup.transport == "shm"):
        raise BenchError(f"it does not use {setup.transport}, judging by the packets on loopback")


class Session:
    def __init__(self, libraries: list[Library], floors: Path, rounds: int, seconds: float) -> None:
        peers = [library.name for library in libraries[1:] if not isinstance(library, Tern)]
        self.results = Results(libraries[0].name, peers or [each.name for each in libraries[1:]])
        self._libraries = libraries
        self._floors = floors
        self._rounds = rounds
        self._seconds = seconds
        self._steps = 0
        self._steps_done = 0

    def run(self, rows: list[Row]) -> None:
        self._steps = sum(len(row.sizes) * min(self._rounds, row.most_rounds) for row in rows)
        groups: dict[object, list[Row]] = {}
        for row in rows:
            key = (row.setup, row.peers, row.variants) if row.method == "turns" else row
            groups.setdefault(key, []).append(row)
        for group in groups.values():
            entrants = entrants_for(group, self._libraries)
            if group[0].method == "turns":
                self._take_turns(group, entrants)
            else:
                self._launch_for_each_reading(group[0], entrants)
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)

    def _take_turns(self, rows: list[Row], entrants: list[Entrant]) -> None:
        rounds = range(min(self._rounds, max(row.most_rounds for row in rows)))
        for first in rounds[::ROUNDS_A_LAUNCH]:
            with contextlib.ExitStack() as cleanup:
                left = [e for e in entrants if any(e.takes_part(row, row.sizes[0]) for row in rows)]
                jobs = self._start(rows[0], left, cleanup)
                for round_ in rounds[first : first + ROUNDS_A_LAUNCH]:
                    for row in rows:
                        for size in row.sizes if round_ < row.most_rounds else ():
                            self._show_progress(row, round_)
                            self._read_each(jobs, row, size, round_)
                        if row.setup.wide:
                            self._restart_the_failed(jobs, row, cleanup)

    def _restart_the_failed(
        self, jobs: dict[Entrant, Job], row: Row, cleanup: contextlib.ExitStack
    ) -> None:
        """Among so many rows, a library that fails loses only the one."""
        for entrant in [each for each in jobs if each.out]:
            del jobs[entrant]
            entrant.out = False
            entrant.out_from[row.name] = 0
            jobs |= self._start(row, [entrant], cleanup)

    def _read_each(self, jobs: dict[Entrant, Job], row: Row, size: int, round_: int) -> None:
        read = []
        # Alternate rounds go backwards, so that nobody always follows the same other.
        for entrant, job in list(jobs.items())[:: -1 if round_ % 2 else 1]:
            kernel = (entrant.variant.kernel or row.kernel) if entrant.library else row.floor
            if not kernel or (kernel == "cache-line" and size > CACHE_LINE_SIZES):
                continue
            if not entrant.takes_part(row, size):
                continue
            with self._attempt(entrant, row):
                seconds = self._seconds * row.longer
                if entrant.may_be_hopeless():
                    job.set_patience(CROWDED_PATIENCE + 3 * seconds)
                start = f"{time.monotonic() + 0.005:.6f}" if row.method == "new job" else ""
                packets = loopback_packets()
                reading = job.ask(kernel, size, seconds, start)
                # Some libraries share a window's memory whatever transport they are told to use.
                if row.flushes_by_network and loopback_packets() - packets < reading.operations:
                    why = f"{entrant.column}, after fewer packets than operations"
                    if row.name not in self.results.left_out[why]:
                        self.results.left_out[why].append(row.name)
                    continue
                read.append(entrant)
                self.results.record(row, entrant.column, size, round_, reading.value)
        self._leave_out_the_hopeless(read, row, size)

    def _leave_out_the_hopeless(self, entrants: list[Entrant], row: Row, size: int) -> None:
        quickest, _ = self.results.best(row, [each.column for each in entrants], size)
        for entrant in filter(Entrant.may_be_hopeless, entrants):
            seconds = self.results.time(row, entrant.column, size)
            if seconds > max(HOPELESS_SECONDS, HOPELESS_RATIO * quickest):
                entrant.out_from[row.name] = size
                why = f"{entrant.column}, after a reading over {HOPELESS_RATIO} times the quickest"
                onwards = f" from size {size_label(size)}" if size > row.sizes[0] else ""
                self.results.left_out[why].append(row.name + onwards)

    def _launch_for_each_reading(self, row: Row, entrants: list[Entrant]) -> None:
        for round_ in range(min(self._rounds, row.most_rounds)):
            self._show_progress(row, round_)
            for entrant in entrants:
                if row.method == "new job":
                    with contextlib.ExitStack() as cleanup:
                        jobs = self._start(row, [entrant], cleanup)
                        self._read_each(jobs, row, row.sizes[0], round_)
                elif not entrant.out:
                    with self._attempt(entrant, row):
                        seconds = self._time_launch(entrant)
                        self.results.record(row, entrant.column, row.sizes[0], round_, seconds)

    @staticmethod
    def _time_launch(entrant: Entrant) -> float:
        assert entrant.library
        command = ["timeout", str(PATIENCE), *entrant.library.command(entrant.setup)]
        environment = {**os.environ, **LOOPBACK, **entrant.environment}
        start = time.monotonic()
        result = subprocess.run(command, env=environment, input="", capture_output=True, text=True)
        if result.returncode != 0:
            raise BenchError(f"the job ended with status {result.returncode}\n{result.stderr}")
        return time.monotonic() - start

    def _start(
        self, row: Row, entrants: list[Entrant], cleanup: contextlib.ExitStack
    ) -> dict[Entrant, Job]:
        jobs: dict[Entrant, Job] = {}
        for entrant in (each for each in entrants if not each.out):
            library, setup = entrant.library, entrant.setup
            command = library.command(setup) if library else [str(self._floors)]
            job = Job(command, entrant.environment, setup.ranks)
            cleanup.callback(job.close)
            jobs[entrant] = job
            if setup.ranks >= START_ALONE:
                with self._attempt(entrant, row):
                    job.attach()
        for entrant, job in jobs.items():
            cleanup.callback(job.dismiss)  # All finalise together, before any is waited for.
            if entrant.setup.ranks < START_ALONE:
                with self._attempt(entrant, row):
                    job.attach()
        for entrant, job in jobs.items():
            if entrant.library and not entrant.out:
                self.results.versions[entrant.library.name] = entrant.library.describe(job.version)
                self.results.titles[entrant.library.name] = entrant.library.title(job.version)
                with self._attempt(entrant, row):
                    self._act_out_history(entrant, job, row, cleanup)
                    if row.method == "turns" and entrant.setup.ranks == 2:
                        check_transport(job, entrant.setup)
                    if row.setup.wide:
                        entrant.kernels = set(job.ask("rows").text.split())
        return {entrant: job for entrant, job in jobs.items() if not entrant.out}

    def _act_out_history(
        self, entrant: Entrant, job: Job, row: Row, cleanup: contextlib.ExitStack
    ) -> None:
        assert entrant.library
        history = entrant.variant.history
        if history == "spawn and disconnect":
            job.ask("spawn")
        elif history == "visits":
            for visitor in range(2, entrant.setup.ranks):
                job.visit(0, visitor)
                job.visit(1, visitor)
        elif history == "open a port":
            job.ask("open-port")
        elif history == "join an outsider":
            port = job.ask("open-port").text
            remote = entrant.environment | {"TERN_NOLOCAL": "1"}
            outsider = Job(entrant.library.command(Setup(ranks=1)), remote, 1)
            cleanup.callback(outsider.close)
            outsider.attach()
            job.tell("join")
            outsider.ask("join", text=port)
            job.answer()

            def part() -> None:
                if not entrant.out:
                    with self._attempt(entrant, row):
                        job.tell("part")
                        outsider.ask("part")
                        job.answer()

            cleanup.callback(part)

    @contextlib.contextmanager
    def _attempt(self, entrant: Entrant, row: Row) -> Iterator[None]:
        """An entrant that fails drops out, and the others go on."""
        try:
            yield
        except BenchError as error:
            entrant.out = True
            if isinstance(error, NoAnswer) and entrant.may_be_hopeless():
                why = f"{entrant.column}, after no answer within {CROWDED_PATIENCE} s"
                others = "" if row.setup.wide else " and the rows that share its job"
                self.results.left_out[why].append(row.name + others)
                return
            way = " ".join(f"{name}={value}" for name, value in entrant.environment.items())
            if row.setup.wide and not isinstance(entrant.library, Tern):
                self.results.left_out[f"{entrant.column}, which failed"].append(row.name)
            else:
                self.results.failures.append(f"{entrant.column} in {row.name}")
            print(f"\n{entrant.column} ({way}) failed in {row.name}: {error}", file=sys.stderr)

    def _show_progress(self, row: Row, round_: int) -> None:
        percent = 100 * self._steps_done // self._steps
        self._steps_done += 1
        line = f"[{percent:3}%] {row.name}, round {round_ + 1}"
        if sys.stderr.isatty():
            print(f"\r\033[K{line}", end="", file=sys.stderr)
        elif self._steps > 200 and 100 * self._steps_done // self._steps // 10 > percent // 10:
            print(line, file=sys.stderr)

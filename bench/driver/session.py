"""Takes the readings. Those that will be compared are taken milliseconds apart."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from driver.job import PATIENCE, Job
from driver.libraries import LOOPBACK, BenchError, Environment, Library, Setup, Tern
from driver.results import Results
from driver.rows import FLOOR, Row, Variant

# Where memory lands differs from one launch to the next, and latency with it.
ROUNDS_A_LAUNCH = 3
CACHE_LINE_SIZES = 32  # The cache line is a floor for sizes up to this.


@dataclass(eq=False)
class Entrant:
    """One way of running one library; without a library, the floors."""

    column: str
    library: Optional[Library] = None
    environment: Environment = dataclasses.field(default_factory=dict)
    variant: Variant = Variant("")
    failed: bool = False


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
            entrants = self._entrants(group)
            if group[0].method == "turns":
                self._take_turns(group, entrants)
            else:
                self._launch_for_each_reading(group[0], entrants)
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)

    def _entrants(self, rows: list[Row]) -> list[Entrant]:
        row = rows[0]
        terns: list[Library] = [each for each in self._libraries if isinstance(each, Tern)]
        if row.variants:
            return [
                Entrant(way.name, tern, way.environment(), way)
                for tern in terns[:1]
                for way in row.variants
            ]
        entrants = [
            Entrant(library.name + suffix, library, environment)
            for library in (self._libraries if row.peers else terns)
            for suffix, environment in library.environments(row.setup).items()
        ]
        return entrants + [Entrant(FLOOR)] * any(row.floor for row in rows)

    def _take_turns(self, rows: list[Row], entrants: list[Entrant]) -> None:
        rounds = range(min(self._rounds, max(row.most_rounds for row in rows)))
        for first in rounds[::ROUNDS_A_LAUNCH]:
            with contextlib.ExitStack() as cleanup:
                jobs = self._start(rows[0], entrants, cleanup)
                for round_ in rounds[first : first + ROUNDS_A_LAUNCH]:
                    for row in rows:
                        for size in row.sizes if round_ < row.most_rounds else ():
                            self._show_progress(row, round_)
                            self._read_each(jobs, row, size, round_)

    def _read_each(self, jobs: dict[Entrant, Job], row: Row, size: int, round_: int) -> None:
        # Alternate rounds go backwards, so that nobody always follows the same other.
        for entrant, job in list(jobs.items())[:: -1 if round_ % 2 else 1]:
            kernel = (entrant.variant.kernel or row.kernel) if entrant.library else row.floor
            if entrant.failed or not kernel or (kernel == "cache-line" and size > CACHE_LINE_SIZES):
                continue
            with self._attempt(entrant, row):
                start = f"{time.monotonic() + 0.005:.6f}" if row.method == "new job" else ""
                packets = loopback_packets()
                reading = job.ask(kernel, size, self._seconds * row.longer, start)
                # Some libraries share a window's memory whatever transport they are told to use.
                if row.flushes_by_network and loopback_packets() - packets < reading.operations:
                    continue
                self.results.record(row, entrant.column, size, round_, reading.value)

    def _launch_for_each_reading(self, row: Row, entrants: list[Entrant]) -> None:
        for round_ in range(min(self._rounds, row.most_rounds)):
            self._show_progress(row, round_)
            for entrant in entrants:
                if row.method == "new job":
                    with contextlib.ExitStack() as cleanup:
                        jobs = self._start(row, [entrant], cleanup)
                        self._read_each(jobs, row, row.sizes[0], round_)
                elif not entrant.failed:
                    with self._attempt(entrant, row):
                        seconds = self._time_launch(entrant, row.setup)
                        self.results.record(row, entrant.column, row.sizes[0], round_, seconds)

    @staticmethod
    def _time_launch(entrant: Entrant, setup: Setup) -> float:
        assert entrant.library
        command = ["timeout", str(PATIENCE), *entrant.library.command(setup)]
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
        for entrant in (each for each in entrants if not each.failed):
            if entrant.library:
                job = Job(entrant.library.command(row.setup), entrant.environment, row.setup.ranks)
            else:
                job = Job([str(self._floors)], {}, 1)
            cleanup.callback(job.close)
            jobs[entrant] = job
        for entrant, job in jobs.items():
            cleanup.callback(job.dismiss)  # All finalise together, before any is waited for.
            with self._attempt(entrant, row):
                job.attach()
        for entrant, job in jobs.items():
            if entrant.library and not entrant.failed:
                self.results.versions[entrant.library.name] = entrant.library.describe(job.version)
                with self._attempt(entrant, row):
                    self._act_out_history(entrant, job, row, cleanup)
                    if row.method == "turns" and row.setup.ranks == 2:
                        check_transport(job, row.setup)
        return jobs

    def _act_out_history(
        self, entrant: Entrant, job: Job, row: Row, cleanup: contextlib.ExitStack
    ) -> None:
        assert entrant.library
        history = entrant.variant.history
        if history == "spawn and disconnect":
            job.ask("spawn")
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
                if not entrant.failed:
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
            entrant.failed = True
            way = " ".join(f"{name}={value}" for name, value in entrant.environment.items())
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

"""A running benchmark program, which sleeps until it is told what to measure."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from driver.libraries import LOOPBACK, BenchError, Environment

PATIENCE = 30  # seconds to wait for any one answer


class NoAnswer(BenchError):
    """The job was too slow, or stuck, and has been ended."""


@dataclass(frozen=True)
class Reading:
    value: float
    operations: int
    text: str


class Job:
    """Starts at once; `attach` waits for its ranks. The protocol is in programs/commands.c."""

    def __init__(self, command: list[str], environment: Environment, ranks: int) -> None:
        self.version = ""
        self._ranks = ranks
        self._connections: list[socket.socket] = []
        self._streams: dict[int, TextIO] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="tern-bench-")
        self._log = Path(self._folder.name, "log")
        path = os.path.join(self._folder.name, "socket")
        self._listener = socket.create_server(path, family=socket.AF_UNIX)
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, "--serve", path],
                env={**os.environ, **LOOPBACK, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def attach(self) -> None:
        self._listener.settimeout(1)
        for _ in range(PATIENCE + self._ranks):
            if self._process.poll() is not None:
                break
            try:
                connection = self._listener.accept()[0]
            except socket.timeout:
                continue
            self._connections.append(connection)
            connection.settimeout(PATIENCE)
            stream = connection.makefile("rw")
            rank, _, version = self._read(stream).partition(" ")
            self._streams[int(rank)] = stream
            self.version = " ".join(version.split())
            if len(self._streams) == self._ranks:
                return
        raise self._failure("did not start")

    def tell(self, kernel: str, size: int = 0, seconds: float = 0, text: str = "") -> None:
        self._write(self._streams.values(), f"{kernel} {size} {seconds} {text}")

    def answer(self) -> Reading:
        """Rank 0's answer, once every rank has gone back to sleep."""
        lines = {rank: self._read(stream) for rank, stream in self._streams.items()}
        value, operations, text = lines[0].split(" ", 2)
        return Reading(float(value), int(operations), text)

    def ask(self, kernel: str, size: int = 0, seconds: float = 0, text: str = "") -> Reading:
        self.tell(kernel, size, seconds, text)
        return self.answer()

    def visit(self, host: int, visitor: int) -> None:
        """Those two ranks exchange messages, while the others sleep on."""
        streams = [self._streams[host], self._streams[visitor]]
        self._write(streams, f"visit {host + visitor} 0")
        for stream in streams:
            self._read(stream)

    def set_patience(self, seconds: float) -> None:
        for connection in self._connections:
            connection.settimeout(seconds)

    def dismiss(self) -> None:
        """Lets the ranks finalise."""
        self._listener.close()
        while self._connections:
            self._connections.pop().close()
        while self._streams:
            try:
                self._streams.popitem()[1].close()
            except OSError:
                continue  # That rank has ended already.

    def close(self) -> None:
        self.dismiss()
        for stop in (self._process.terminate, self._process.kill):
            try:
                self._process.wait(5)
            except subprocess.TimeoutExpired:
                stop()
        self._process.wait()
        self._folder.cleanup()

    def _write(self, streams: Iterable[TextIO], line: str) -> None:
        try:
            for stream in streams:
                print(line, file=stream, flush=True)
        except OSError as error:
            raise self._failure("has ended") from error

    def _read(self, stream: TextIO) -> str:
        try:
            line = stream.readline()
        except socket.timeout as error:
            raise NoAnswer(*self._failure("gave no answer in time").args) from error
        except OSError as error:
            raise self._failure(f"gave no answer ({error})") from error
        if not line:
            raise self._failure("has ended")
        return line.rstrip("\n")

    def _failure(self, what: str) -> BenchError:
        self._process.terminate()
        try:
            self._process.wait(5)  # For its last words.
        except subprocess.TimeoutExpired:
            self._process.kill()
        return BenchError(f"the job {what}\n{self._log.read_text(errors='replace')[-1500:]}")

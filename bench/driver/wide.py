"""The wide benchmark's rows, which are read from its programs, with sizes drawn from a seed."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from driver.libraries import WIDE_SOURCES, Setup, Transport
from driver.rows import Row

TRANSPORTS: tuple[Transport, ...] = ("shm", "tcp", "ofi")
RANKS = (2, 4, 7, 16)
# By the values of Where, in programs/wide/wide.h.
PLACES = {
    "kLocal": (TRANSPORTS[:1], RANKS[:1]),
    "kGroups": (TRANSPORTS[:1], RANKS),
    "kPair": (TRANSPORTS, RANKS[:1]),
    "kHost": (TRANSPORTS[:1], RANKS),
    "kAll": (TRANSPORTS, RANKS),
}
# Each interface besides C: its title, its program, and how that names the rows that it has.
INTERFACES = {
    "f08": ("mpi_f08", "fortran.F90", r"^  ROW\((\w+)\)"),
    "mpif": ("mpif.h", "fortran.F90", r"^  ROW\((\w+)\)"),
    "python": ("mpi4py", "python.py", r"^@row.*\ndef (\w+)"),
}


def definitions() -> Iterator[tuple[str, str, int, int, str]]:
    """Each kernel's name, where it runs, its least and greatest size, and its floor."""
    for source in sorted(WIDE_SOURCES.glob("*.c")):
        text = source.read_text()
        for name, most in re.findall(r"^FORMS\((\w+), \w+, (\d+),", text, re.M):
            for form in (name, f"i{name}", f"{name}_init"):
                yield f"coll_{form}", "kAll", 1, int(most), ""
        pattern = r"^ROW\((\w+), (\w+), (\d+), (\d+)(?:, (\w+))?\)"
        for name, where, least, most, floor in re.findall(pattern, text, re.M):
            yield name, where, int(least), int(most), floor


def draw_sizes(seed: str, least: int, most: int) -> tuple[int, ...]:
    """One from each half of the range, on a logarithmic scale."""
    generator = random.Random(seed)
    places = ((half + generator.random()) / 2 for half in (0, 1))
    return tuple(sorted({round(least * (most / least) ** place) for place in places}))


def wide_rows(seed: int) -> list[Row]:
    rows = []
    for kernel, where, least, most, floor in definitions():
        transports, jobs = PLACES[where]
        for transport in transports:
            for ranks in jobs:
                # Long blocks shrink as the ranks grow in number, which keeps a step short.
                limit = most * 2 // ranks if most >= 10_000 else most
                rows.append(Row(
                    f"wide-{transport}{ranks}-{kernel}", f"{ranks} ranks, {transport}", kernel,
                    draw_sizes(f"{seed} {kernel}", least, limit),
                    Setup(transport, ranks, two_cores=ranks > 2, wide="c"),
                    floor=floor if floor and transport == "shm" and ranks == 2 else None,
                    longer=1 if ranks == 2 else 4, flushes_by_network=transport != "shm",
                ))
    in_c = {row.name: row for row in rows}
    for interface, (title, source, pattern) in INTERFACES.items():
        for kernel in re.findall(pattern, (WIDE_SOURCES / source).read_text(), re.M):
            row = in_c[f"wide-shm2-{kernel}"]
            rows.append(replace(row, name=f"wide-{interface}-{kernel}", setup=Setup(wide=interface),
                                title=f"{row.title}, {title}"))
    return rows

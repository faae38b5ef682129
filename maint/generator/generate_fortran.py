"""Generates the Fortran bindings from the API table and the C header."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import fortran_constants as constants
from fortran_entries import entry_points
from fortran_interfaces import interfaces
from fortran_procedures import procedures
from generate import write_if_changed
from table import TableError, read_chapter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("top", type=Path, help="the source tree")
    parser.add_argument("output", type=Path, help="the folder to write in")
    arguments = parser.parse_args()
    try:
        chapters = [read_chapter(path) for path in sorted(arguments.top.glob("maint/api/*.txt"))]
    except TableError as error:
        sys.exit(str(error))
    values = constants.read_constants((arguments.top / "src/include/tern/mpi_defs.h").read_text())
    header, module, modern = (procedures(chapters, name) for name in ("mpif.h", "mpi", "mpi_f08"))
    shared, own = (
        (arguments.top / f"src/fortran/mpif_{part}.inc").read_text().splitlines()
        for part in ("shared", "own")
    )
    files: dict[str, Iterable[str]] = {
        "entry_points.cpp": entry_points(header + modern, module + modern),
        "mpif.h": [*constants.fixed_form(values), *shared, *own],
        "mpi.inc": [*constants.fixed_form(values), *shared, *interfaces(module)],
        "mpi_f08.inc": interfaces(modern),
        "constants.inc": constants.typed(values),
        "handles.inc": constants.handle_types(),
        "operator_interfaces.inc": constants.operator_interfaces(),
        "operators.inc": constants.operators(),
    }
    for name, lines in files.items():
        notice = f"{'//' if name.endswith('.cpp') else '!'} Generated from maint/api. Do not edit."
        write_if_changed(arguments.output / name, "\n".join([notice, *lines, ""]))


if __name__ == "__main__":
    main()

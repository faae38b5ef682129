"""Generates MPI's prototypes and entry points from the API table."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import emit
from table import TableError, read_chapter


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file keeps its time, so that a change to one chapter rebuilds little."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the folder of chapters")
    parser.add_argument("output", type=Path, help="the build tree's src folder")
    arguments = parser.parse_args()
    try:
        chapters = [read_chapter(path) for path in sorted(arguments.table.glob("*.txt"))]
    except TableError as error:
        sys.exit(str(error))
    files = {
        "include/tern/mpi_functions.h": emit.prototypes(chapters),
        "api/built.txt": emit.built_names(chapters),
    }
    for chapter in chapters:
        if not chapter.declared_only:
            files[f"api/{chapter.name}.hpp"] = emit.header(chapter)
            files[f"api/{chapter.name}.cpp"] = emit.source(chapter)
    for name, text in files.items():
        write_if_changed(arguments.output / name, text)


if __name__ == "__main__":
    main()

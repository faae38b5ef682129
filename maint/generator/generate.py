"""Generates MPI's prototypes and entry points from the API table."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import emit
import standard_constants
import standard_entries
from table import Chapter, Function, TableError, read_chapter

_DEFINITIONS = Path(__file__).parents[2] / "src/include/tern/mpi_defs.h"
_OWN = "binding/generated"  # for what src/mpi may not use


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file keeps its time, so that a change to one chapter rebuilds little."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def functions_of(chapters: list[Chapter]) -> list[Function]:
    return [function for chapter in chapters for function in chapter.functions]


def native_files(chapters: list[Chapter]) -> dict[str, str]:
    functions = functions_of(chapters)
    files = {
        "include/tern/mpi_functions.h": emit.prototypes(functions),
        f"{_OWN}/native.hpp": emit.native_header(functions),
        f"{_OWN}/native_exports.cpp": emit.native_exports(functions),
    }
    for chapter in chapters:
        files[f"api/{chapter.name}.hpp"] = emit.header(chapter)
        files[f"{_OWN}/{chapter.name}.cpp"] = emit.source(chapter)
    return files


def standard_files(chapters: list[Chapter], constants: Path) -> dict[str, str]:
    families = standard_constants.read_families(constants)
    functions = list(filter(standard_entries.belongs, functions_of(chapters)))
    header = standard_constants.public_header(families, functions, _DEFINITIONS.read_text())
    return {
        "include/tern/abi/mpi.h": header,
        f"{_OWN}/standard_values.hpp": standard_constants.translation_header(families),
        f"{_OWN}/standard_exports.cpp": standard_entries.Entries(families).source(functions),
        f"{_OWN}/standard_exports.map": standard_entries.version_script(functions),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the folder of chapters")
    parser.add_argument("output", type=Path, help="the build tree's src folder")
    arguments = parser.parse_args()
    try:
        chapters = [read_chapter(path) for path in sorted(arguments.table.glob("*.txt"))]
        files = native_files(chapters)
        if (constants := arguments.table / "standard_abi.def").exists():
            files |= standard_files(chapters, constants)
    except TableError as error:
        sys.exit(str(error))
    for name, text in files.items():
        write_if_changed(arguments.output / name, text)


if __name__ == "__main__":
    main()

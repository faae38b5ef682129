"""libmpicxx against MPICH's C++ header and library."""

import re
import shutil
import sys
import unittest
from pathlib import Path

from support import BUILD, SOURCE, ScratchTest, run, run_two_ranks

MPICH_HEADERS = Path("/usr/include/x86_64-linux-gnu/mpich")
MPICH_LIBRARY = Path("/usr/lib/x86_64-linux-gnu/libmpichcxx.so.12")


def symbols(library):
    """The sizes of data, which programs copy, and the functions that are not inline."""
    listing = run("nm", "--dynamic", "--defined-only", "--print-size", library)
    rows = [line.split() for line in listing.splitlines()]
    return {(name, kind == "T" or int(size, 16)) for _, size, kind, name in rows if kind != "W"}


class Companion(ScratchTest):
    def test_a_program_runs(self):
        program = self.scratch / "program"
        run("mpicxx.mpich", "-O0", "-fno-lto", SOURCE / "test/cxx/program.cc", "-o", program)
        output = run_two_ranks(program, cwd=self.scratch, LD_LIBRARY_PATH=BUILD / "lib")
        self.assertEqual(output, "ok\n")
        loaded = run("ldd", program, LD_LIBRARY_PATH=BUILD / "lib")
        self.assertIn(f"libmpichcxx.so.12 => {BUILD}/lib/", loaded)

    def test_the_symbols_are_there(self):
        missing = symbols(MPICH_LIBRARY) - symbols(BUILD / "lib/libmpicxx.so.12")
        self.assertEqual([name for name, _ in missing if not name.startswith("MPIR_")], [])

    def layouts(self, header, *folders):
        """Each class's size, and the names in its virtual table."""
        dump = self.scratch / "classes"
        source = self.write("classes.cpp", f"#include <{header}>\n")
        flags = [f"-fdump-lang-class={dump}", *(f"-I{folder}" for folder in folders)]
        run("g++", "-std=c++20", "-fsyntax-only", *flags, source)
        found = re.findall(r"^Vtable for MPI::(\w+)\n(.*?)\n\n.*?size=(\d+)", dump.read_text(),
                           re.MULTILINE | re.DOTALL)
        return {name: (table, size) for name, table, size in found}

    def test_the_classes_are_laid_out_alike(self):
        ours = self.layouts("cxx/windows_and_files.hpp", SOURCE / "src", BUILD / "include")
        self.assertEqual(len(ours), 18)
        self.assertEqual(ours, self.layouts("mpi.h", MPICH_HEADERS))


if __name__ == "__main__":
    if not shutil.which("mpicxx.mpich") or not MPICH_HEADERS.exists():
        sys.exit(77)
    unittest.main()

"""The header and the library as a linker, a compiler and a profiler see them."""

import re
import unittest

from support import BUILD, RING, RING_OUTPUT, SANITIZE, ScratchTest, run, run_two_ranks

PROFILER = r"""
#include <mpi.h>
#include <stdio.h>
static int exchanges, duplicates, inner;
int MPI_Sendrecv(const void* a, int b, MPI_Datatype c, int d, int e, void* f, int g,
                 MPI_Datatype h, int i, int j, MPI_Comm k, MPI_Status* l) {
  ++exchanges;
  return PMPI_Sendrecv(a, b, c, d, e, f, g, h, i, j, k, l);
}
int MPI_Comm_dup(MPI_Comm a, MPI_Comm* b) { ++duplicates; return PMPI_Comm_dup(a, b); }
int MPI_Wait(MPI_Request* a, MPI_Status* b) { ++inner; return PMPI_Wait(a, b); }
int MPI_Barrier(MPI_Comm a) { ++inner; return PMPI_Barrier(a); }
int MPI_Finalize(void) {
  int rank, code;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  code = PMPI_Finalize();
  if (rank == 0) printf("saw %d %d %d\n", exchanges, duplicates, inner);
  return code;
}
"""


class Library(ScratchTest):
    def test_exactly_the_public_names_are_exported(self):
        built = (BUILD / "src/api/built.txt").read_text().split()
        definitions = (BUILD / "include/tern/mpi_defs.h").read_text()
        symbols = re.findall(r"^TERN_PUBLIC .*\b(\w+);", definitions, re.MULTILINE)
        listing = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libmpi.so.12")
        exported = {line.split()[2]: line.split()[0] for line in listing.splitlines()}
        self.assertEqual(set(exported), {*built, *(f"P{name}" for name in built), *symbols})
        for name in built:
            self.assertEqual(exported[name], exported[f"P{name}"], name)

    def test_the_header_suits_old_and_new_languages(self):
        strict = ["-fsyntax-only", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
        for standard in ["c89", "c17", "c++98", "c++20"]:
            with self.subTest(standard):
                wrapper = BUILD / "bin" / ("mpicxx" if "++" in standard else "mpicc")
                self.assertEqual(run(wrapper, f"-std={standard}", *strict, RING), "")

    def test_a_profiler_sees_the_programs_calls_and_none_of_the_librarys(self):
        program = self.scratch / "profiled"
        run(BUILD / "bin/mpicc", *SANITIZE, RING, self.write("tool.c", PROFILER), "-o", program)
        self.assertEqual(run_two_ranks(program), RING_OUTPUT + "saw 1 1 0\n")


if __name__ == "__main__":
    unittest.main()

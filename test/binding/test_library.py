"""The header and the library as a linker, a compiler and a profiler see them."""

import itertools
import os
import re
import shlex
import unittest

from support import BUILD, RING, RING_OUTPUT, SANITIZE, SOURCE, ScratchTest, run, run_two_ranks
from support import declared_functions, exported_names, preprocessed_header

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

ABIS = {"mpicc": "libmpi.so.12", "mpicc_abi": "libmpi_abi.so.1"}


class Library(ScratchTest):
    def test_each_library_exports_its_headers_functions_and_nothing_else(self):
        for wrapper, library in ABIS.items():
            with self.subTest(library):
                text = preprocessed_header(BUILD / "bin" / wrapper)
                functions = declared_functions(text)
                data = re.findall(r"extern [^;(]*\b(MPI\w+);|(MPIR_Dup_fn);", text)
                exported = exported_names(BUILD / "lib" / library)
                self.assertGreater(len(functions), 1100)
                self.assertEqual(set(exported), functions | {"".join(pair) for pair in data})
                for name in functions:
                    self.assertEqual(exported[name], exported["P" + name.removeprefix("P")], name)

    def test_the_library_binds_none_of_its_own_functions(self):
        # So whichever a profiler replaces, it is called only by the program.
        for library in ABIS.values():
            relocations = run("readelf", "--relocs", "--wide", BUILD / "lib" / library)
            self.assertIn("RELATIVE", relocations)
            self.assertEqual(re.findall(r"\bP?MPIX?_(?:T_)?[A-Z]?[a-z]\w*", relocations), [])

    def test_the_headers_suit_old_and_new_languages(self):
        strict = ["-fsyntax-only", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
        for standard, abi in itertools.product(["c89", "c17", "c++98", "c++20"], ["", "_abi"]):
            with self.subTest(standard + abi):
                wrapper = BUILD / "bin" / (("mpicxx" if "++" in standard else "mpicc") + abi)
                self.assertEqual(run(wrapper, f"-std={standard}", *strict, RING), "")

    def test_a_profiler_sees_the_programs_calls_and_none_of_the_librarys(self):
        program, tool = self.scratch / "ring", self.scratch / "tool.so"
        source = self.write("tool.c", PROFILER)
        for wrapper in ABIS:
            with self.subTest(wrapper):
                compiler = BUILD / "bin" / wrapper
                run(compiler, "-shared", "-fPIC", source, "-o", tool)
                for linked in (source, tool):
                    run(compiler, RING, linked, "-o", program)
                    self.assertEqual(run_two_ranks(program), RING_OUTPUT + "saw 1 1 0\n")

    def test_it_works_when_loaded_locally_and_leaves_signals_alone(self):
        host = self.scratch / "host"
        netmods = [{}, {"TERN_NOLOCAL": 1, "TERN_NETMOD": "tcp"}]
        if os.environ["HAVE_OFI"] == "yes" and not SANITIZE:
            netmods.append({"TERN_NOLOCAL": 1, "TERN_NETMOD": "ofi"})
        aliases = {"libmpi.so.12": "libmpich.so.12", "libmpi_abi.so.1": "libmpi_abi.so.0"}
        for wrapper, library in ABIS.items():
            flags = shlex.split(run(BUILD / "bin" / wrapper, "-showme:compile"))
            run("cc", *SANITIZE, *flags, SOURCE / "test/binding/host.c", "-o", host)
            names = [BUILD / "lib" / name for name in (library, aliases[library])]
            for netmod in netmods:
                with self.subTest(library, **netmod):
                    output = run(BUILD / "bin/mpiexec", "-n", 2, host, *names, **netmod)
                    self.assertEqual(output, "sum 2\n" * 2)


if __name__ == "__main__":
    unittest.main()

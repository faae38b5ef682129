"""mpicc and its kin, and the questions that build tools ask them."""

import shlex
import unittest

from support import BUILD, ScratchTest, attempt, run

MPICC = BUILD / "bin/mpicc"
COMPILE = [f"-I{BUILD.resolve()}/include"]
LIB = BUILD.resolve() / "lib"
LINK = [f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-Wl,--enable-new-dtags", "-lmpi"]
AWKWARD = ["a b.c", "", "-DX=\"$HOME\" `id` 'q' \\", "*", "two\nlines\n", "-I/a b"]


def words(*arguments, wrapper=MPICC, **variables):
    return shlex.split(run(wrapper, *arguments, **{"MPICH_CC": "cc", **variables}))


class Queries(ScratchTest):
    def test_the_spellings_of_mpich_and_open_mpi(self):
        for queries, answer in {
            "-show -showme --showme -link-info -link_info": ["cc", *COMPILE, *LINK],
            "-compile-info -compile_info": ["cc", *COMPILE],
            "-showme:compile --showme:compile -show-compile-info": COMPILE,
            "-showme:link --showme:link -show-link-info": LINK,
            "-showme:incdirs": [COMPILE[0][2:]],
            "-showme:libdirs": [str(LIB)],
            "-showme:libs": ["mpi"],
        }.items():
            for query in queries.split():
                self.assertEqual(words(query), answer, query)

    def test_the_standard_abi_has_its_own_header_and_library(self):
        expected = ["cc", f"{COMPILE[0]}/tern/abi", "a.c", *LINK[:-1], "-lmpi_abi"]
        self.assertEqual(words("-show", "a.c", wrapper=BUILD / "bin/mpicc_abi"), expected)
        self.assertEqual(words("-show", "a.c", "-mpi-abi"), expected)

    def test_versions(self):
        self.assertRegex(run(MPICC, "--showme:version"), r"Tern MPI \d+\.\d+\.\d+")
        self.assertRegex(run(MPICC, "-v"), r"^mpicc for Tern MPI \d")

    def test_libraries_come_last_and_only_when_linking(self):
        self.assertEqual(words("-show", "a.o", "-lm"), ["cc", *COMPILE, "a.o", "-lm", *LINK])
        for flag in ["-c", "-S", "-E", "-M", "-MM"]:
            self.assertEqual(words(flag, "a.c", "-show"), ["cc", *COMPILE, flag, "a.c"])

    def test_choosing_the_compiler(self):
        self.assertEqual(words("-show", MPICH_CC="ccache clang")[:2], ["ccache", "clang"])
        self.assertEqual(words("-show", "-cc=other")[:2], ["other", *COMPILE])
        for name in ["mpicxx", "mpic++", "mpiCC"]:
            self.assertEqual(words("-show", wrapper=BUILD / "bin" / name, MPICH_CXX="x")[0], "x")

    def test_arguments_arrive_unchanged_whether_run_or_shown(self):
        printer = self.write("printer", "#!/bin/sh\nprintf '%s|' \"$@\"\n")
        printer.chmod(0o755)
        expected = "".join(f"{word}|" for word in [*COMPILE, "-c", *AWKWARD])
        self.assertEqual(run(MPICC, "-c", *AWKWARD, MPICH_CC=printer), expected)
        shown = run(MPICC, "-show", "-c", *AWKWARD, MPICH_CC=printer)
        self.assertEqual(run("sh", "-c", shown), expected)

    def test_misuse_fails_with_a_reason(self):
        for result, reason in [
            (attempt(MPICC), "no arguments"),
            (attempt(MPICC, "-showme:nothing"), "not a known query"),
            (attempt(MPICC, "a.c", MPICH_CC=MPICC), "is this wrapper"),
            (attempt(MPICC, self.scratch / "missing.c"), "missing.c"),
        ]:
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(reason, result.stderr)


if __name__ == "__main__":
    unittest.main()

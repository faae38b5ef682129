"""Fortran programs, built with Tern's wrappers and with MPICH's."""

import re
import shutil
import unittest
from pathlib import Path

from support import BUILD, SOURCE, ScratchTest, attempt, run, run_two_ranks

HERE = SOURCE / "test/fortran"
MPICH_LIBRARY = Path("/usr/lib/x86_64-linux-gnu/libmpichfort.so.12")
MPICH_HEADER = Path("/usr/include/x86_64-linux-gnu/mpich/mpif.h")


def exports(library):
    listing = run("nm", "--dynamic", "--defined-only", library)
    return {line.split()[2] for line in listing.splitlines()}


class Programs(ScratchTest):
    def check(self, wrapper, *arguments, **variables):
        run(wrapper, *arguments, HERE / "checks.f90", "-o", "program", cwd=self.scratch)
        output = run_two_ranks(self.scratch / "program", cwd=self.scratch, **variables)
        self.assertEqual(output, "ok\n")


class Tern(Programs):
    def test_the_header(self):
        self.check(BUILD / "bin/mpif77", HERE / "header.f")

    def test_the_mpi_module(self):
        self.check(BUILD / "bin/mpif90", "-Werror", "-std=f2008", HERE / "module.f90")

    def test_mpi_f08(self):
        self.check(BUILD / "bin/mpifort", "-Werror", "-O1", HERE / "modern.f90")

    def test_array_sections(self):
        self.check(BUILD / "bin/mpifort", "-Werror", HERE / "sections.f90")

    def test_array_sections_on_a_gpu(self):
        driver = BUILD / "test/gpu/lib"
        self.check(BUILD / "bin/mpifort", HERE / "gpu.f90", driver / "libcuda.so.1",
                   LD_LIBRARY_PATH=driver)

    def test_array_sections_with_the_mpi_module(self):
        self.check(BUILD / "bin/mpifort", "-Werror", "-O2", HERE / "rows.f90")

    def test_sections_of_components(self):
        for module, request in [("mpi", "integer"), ("mpi_f08", "type(MPI_Request)")]:
            with self.subTest(module):
                flags = ["-O2", f"-DMODULE={module}", f"-DREQUEST={request}"]
                self.check(BUILD / "bin/mpifort", *flags, HERE / "components.F90")

    def test_plugins_that_are_opened_privately_know_the_sentinels(self):
        # Unlike GNU ld, gold leaves each plug-in its own common blocks, as MPICH's library does.
        header = ["-DHANDLE(type)=integer"]
        hiding = self.write("hiding.map", "{ global: work; local: *; };")
        plugins = {
            "first": [*header, "-fuse-ld=gold"],
            "second": [*header, "-fuse-ld=gold", "-DMODULE=mpi"],
            "hiding": [*header, f"-Wl,--version-script={hiding}"],
            "modern": ["-DHANDLE(name)=type(name)", "-DMODULE=mpi_f08"],
        }
        for name, flags in plugins.items():
            run(BUILD / "bin/mpifort", "-shared", "-fPIC", *flags, HERE / "plugin.F90",
                HERE / "checks.f90", "-o", self.scratch / name)
        run("cc", HERE / "plugins.c", "-o", self.scratch / "host")
        paths = [self.scratch / name for name in ["host", *plugins]]
        for order in (paths[1:], [paths[-1], *paths[1:-1]]):
            self.assertEqual(run(BUILD / "bin/mpiexec", "-n", 2, paths[0], *order), "ok\n")

    def test_wide_default_integers_are_refused_by_name(self):
        def complaint(compiler, flag, interface, declared="integer"):
            text = f"{interface}\n{declared} :: n, e\ncall MPI_Comm_size(MPI_COMM_SELF, n, e)\nend\n"
            result = attempt(compiler, f"-I{BUILD}/include", flag, "-fsyntax-only",
                             self.write("wide.f90", text))
            return result.stderr if result.returncode else ""

        wrapper, wide = BUILD / "bin/mpifort", "-fdefault-integer-8"
        self.assertIn("INTEGER(8)", complaint("gfortran", wide, "include 'mpif.h'"))
        self.assertIn("8-byte INTEGER", complaint(wrapper, wide, "include 'mpif.h'"))
        self.assertIn("4-byte", complaint(wrapper, "-finteger-4-integer-8", "include 'mpif.h'"))
        for module in ["use mpi", "use mpi_f08"]:
            self.assertIn("8-byte INTEGER", complaint(wrapper, wide, module))
            self.assertEqual(complaint(wrapper, wide, module, "integer(MPI_INTEGER_KIND)"), "")

    def test_optimised_programs_see_what_arrives_during_a_later_call(self):
        for module, request in [("mpi", "integer"), ("mpi_f08", "type(MPI_Request)")]:
            with self.subTest(module):
                flags = ["-O2", f"-DMODULE={module}", f"-DREQUEST={request}"]
                self.check(BUILD / "bin/mpifort", *flags, HERE / "optimised.F90")

    def test_attributes_and_profilers_across_languages(self):
        self.check(BUILD / "bin/mpifort", HERE / "mixed.f90", HERE / "mixed.c")

    def test_the_header_is_standard_in_both_forms(self):
        for name in ["fixed.f", "free.f90"]:
            source = self.write(name, "      implicit none\n      include 'mpif.h'\n      end\n")
            run(BUILD / "bin/mpifort", "-std=f95", "-Werror", "-fsyntax-only", source)

    def test_the_modules_catch_a_wrong_argument(self):
        for module in ["mpi", "mpi_f08"]:
            source = self.write("wrong.f90", f"use {module}\ncall MPI_Barrier(1.5, ierror)\nend\n")
            result = attempt(BUILD / "bin/mpifort", "-fsyntax-only", source)
            self.assertRegex(result.stderr, "Type mismatch|no specific subroutine")

    def test_every_function_has_its_forms_and_nothing_else_is_exported(self):
        exported = exports(BUILD / "lib/libmpifort.so.12")
        self.assertEqual([s for s in exported if not re.match("(?i)p?mpi|__mpi_", s)], [])
        only_in_c = "MPIX_.*|MPI_(T|Abi)_.*|.*_(c|c2f|f2c|c2f08|f082c|toint|fromint)|MPI_[A-Z0-9_]*"
        in_c = [name for name in exports(BUILD / "lib/libmpi.so.12") if name.startswith("MPI_")]
        self.assertIn("MPI_Send", in_c)
        for name in in_c:
            if not re.fullmatch(only_in_c, name):
                self.assertLessEqual({f"{name.lower()}_", f"p{name.lower()}_"}, exported)


@unittest.skipUnless(shutil.which("mpifort.mpich") and MPICH_HEADER.exists(), "MPICH is missing")
class Mpich(Programs):
    def test_its_programs_run_on_one_copy_of_tern(self):
        for name in ["header.f", "module.f90", "sections.f90"]:
            with self.subTest(name):
                self.check("mpifort.mpich", "-O0", HERE / name, LD_LIBRARY_PATH=BUILD / "lib")
                loaded = run("ldd", self.scratch / "program", LD_LIBRARY_PATH=BUILD / "lib")
                files = [Path(path).resolve().name for path in re.findall(r"\S*/libmpi\S*", loaded)]
                self.assertEqual(sorted(files), ["libmpi.so.12.0.0", "libmpifort.so.12.0.0"])

    def test_its_symbols_are_there(self):
        ours = exports(BUILD / "lib/libmpifort.so.12") | exports(BUILD / "lib/libmpi.so.12")
        internal = "mpir_[cf]_.*|mpi_f_.*|mpirinitc_|__mpi_c_interface.*|__mpi.*_(c2f|f2c|assign_.*)"
        extensions = "p?mpixr?_.*|p?mpir?_delete_error_.*"
        wanted = re.compile(f"(?!({internal}|{extensions})$)", re.IGNORECASE)
        self.assertEqual(sorted(filter(wanted.match, exports(MPICH_LIBRARY) - ours)), [])

    def test_its_constants_are_ours(self):
        def constants(header):
            found = re.findall(r"PARAMETER \((MPI_\w+)=(-?\d+)(-1)?\)", header.read_text())
            return {name: int(value) + int(less or 0) for name, value, less in found}

        ours, theirs = constants(BUILD / "include/mpif.h"), constants(MPICH_HEADER)
        self.assertGreater(len(theirs), 200)
        differing = {name for name, value in theirs.items() if ours.get(name) != value}
        self.assertEqual(differing, {"MPI_SUBVERSION"})


if __name__ == "__main__":
    unittest.main()

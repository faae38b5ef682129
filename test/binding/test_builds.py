"""Build tools against an installation that has been moved, and the packages."""

import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BUILD, RING, RING_OUTPUT, SOURCE, ScratchTest, attempt, run, run_two_ranks

FORTRAN = (BUILD / "bin/mpifort").exists()
FORTRAN_PROGRAM = """
program total
  use mpi_f08
  integer :: rank, ranks = 1
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(a, i0)', 'ranks ', ranks
  call MPI_Finalize()
end program
"""
OUTPUTS = {"ring": RING_OUTPUT, **({"total": "ranks 2\n"} if FORTRAN else {})}


def make(*arguments, tree=BUILD):
    return run("make", "-C", tree, *arguments, MAKEFLAGS="")


def with_fortran(text):
    return text if FORTRAN else ""


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is missing")


class MovedTree(ScratchTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.stage = Path(folder.name).resolve()
        cls.place = [f"DESTDIR={cls.stage}", "prefix=/tern"]
        make("install", *cls.place)
        cls.prefix = (cls.stage / "tern").rename(cls.stage / "moved")
        cls.path = f"{cls.prefix}/bin:{os.environ['PATH']}"
        cls.packages = cls.prefix / "lib/pkgconfig"

    def setUp(self):
        super().setUp()
        shutil.copy(RING, self.scratch)
        self.write("total.f90", FORTRAN_PROGRAM)

    def build(self, *command, **variables):
        return run(*command, cwd=self.scratch, MAKEFLAGS="", **variables)

    def check(self, *names, folder=".", library="libmpi.so.12", prefix=None):
        prefix = prefix or self.prefix
        for name in names or OUTPUTS:
            program = self.scratch / folder / name
            self.assertEqual(run_two_ranks(program, prefix), OUTPUTS[name])
            self.assertRegex(run("ldd", program), rf"{library} => {prefix}/lib/")
            program.unlink()

    def move_to(self, name):
        moved = self.prefix.rename(self.stage / name)
        self.addCleanup(moved.rename, self.prefix)
        return moved

    def test_wrappers_under_a_path_with_a_space_and_through_a_link(self):
        prefix = self.move_to("new place")
        (self.scratch / "link").symlink_to(prefix / "bin/mpicc")
        for wrapper in [prefix / "bin/mpicxx", self.scratch / "link"]:
            self.build(wrapper, "ring.c", "-o", "ring")
            self.check("ring", prefix=prefix)
        self.build(prefix / "bin/mpicc_abi", "ring.c", "-o", "ring")
        self.check("ring", library="libmpi_abi.so.1", prefix=prefix)

    def test_pkg_config(self):
        def flags(name):
            answer = run("pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=self.packages)
            return shlex.split(answer)

        for name in ["mpi", "mpi-c", "mpi-cxx", "mpich", "ompi-c"]:
            self.assertEqual(flags(name), flags("tern"))
        self.build("cc", "ring.c", "-o", "ring", *flags("tern"))
        if FORTRAN:
            self.build("gfortran", "total.f90", "-o", "total", *flags("mpi-fort"))
        self.check()
        self.build("cc", "ring.c", "-o", "ring", *flags("tern-abi"))
        self.check("ring", library="libmpi_abi.so.1")

    @needs("cmake")
    def test_cmake(self):
        prefix = self.move_to("new place")
        self.write(
            "CMakeLists.txt",
            f"cmake_minimum_required(VERSION 3.10)\nproject(small C {with_fortran('Fortran')})\n"
            "find_package(MPI 4.1 REQUIRED)\n"
            "add_executable(ring ring.c)\ntarget_link_libraries(ring MPI::MPI_C)\n"
            + with_fortran(
                "add_executable(total total.f90)\ntarget_link_libraries(total MPI::MPI_Fortran)\n"
            ),
        )
        self.build("cmake", "-B", "out", f"-DMPI_HOME={prefix}")
        self.build("cmake", "--build", "out")
        self.assertIn(f"={prefix}/bin/mpiexec\n", (self.scratch / "out/CMakeCache.txt").read_text())
        self.check(folder="out", prefix=prefix)

    @needs("meson")
    def test_meson(self):
        for method, variables in {
            "config-tool": {"PATH": self.path},
            "pkg-config": {"PKG_CONFIG_PATH": self.packages},
        }.items():
            found = f"dependency('mpi', method: '{method}', language:"
            self.write(
                "meson.build",
                f"project('small', 'c')\nexecutable('ring', 'ring.c', dependencies: {found} 'c'))\n"
                + with_fortran(
                    "add_languages('fortran', native: false)\n"
                    f"executable('total', 'total.f90', dependencies: {found} 'fortran'))\n"
                ),
            )
            with self.subTest(method):
                self.build("meson", "setup", method, **variables)
                self.build("ninja", "-C", method)
                self.check(folder=method)

    @unittest.skipUnless(Path("/usr/share/aclocal/ax_mpi.m4").exists(), "AX_MPI is missing")
    def test_autoconf(self):
        self.write(
            "configure.ac",
            "AC_INIT([small], [1])\nm4_include([/usr/share/aclocal/ax_mpi.m4])\n"
            "AX_MPI([], [AC_MSG_ERROR([no MPI for C])])\n"
            + with_fortran("AC_LANG([Fortran])\nAX_MPI([], [AC_MSG_ERROR([no MPI for Fortran])])\n")
            + "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        )
        self.write(
            "Makefile.in",
            "ring: ring.c; @MPICC@ $< -o $@ @MPILIBS@\n"
            "total: total.f90; @MPIFC@ $< -o $@ @MPILIBS@\n",
        )
        self.build("autoconf")
        self.build("./configure", PATH=self.path)
        self.build("make", *OUTPUTS, PATH=self.path)
        self.check()

    def test_nothing_installed_looks_for_libraries_in_a_fixed_place(self):
        files = [*self.prefix.glob("bin/*"), *self.prefix.glob("lib/**/*.so")]
        sections = attempt("readelf", "--dynamic", *files).stdout
        self.assertIn("libmpi_abi.so.1", sections)
        self.assertNotRegex(sections, r"PATH\).*[\[:]/")

    def test_uninstall_leaves_no_file(self):
        shutil.copytree(self.prefix, self.stage / "tern", symlinks=True)
        make("uninstall", *self.place)
        self.assertEqual([p for p in (self.stage / "tern").rglob("*") if not p.is_dir()], [])


class Packages(ScratchTest):
    @needs("dpkg-shlibdeps")
    def test_the_debian_package_keeps_to_its_own_names_and_runs(self):
        run(SOURCE / "maint/debian-package", BUILD, self.scratch, MAKEFLAGS="")
        [package] = self.scratch.glob("tern-mpi_*.deb")
        self.assertRegex(run("dpkg-deb", "--field", package, "Depends"), "libc6.*libhwloc")
        root = self.scratch / "root"
        run("dpkg-deb", "--extract", package, root)
        files = [path.relative_to(root) for path in root.rglob("*") if not path.is_dir()]
        self.assertEqual([file for file in files if "tern" not in str(file)], [])
        run(root / "usr/bin/mpicc.tern", RING, "-o", self.scratch / "ring")
        output = run(root / "usr/bin/mpiexec.tern", "-shared-malloc", "-n", 2, self.scratch / "ring")
        self.assertEqual(output, RING_OUTPUT)

    @unittest.skipUnless((SOURCE / ".git").exists(), "this is not a clone")
    def test_the_tarball_has_every_source(self):
        # maint/check-release builds it, which takes too long to do here.
        make("distdir", f"distdir={self.scratch}/tarball")
        names = ["configure", *run("git", "-C", SOURCE, "ls-files", "-z").split("\0")]
        missing = [name for name in names if not (self.scratch / "tarball" / name).exists()]
        self.assertEqual([n for n in missing if not n.startswith((".ci", ".git", "m4/.k"))], [])


if __name__ == "__main__":
    unittest.main()

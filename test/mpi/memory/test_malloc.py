"""Whole programs under mpiexec -shared-malloc, in the ways that users build and start them."""

import ctypes.util
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BUILD, SOURCE, ScratchTest, attempt, run

MPIEXEC = BUILD / "bin/mpiexec"
MPICC = BUILD / "bin/mpicc"
LIBRARY = BUILD / "lib/libtern_malloc.so"
REACHABLE = SOURCE / "test/mpi/memory/reachable.c"
SHARED = "shared\n" * 2
PRIVATE = "private\n" * 2
SYSTEM_PYTHON = "/usr/bin/python3"

FORTRAN = """
use mpi_f08
use iso_c_binding
real(8), allocatable :: field(:, :)
integer(MPI_ADDRESS_KIND) :: reached
type(MPI_Win) :: win
type(c_ptr) :: base
call MPI_Init
call MPI_Comm_rank(MPI_COMM_WORLD, me)
allocate(field(256, 256))
call MPI_Win_create(field, 8_MPI_ADDRESS_KIND * size(field), 8, MPI_INFO_NULL, MPI_COMM_WORLD, win)
call MPI_Win_shared_query(win, 1 - me, reached, n, base)
if (reached > 0) print '(a)', 'shared'
call MPI_Win_free(win)
deallocate(field)
call MPI_Finalize
end
"""

# The library comes late, by dlopen, as it does with mpi4py.
NUMPY = """
import ctypes, os, sys, numpy
mpi = ctypes.CDLL(sys.argv[1])
mpi.MPI_Init(None, None)
ones, zeros = numpy.ones(1 << 20), numpy.zeros(1 << 20)
ones.resize(3 << 20, refcheck=False)
if os.fork() == 0:
    zeros += 1
    os._exit(int(ones.sum() != 1 << 20))
assert os.wait()[1] == 0 and not zeros.any()
heap = [[int(end, 16) for end in line.split()[0].split("-")]
        for line in open("/proc/self/maps") if "memfd:tern" in line]
if all(any(start <= a.ctypes.data < end for start, end in heap) for a in (ones, zeros)):
    sys.stdout.write("shared\\n")
mpi.MPI_Finalize()
"""

# It stands for jemalloc: its blocks are not glibc's, and a fork locks it.
ALLOCATOR = """
#include <pthread.h>
#include <string.h>
static _Alignas(16) char arena[256 << 20];
static size_t taken, locked;
static void lock(void) { locked = 1; }
static void unlock(void) { locked = 0; }
size_t malloc_usable_size(void* block) { return block ? ((size_t*)block)[-1] : 0; }
void* malloc(size_t size) {
  if (locked) __builtin_trap();
  const size_t at = __atomic_fetch_add(&taken, (size + 31) / 16 * 16, __ATOMIC_RELAXED);
  if (at == 0) pthread_atfork(lock, unlock, unlock);
  ((size_t*)(arena + at))[1] = size;
  return arena + at + 16;
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) {
  return memcpy(malloc(size), block, size < malloc_usable_size(block) ? size : malloc_usable_size(block));
}
void free(void* block) {}
"""

OVERRUN = """
#include <mpi.h>
int main(void) {
  volatile char* block;
  MPI_Init(0, 0);
  MPI_Alloc_mem(1000, MPI_INFO_NULL, &block);
  block[1000] = 1;
  return MPI_Finalize();
}
"""


def shared(*words, mpiexec=MPIEXEC, **options):
    return run(mpiexec, "-shared-malloc", "-n", 2, *words, **options)


class Programs(ScratchTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.program = Path(folder.name, "reachable")
        run(MPICC, REACHABLE, "-o", cls.program)

    def built(self, compiler, *words):
        run(compiler, *words, "-o", self.scratch / "program", cwd=self.scratch)
        return self.scratch / "program"

    def test_only_the_flag_makes_blocks_shared(self):
        self.assertEqual(shared(self.program), SHARED)
        self.assertEqual(run(MPIEXEC, "-n", 2, self.program, TERN_SHARED_MALLOC="off"), PRIVATE)

    def test_without_a_heap(self):
        self.assertEqual(shared(self.program, TERN_HEAP_SIZE=1), PRIVATE)

    def test_preloaded_or_linked(self):
        self.assertEqual(run(MPIEXEC, "-n", 2, self.program, LD_PRELOAD=LIBRARY), SHARED)
        linked = self.built(MPICC, REACHABLE, "-ltern_malloc")
        self.assertEqual(run(MPIEXEC, "-n", 2, linked), SHARED)

    def test_a_lost_preload_is_reported_once(self):
        result = attempt(MPIEXEC, "-shared-malloc", "-n", 2, "env", "-u", "LD_PRELOAD", self.program)
        self.assertEqual(result.stdout, PRIVATE)
        self.assertRegex(result.stderr, r"\Atern: .*libtern_malloc.so is not loaded.*\n\Z")

    def test_the_standard_abi(self):
        self.assertEqual(shared(self.built(BUILD / "bin/mpicc_abi", REACHABLE)), SHARED)

    @unittest.skipUnless((BUILD / "bin/mpifort").exists(), "Fortran is not built")
    def test_fortran(self):
        source = self.write("field.f90", FORTRAN)
        self.assertEqual(shared(self.built(BUILD / "bin/mpifort", source)), SHARED)

    def test_numpy(self):
        if not Path(SYSTEM_PYTHON).exists() or attempt(SYSTEM_PYTHON, "-c", "import numpy").returncode:
            self.skipTest("NumPy is missing")
        self.assertEqual(shared(SYSTEM_PYTHON, "-c", NUMPY, BUILD / "lib/libmpi.so"), SHARED)

    def test_wrappers_and_programs_that_use_no_mpi(self):
        script = 'seq 300000 | sort -rn | sed -n 1p && "$0"'
        self.assertEqual(sorted(shared("sh", "-c", script, self.program).split()),
                         ["300000"] * 2 + ["shared"] * 2)
        needed = re.findall(r"NEEDED.*\[lib(\w+)", run("readelf", "--dynamic", LIBRARY))
        self.assertLessEqual(set(needed), {"c", "dl", "pthread"})

    def test_spawned_jobs_and_other_hosts(self):
        self.assertEqual(shared(self.program, "spawn"), SHARED)
        hosts = ["-launcher", "fork", "-hosts", "one:2,other:2", "-genvnone"]
        self.assertEqual(run(MPIEXEC, "-shared-malloc", *hosts, self.program), SHARED * 2)

    def test_the_users_own_allocator_gets_the_rest(self):
        own = self.built("cc", "-shared", "-fPIC", "-fno-builtin", self.write("own.c", ALLOCATOR))
        for allocator in filter(None, (own, ctypes.util.find_library("jemalloc"))):
            self.assertRegex(shared("printenv", "LD_PRELOAD", LD_PRELOAD=allocator),
                             f"libtern_malloc.so.1:{allocator}\n")
            self.assertEqual(shared(self.program, LD_PRELOAD=allocator), SHARED)
            shared(BUILD / "test/mpi/memory/cases", "malloc_forks", "a_child_has_its_own_blocks",
                   LD_PRELOAD=allocator)

    def test_a_sanitizer_keeps_malloc_and_sees_the_bounds_of_alloc_mem(self):
        checked = self.built(MPICC, "-fsanitize=address", REACHABLE)
        self.assertEqual(shared(checked, ASAN_OPTIONS="detect_leaks=0"), PRIVATE)
        result = attempt(self.built(MPICC, "-fsanitize=address", self.write("over.c", OVERRUN)))
        self.assertRegex(result.stderr, "heap-buffer-overflow")

    def test_a_core_dump_holds_the_blocks(self):
        if re.search("[|/]", Path("/proc/sys/kernel/core_pattern").read_text()):
            self.skipTest("core dumps go elsewhere")
        script = 'ulimit -c 500000 || exit 77; "$0" abort'
        if attempt("sh", "-c", script, self.program, cwd=self.scratch, LD_PRELOAD=LIBRARY).returncode == 77:
            self.skipTest("core dumps are forbidden")
        [core] = self.scratch.iterdir()
        self.assertTrue(b"tern" * (1 << 18) in core.read_bytes())

    def test_a_moved_mpiexec_takes_the_library_beside_it(self):
        for name in "moved", "new place":
            for folder in "bin", "lib":
                (self.scratch / name / folder).mkdir(parents=True)
            mpiexec = shutil.copy(MPIEXEC, self.scratch / name / "bin")
            library = shutil.copy(f"{LIBRARY}.1", self.scratch / name / "lib")
            self.assertEqual(shared(self.program, mpiexec=mpiexec), SHARED)
            self.assertIn(library, shared("cat", "/proc/self/maps", mpiexec=mpiexec))


if __name__ == "__main__":
    unittest.main()

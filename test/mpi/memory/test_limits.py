"""Shared memory under the machine's limits. Each class is a test of its own, as some need root."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = os.environ["BUILD"]
MPIEXEC = f"{BUILD}/bin/mpiexec"
CASES = f"{BUILD}/test/mpi/memory/cases"
WINDOWS = [CASES, "limited", "windows"]
MESSAGES = [CASES, "limited", "messages"]
MIB = 1 << 20


def run(*words, **settings):
    return subprocess.run(list(map(str, words)), env={**os.environ, **settings},
                          capture_output=True, text=True, timeout=50)


def job(ranks, before=(), program=WINDOWS, **settings):
    return run(*before, MPIEXEC, "-n", ranks, *program, **settings)


def skip(reason):
    print("skipped:", reason)
    sys.exit(77)


class Limits(unittest.TestCase):
    def assert_quiet(self, result):
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def assert_warns_once(self, result, source):
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assertRegex(result.stderr, rf"heap of [\d.]+ .iB are asked for, but .*{source}.* leaves "
                         r"room for .*; using a segment of .* and a heap of .*TERN_HEAP_SIZE")

    def assert_all_refused(self, result, ranks, source):
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(len(re.findall(source, result.stdout)), ranks, result.stdout)


class Settings(Limits):
    def test_a_heap_larger_than_the_machine_is_reduced(self):
        result = job(4, TERN_HEAP_SIZE="15.625 TiB")
        self.assert_warns_once(result, "(available memory|cgroup)")
        self.assertIn("a heap of 15.62 TiB", result.stderr)

    def test_without_a_launcher(self):
        self.assert_warns_once(run(*WINDOWS, TERN_SHM_LIMIT="64Mi"), "cap of 64 MiB")

    def test_strictness_makes_it_an_error(self):
        result = job(2, TERN_SHM_LIMIT="64MB", TERN_SHM_STRICT="1")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "heap of 256 MiB .* cap of 64 MiB .*TERN_SHM_STRICT")
        self.assert_quiet(job(2, TERN_SHM_LIMIT="64 MiB", TERN_SHM_STRICT="1", TERN_HEAP_SIZE="16m"))

    def test_the_least_segment_must_fit(self):
        result = job(2, TERN_SHM_LIMIT="20K")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"cap of 20 KiB \(TERN_SHM_LIMIT\).* least segment is")

    def test_messages_pass_through_a_reduced_segment(self):
        for cap in "200K", "6M":
            self.assert_warns_once(job(3, program=MESSAGES, TERN_SHM_LIMIT=cap), "cap")

    def test_the_cap_counts_all_ranks_and_nodes_of_the_host(self):
        for nodes in "1", "2":
            result = job(4, TERN_SHM_LIMIT="64M", TERN_VIRTUAL_NODES=nodes, REFUSED="17", GRANTED="8")
            self.assert_all_refused(result, 4, "TERN_SHM_LIMIT")

    def test_address_space(self):
        result = job(2, ["prlimit", f"--as={200 * MIB}"], REFUSED="100", GRANTED="8")
        self.assert_warns_once(result, "address space limit of 200 MiB")
        self.assert_all_refused(result, 2, "ulimit -v")

    def test_one_rank_has_no_room_for_the_heap(self):
        late_and_cramped = ["sh", "-c", 'sleep 0.3; exec "$@"', "sh", "prlimit", f"--as={200 * MIB}"]
        for program in WINDOWS, MESSAGES:
            result = run(MPIEXEC, "-n", 1, *program, ":", "-n", 1, *late_and_cramped, *program,
                         GRANTED="1")
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_file_size(self):
        result = job(2, ["prlimit", f"--fsize={64 * MIB}"], REFUSED="33", GRANTED="8")
        self.assert_warns_once(result, "file size limit of 64 MiB")
        self.assert_all_refused(result, 2, "ulimit -f")

    def test_tern_info_shows_the_limits(self):
        result = run("prlimit", f"--as={900 * MIB}", f"{BUILD}/bin/tern-info", TERN_SHM_LIMIT="3m")
        self.assertRegex(result.stdout, r"iB  by the host's available memory")
        self.assertRegex(result.stdout, r"MiB  by the address space limit of 900 MiB")
        self.assertRegex(result.stdout, r" 3 MiB  by the cap of 3 MiB .*, the tightest")


class Mounts(Limits):
    """Files of the test's own stand in for the kernel's, in a mount namespace."""

    @classmethod
    def setUpClass(cls):
        if run("unshare", "--mount", "true").returncode:
            skip("needs root, to make mount namespaces")

    def with_files(self, files, mounts, **settings):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(f"{text}\n")
            script = "".join(f'mount --bind "$0/{name}" {place} && ' for name, place in mounts.items())
            rank = ["unshare", "--mount", "sh", "-c", script + 'exec "$@"', folder, *WINDOWS]
            return job(2, program=rank, **settings)

    def in_cgroups(self, memberships, files):
        files = {"memberships": memberships, **{f"fs/{name}": files[name] for name in files}}
        mounts = {"memberships": "/proc/$$/cgroup", "fs": "/sys/fs/cgroup"}
        return self.with_files(files, mounts, REFUSED="40", GRANTED="20")

    def test_an_ancestor_in_cgroup_v2(self):
        for limit, other in ("max", "high"), ("high", "max"):
            result = self.in_cgroups("0::/job/step", {
                "job/step/memory.max": "max", f"job/memory.{other}": "max",
                f"job/memory.{limit}": 100 * MIB, "job/memory.current": 90 * MIB,
                "job/memory.stat": f"file 1\ninactive_file {30 * MIB}\nactive_file {20 * MIB}\n"
                                   f"slab_reclaimable {10 * MIB}"})
            self.assert_warns_once(result, f"limit of 100 MiB .*/job/memory.{limit}")
            self.assert_all_refused(result, 2, "room for 70 MiB")

    def test_a_containers_root_in_cgroup_v1(self):
        result = self.in_cgroups("4:memory:/docker/1f\n0::/", {
            "memory/memory.limit_in_bytes": 100 * MIB, "memory/memory.usage_in_bytes": 50 * MIB,
            "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {10 * MIB}"})
        self.assert_warns_once(result, "memory.limit_in_bytes")
        self.assert_all_refused(result, 2, "room for 60 MiB")

    def test_available_memory(self):
        result = self.with_files({"meminfo": "MemFree: 1 kB\nMemAvailable:   51200 kB"},
                                 {"meminfo": "/proc/meminfo"}, REFUSED="25", GRANTED="10")
        self.assert_warns_once(result, "available memory")
        self.assert_all_refused(result, 2, "room for 50 MiB")

    def test_a_forked_child_stops_if_its_copy_cannot_fit(self):
        with tempfile.NamedTemporaryFile("w") as meminfo:
            meminfo.write("MemAvailable:   20480 kB\n")
            meminfo.flush()
            result = job(1, ["unshare", "--mount"], [CASES, "limited", "fork"], MEMINFO=meminfo.name)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr,
                         r"\Atern: a forked child stops.*MPI_Alloc_mem.*room for 20 MiB.*\n\Z")

    def test_a_window_larger_than_dev_shm(self):
        script = 'mount -t tmpfs -o size=64000000 none /dev/shm && exec "$@"'
        self.assert_quiet(job(2, ["unshare", "--mount", "sh", "-c", script, "sh"],
                              [CASES, "limited", "shared_window"], GRANTED="64"))


class Cgroup(Limits):
    """A real cgroup of 128 MiB, below the one that the test runs in."""

    @classmethod
    def setUpClass(cls):
        memberships = Path("/proc/self/cgroup").read_text()
        v1 = re.search(r"^\d+:memory:(.*)", memberships, re.M)
        v2 = re.search(r"^0::(.*)", memberships, re.M)
        own = f"memory{v1[1]}" if v1 else f".{v2[1] if v2 else '/missing'}"
        folder = Path("/sys/fs/cgroup", own, f"tern-test-{os.getpid()}")
        limit = folder / ("memory.limit_in_bytes" if v1 else "memory.max")
        try:
            folder.mkdir()
            with limit.open("r+") as file:
                file.write(str(128 * MIB))
        except OSError as error:
            with contextlib.suppress(OSError):
                folder.rmdir()
            skip(f"cannot make a memory cgroup: {error}")
        cls.addClassCleanup(folder.rmdir)
        cls.enter = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder]

    def test_the_nodes_total_is_refused_though_each_part_would_fit(self):
        for nodes in "1", "4":
            result = job(4, self.enter, TERN_VIRTUAL_NODES=nodes, REFUSED="40", GRANTED="20")
            self.assert_warns_once(result, "cgroup's limit of 128 MiB")
            self.assert_all_refused(result, 4, "cgroup's limit of 128 MiB")

    def test_windows_made_at_once_do_not_all_count_on_the_same_room(self):
        result = job(4, self.enter, [CASES, "limited", "rivals"], GRANTED="70")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreaterEqual(result.stdout.count("refused"), 3)

    def test_a_window_that_is_being_committed_counts_once(self):
        result = job(2, self.enter, [CASES, "limited", "bystanders"], GRANTED="70")
        self.assertEqual(result.returncode, 0, result.stderr)


class Scale(Limits):
    def footprint(self, ranks):
        result = job(ranks, program=[f"{BUILD}/test/mpi/memory/footprint"], TERN_HEAP_SIZE="256M")
        self.assertEqual(result.returncode, 0, result.stderr)
        return [list(map(int, re.findall(r"=(\d+)", line))) for line in result.stdout.splitlines()]

    def test_a_rank_costs_the_same_among_4_and_128(self):
        few, many = self.footprint(4), self.footprint(128)
        self.assertEqual(len(many), 2)
        for (_, files, maps, _), (_, more_files, more_maps, kibibytes) in zip(few, many):
            self.assertLessEqual(more_files, files + 1)
            self.assertLessEqual(more_maps, maps + 8)
            self.assertLess(kibibytes, 2048)


class Valgrind(Limits):
    @classmethod
    def setUpClass(cls):
        if not shutil.which("valgrind"):
            skip("needs valgrind")

    def test_the_heap_and_windows_work_under_it(self):
        program = ["valgrind", "-q", "--leak-check=full", *WINDOWS]
        result = job(2, program=program, GRANTED="1")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_what_another_process_wrote_is_defined(self):
        for settings in {}, {"TERN_NOLOCAL": "1", "TERN_NETMOD": "tcp"}:
            with self.subTest(settings):
                self.assert_quiet(job(2, program=["valgrind", "-q", CASES, "defined"], **settings))


if __name__ == "__main__":
    unittest.main()

import math
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

BENCH = Path(os.environ["SOURCE"], "bench")
sys.dont_write_bytecode = True
sys.path.insert(0, str(BENCH))

from driver import report, targets, wide  # noqa: E402
from driver.job import NoAnswer, Reading  # noqa: E402
from driver.libraries import BenchError, IntelMpi, Tern  # noqa: E402
from driver.results import Results  # noqa: E402
from driver.session import Session  # noqa: E402

HAS_NAMESPACES = os.system("(unshare -rn ip link set lo up) 2>/dev/null") == 0


def compare(*arguments):
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-B", BENCH / "compare", "--output", output]
        command += [] if HAS_NAMESPACES else ["--host-network"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True)


class Arithmetic(unittest.TestCase):
    def setUp(self):
        self.row = targets.ROW["barrier"]
        self.results = Results("tern", ["a", "b"])
        times = {"tern": (1, 6, 6), "a": (8, 4, 8), "b/ucx": (2, 9, 3), "floor": (0.1, 0.1, 0.1)}
        for column, rounds in times.items():
            for number, time in enumerate(rounds):
                self.results.record(self.row, column, 0, number, time * 1e-6)

    def test_ratios_are_to_the_best_peer_and_never_to_the_floor(self):
        self.assertAlmostEqual(self.results.ratio(self.row, "tern", 0), 0.5)
        self.assertAlmostEqual(self.results.paired_ratio(self.row, "tern", 0), 1.5)

    def test_only_measured_targets_are_judged(self):
        lines = report.targets_section(self.results).splitlines()[4:]
        self.assertEqual(len(lines), 1)
        self.assertRegex(lines[0], r"barrier +\| met +\| 0.500 x \| +0.75 x")

    def test_a_sweep_with_sizes_missing_is_not_judged(self):
        for column in ("tern", "a"):
            self.results.record(targets.ROW["latency"], column, 8, 0, 1e-6)
        self.assertTrue(math.isnan(targets.mean_ratio("latency")(self.results)))
        self.assertTrue(math.isnan(targets.worst_ratio("latency", (8, 16))(self.results)))

    def test_a_sweep_is_judged_by_its_worst_size_and_its_mean(self):
        row = targets.ROW["stream"]
        for size in row.sizes:
            self.results.record(row, "tern", size, 0, 16 if size == 16 << 20 else 0.5)
            self.results.record(row, "a", size, 0, 1)
        figures = [target.figure(self.results) for target in targets.sweep("stream")]
        for figure, expected in zip(figures, (16, 0.5 * 32 ** (1 / 25), 0.5), strict=True):
            self.assertAlmostEqual(figure, expected)

    def test_the_report_ends_with_where_a_peer_is_ahead(self):
        row = targets.ROW["stream"]
        columns = {"tern": (1, 3), "a": (2, 4), "b/ucx": (2, 2), "floor": (0.1, 1)}
        for column, times in columns.items():
            for size, time in zip((8, 64 << 10), times):
                self.results.record(row, column, size, 0, time)
        text = report.markdown([self.row, row], self.results, 1)
        self.assertTrue(text.endswith("best peer.\n\n- `stream`: 64K (1.50 x b/ucx)\n"), text)


class Crowded(unittest.TestCase):
    """Jobs are mocks that answer with a given time, or raise a given error."""

    def run_row(self, **answers):
        row = targets.ROW["crowded-4-allreduce"]
        libraries = [(Tern if name == "tern" else IntelMpi)(name, Path()) for name in answers]
        jobs = {name: mock.Mock() for name in answers}
        for name, answer in answers.items():
            jobs[name].ask.side_effect = answer if isinstance(answer, Exception) else None
            jobs[name].ask.return_value = Reading(answer, 1, "")
        session = Session(libraries, Path(), 2, 1e-3)
        session._start = lambda _row, entrants, _: {each: jobs[each.column] for each in entrants}
        with mock.patch("sys.stderr"):
            session.run([row])
        asked = {name: job.ask.call_count for name, job in jobs.items()}
        return session.results, asked, report.markdown([row], session.results, 2)

    def test_a_hopeless_peer_is_asked_once_and_the_report_says_so(self):
        results, asked, text = self.run_row(tern=1e-5, slow=4e-3, spins=0.03, mute=NoAnswer())
        self.assertEqual(asked, {"tern": 8, "slow": 8, "spins": 1, "mute": 1})
        self.assertRegex(text, "Left out: spins, .* 500 times .* in crowded-4-allreduce\n")
        self.assertRegex(text, "Left out: mute, after no answer .* in crowded-4-allreduce")
        self.assertEqual(results.failures, [])

    def test_tern_is_never_left_out(self):
        results, asked, _ = self.run_row(tern=1.0, peer=1e-5)
        self.assertEqual((asked["tern"], results.left_out), (8, {}))

    def test_a_silent_tern_and_a_peer_that_dies_are_failures(self):
        results, _, _ = self.run_row(tern=NoAnswer(), peer=BenchError())
        self.assertEqual((len(results.failures), results.left_out), (2, {}))


class Wide(unittest.TestCase):
    ROWS = {row.name: row for row in wide.wide_rows(1)}

    def test_the_seed_decides_the_sizes(self):
        self.assertEqual(list(self.ROWS.values()), wide.wide_rows(1))
        self.assertNotEqual(list(self.ROWS.values()), wide.wide_rows(2))
        for seed in range(50):
            small, large = wide.draw_sizes(str(seed), 10, 100_000)
            self.assertTrue(10 <= small <= 1000 <= large <= 100_000)

    def test_a_row_at_its_floor_is_shown_but_is_not_in_the_mean(self):
        results = Results("tern", ["a"])
        rows = [self.ROWS[f"wide-shm2-{name}"] for name in ("env_wtime", "env_state", "comm_dup")]
        for row, times in zip(rows, ((12, 10, 9), (1, 8), (1, 2))):
            for column, time in zip(("tern", "a", "floor"), times):
                results.record(row, column, 1, 0, time)
        text = report.markdown(rows, results, 1)
        self.assertIn("mean: 0.250 x the best peer, over 2 figures; 1 more", text)
        self.assertIn("Worst: `env_wtime` 1 (1.20 x), `comm_dup` 1 (0.500 x)", text)

    def test_a_peer_loses_only_the_rows_that_it_lacks_or_fails_in(self):
        kernels = ["comm_dup", "comm_split", "comm_idup", "session_comm"]
        rows = [self.ROWS[f"wide-shm7-{kernel}"] for kernel in kernels]

        def start_job(command, *_):
            is_peer = "peer" in command

            def ask(kernel, *_):
                if is_peer and kernel == "comm_split":
                    raise BenchError()
                return Reading(1e-5, 1, " ".join(kernels[:3] if is_peer else kernels))

            return mock.Mock(ask=ask, version="")

        libraries = [Tern("tern", Path(os.environ["BUILD"])), IntelMpi("peer", Path())]
        for library in libraries:
            library.programs["c"] = [library.name]
        session = Session(libraries, Path(), 2, 1e-3)
        with mock.patch("driver.session.Job", start_job), mock.patch("sys.stderr"):
            session.run(rows)
        results = session.results
        self.assertEqual([len(results.columns(row)) for row in rows], [2, 1, 2, 1])
        self.assertEqual(results.left_out, {"peer, which failed": ["wide-shm7-comm_split"]})
        self.assertEqual(results.failures, [])

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "the floors need two CPUs")
    def test_tern_passes_the_checks_of_every_row(self):
        options = ["--rows", "wide-shm2-*", "--sizes", "0-64", "--milliseconds", "0.01"]
        result = compare("tern=" + os.environ["BUILD"], *options, "--rounds", "1")
        self.assertEqual(result.returncode, 0, result.stderr)
        timed = re.findall(r"^\| (\w+) +\| +\| +\d+ \| +\d", result.stdout, re.MULTILINE)
        rows = [row for name, row in self.ROWS.items() if name.startswith("wide-shm2-")]
        expected = {row.kernel for row in rows if len(row.sizes) == 1 or row.sizes[0] <= 64}
        self.assertEqual(set(timed), expected)


class Command(unittest.TestCase):
    def test_names_bad_input(self):
        for arguments, cause in (
            (["tern"], "NAME=PREFIX"),
            ([f"tern={BENCH}"], "not a known MPI"),
            (["tern=build", "--rows", "latnecy"], "no row matches 'latnecy'"),
            (["tern=build", "--sizes", "big"], "'big' is not a size"),
        ):
            result = compare(*arguments)
            self.assertEqual(result.returncode, 1)
            self.assertIn(cause, result.stderr)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "the floors need two CPUs")
    def test_measures_tern(self):
        rows = "latency two-way-fresh launch first-asleep allreduce matching vector spawn".split()
        rows += ["threads", "tcp-latency", "put", "get", "fetch-and-add", "window", "file-write"]
        rows += ["crowded-4-reduce", "sleepers", "threads-4", "threads-cost", "threads-self"]
        rows += ["threads-tags", "latecomers", "created-post-swap"]
        options = ["--rows", ",".join(rows), "--sizes", "2,8,64,256", "--rounds", "1"]
        result = compare("tern=" + os.environ["BUILD"], *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertCountEqual(re.findall(r"^## .*`(.*)`", result.stdout, re.MULTILINE), rows)


if __name__ == "__main__":
    unittest.main()

import math
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BENCH = Path(os.environ["SOURCE"], "bench")
sys.dont_write_bytecode = True
sys.path.insert(0, str(BENCH))

from driver import report, targets  # noqa: E402
from driver.results import Results  # noqa: E402


def compare(*arguments):
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-B", BENCH / "compare", "--host-network", "--output", output]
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
        options = ["--rows", ",".join(rows), "--sizes", "8,64,256", "--rounds", "1"]
        result = compare("tern=" + os.environ["BUILD"], *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertCountEqual(re.findall(r"^## .*`(.*)`", result.stdout, re.MULTILINE), rows)


if __name__ == "__main__":
    unittest.main()

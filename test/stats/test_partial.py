"""The statistics of jobs that do not finish."""

import json
import os
import resource
import signal
import unittest

from launching import MPIEXEC
from reporting import JSON, TRAFFIC, ReportCase, totals

RING = (TRAFFIC, "stop", 7, 10)


class Partial(ReportCase):
    def check(self, ranks):
        report = self.load()
        self.assertTrue(report["job"]["partial"])
        self.assertEqual([rank["rank"] for rank in report["ranks"]], list(range(ranks)))
        self.assertEqual(totals(report["traffic"], "operation")["point-to-point"],
                         (7 * ranks, 70 * ranks))
        self.assertIn("MPI_COMM_WORLD", [row["name"] for row in report["communicators"]])
        self.assertTrue(0 < report["job"]["seconds"] < 60)
        return report

    def test_a_rank_that_aborts_or_is_killed(self):
        for how, status in (("abort", 3), ("kill", 137)):
            for ranks, hosts in ((1, "localhost"), (3, "localhost:2,far")):
                with self.subTest(how=how, hosts=hosts):
                    self.fails(status, r"partial: (?s:.*)point-to-point(?s:.*)mpiexec: rank",
                               "-stats", "-host", hosts, *RING, how, env=JSON)
                    self.check(ranks)

    def test_signals(self):
        for number in (signal.SIGTERM, signal.SIGINT):
            job = self.start(MPIEXEC, "-n", 2, *RING, "sleep", env=JSON)
            self.read_until(job.stdout, "ready", 2)
            job.send_signal(number)
            self.finish(job, 128 + number)
            self.check(2)

    def test_timeout(self):
        self.fails(124, "timed out", "-timeout", 2, "-n", 2, *RING, "sleep",
                   env={**JSON, "TERN_REPORT_PATIENCE": "100ms"})
        self.check(2)

    def test_the_timeline_and_the_page(self):
        self.fails(137, "killed", "-n", 2, TRAFFIC, "stop", 3000, 1, "kill",
                   env={"TERN_STATS_TIMELINE": "timeline.json", "TERN_STATS_HTML": "stats.html"})
        trace = self.load("timeline.json")
        self.assertTrue(trace["otherData"]["partial"])
        self.assertEqual(sum(event["name"] == "point-to-point" for event in trace["traceEvents"]), 12000)
        self.assertIn('"partial":true', (self.folder / "stats.html").read_text())

    def test_a_limit_on_file_sizes_does_not_spoil_a_whole_report(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))
        job = self.start(TRAFFIC, "ring", 150_000, 1, preexec_fn=limit, env={
            **JSON, "TERN_STATS_TIMELINE": "/dev/null", "TERN_STATS_TIMELINE_EVENTS": "300000"})
        self.finish(job)
        self.assertEqual(totals(self.load()["traffic"], "operation"), {"point-to-point": (150_000,) * 2})

    def test_a_report_to_the_jobs_log_is_added_to_it(self):
        with self.write("log", "before\n").open("a") as log:
            self.fails(3, "MPI_Abort", *RING, "abort", env={"TERN_STATS_JSON": "/dev/stdout"}, stdout=log)
        before, ready, report = (self.folder / "log").read_text().split("\n", 2)
        self.assertEqual((before, ready), ("before", "ready"))
        self.assertTrue(json.loads(report)["job"]["partial"])

    def test_a_report_that_cannot_be_written_is_named(self):
        os.mkfifo(self.folder / "unread")
        self.fails(3, "cannot write /dev/full(?s:.*)cannot write .*unread", *RING, "abort",
                   env={"TERN_STATS_JSON": "unread", "TERN_STATS_HTML": "/dev/full"})


class OlderFiles(ReportCase):
    def test_none_is_left(self):
        for words in ((*RING, "abort"), (*RING, "kill"), (MPIEXEC, "false"), (MPIEXEC, "absent")):
            older = self.write("stats.json", "older")
            self.finish(self.start(*words, env=JSON), None)
            self.assertFalse(older.exists(), words)

    def test_nor_by_a_job_that_is_refused(self):
        name = ("-genv", "TERN_STATS_JSON", "stats.json")
        for words, env in (((MPIEXEC, "-bogus", "true"), JSON), ((MPIEXEC, "-n", 2), JSON),
                           ((MPIEXEC, "-bogus", 3, *name, "true"), {}),
                           ((MPIEXEC, "-n", "many", *name, "true"), {}),
                           ((MPIEXEC, "-f", "absent", "true"), JSON),
                           ((MPIEXEC, "true"), {**JSON, "TERN_RINGS": "many"}),
                           ((TRAFFIC, "ring", 1, 1), {**JSON, "TERN_RINGS": "many"})):
            older = self.write("stats.json", "older")
            self.finish(self.start(*words, env=env), None)
            self.assertFalse(older.exists(), words)

    def test_one_that_the_job_would_not_have_written_is_kept(self):
        older = self.write("stats.json", "older")
        self.fails(2, "bogus", "-bogus", "-wdir", "bin", "true", env=JSON)
        self.fails(2, "bogus", "-bogus", "-x", "TERN_STATS_JSON=other.json", "true", env=JSON)
        self.mpiexec("--help", env=JSON)
        self.assertTrue(older.exists())

    def test_a_link_is_kept_and_its_file_emptied(self):
        older = self.write("work/older", "older")
        (self.folder / "work/stats.json").symlink_to("older")
        self.fails(1, "status 1", "-wdir", "work", "-genv", "TERN_STATS_JSON", "stats.json", "false")
        self.assertEqual((older.read_text(), (self.folder / "work/stats.json").is_symlink()), ("", True))


if __name__ == "__main__":
    unittest.main()

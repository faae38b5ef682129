"""The table, the files, and jobs whose ranks do not end together."""

import collections
import json
import os
import re
import unittest

from launching import MPIEXEC
from reporting import JSON, MARKUP, TRAFFIC, ReportCase, totals

FILES = {**JSON, "TERN_STATS_HTML": "stats.html", "TERN_STATS_TIMELINE": "timeline.json"}
ON = ("-env", "TERN_STATS_JSON", "stats.json")


class Table(ReportCase):
    def test_rows(self):
        job = self.start(MPIEXEC, "-stats", "-n", 2, TRAFFIC, "ring", 4, 512, env={"TERN_RINGS": "0"})
        output, errors = self.finish(job)
        self.assertEqual(output, "")
        self.assertRegex(errors, r"\Atern: traffic of job [0-9a-f]{16}, 2 ranks, in ")
        figures = r" +8 +4 KiB +[\d.]+ [num]?s +[\d.]+ [kMG]?B/s\n"
        self.assertRegex(errors, r"\n  point-to-point +queue +eager" + figures)
        self.assertRegex(errors, r"\n  system +system" + figures)
        self.assertEqual(errors.count("tern:"), 1)

    def test_without_a_launcher(self):
        _, errors = self.finish(self.start(TRAFFIC, "idle", env={"TERN_STATS": "1"}))
        self.assertRegex(errors, r"1 rank, in .*\n  no messages\n\Z")


class Files(ReportCase):
    def names(self):
        return sorted(set(os.listdir(self.folder)) - {"bin"})

    def check_covers(self, new, old, field=""):
        """Every field is still there with its type, and with its value unless that varies."""
        self.assertIs(type(new), type(old), field)
        if isinstance(old, dict):
            for name, value in old.items():
                self.check_covers(new[name], value, f"{field}.{name}")
        elif isinstance(old, list):
            ordered = (sorted(rows, key=lambda row: row.get("from", row.get("rank", 0)))
                       for rows in (new, old))
            self.assertEqual(len(new), len(old), field)
            for rows in zip(*ordered):
                self.check_covers(*rows, field)
        elif not re.search(r"second|queue_peaks|\.(id|start|host)$", field):
            self.assertEqual(new, old, field)

    def test_a_reader_of_the_first_files_reads_those_of_today(self):
        """Tern 0.1.0 wrote format_1.json for this job. Never write it again."""
        with open(os.path.join(os.path.dirname(__file__), "format_1.json")) as kept:
            self.check_covers(self.report(2, "ring", 3, 100), json.load(kept))

    def test_the_first_version_of_the_format(self):
        """Later releases may add to these names, and change none."""
        report = self.report(2, "ring", 1, 1)
        self.assertEqual((report["format"], report["version"]), ("tern-statistics", 1))
        route = ("operation transport provider protocol send_memory receive_memory messages bytes "
                 "seconds bytes_per_second")
        for part, names in (
                (report, "format version job traffic pairs external_pairs communicators ranks"),
                (report["job"], "id program size spawned partial start seconds"),
                (report["traffic"][0], route + " sizes"),
                (report["traffic"][0]["sizes"][0], "min_bytes max_bytes messages bytes"),
                (report["pairs"][0], "from to transport provider messages bytes"),
                (report["communicators"][0], "name messages bytes queue_peaks"),
                (report["ranks"][0], "rank host seconds queue_peaks sent received"),
                (report["ranks"][0]["sent"][0], route),
                (report["ranks"][0]["queue_peaks"], "posted_receives unexpected_messages "
                 "unexpected_bytes rendezvous_waiting rendezvous_bytes held_sends")):
            self.assertEqual(set(part), set(names.split()))
        self.assertEqual((report["job"]["program"], report["job"]["size"]), ("traffic", 2))
        self.assertEqual(report["ranks"][1]["host"], os.uname().nodename)

    def test_unwritable_files_are_reported_at_start(self):
        paths = {"missing/out": "No such file", "bin": "Is a directory", "bin/ssh/out": "Not a dir",
                 "/proc/out": "No such file", "x" * 300: "too long"}
        for index, (path, cause) in enumerate(paths.items()):
            variable = list(FILES)[index % 3]
            output = self.fails(None, f"{variable} names .*{path}.*{cause}", "-n", 2, TRAFFIC,
                                "pingpong", 1, env={variable: path})
            self.assertEqual(output, "")
        self.fails(None, "TERN_STATS_JSON and TERN_STATS_HTML both name", TRAFFIC, "idle",
                   env={**JSON, "TERN_STATS_HTML": "./stats.json"})
        self.assertEqual(self.names(), [])

    def test_a_full_disk_spares_the_other_files_and_shows_in_the_status(self):
        full = {**FILES, "TERN_STATS_JSON": "/dev/full"}
        for words in ((TRAFFIC, "idle"), (TRAFFIC, "sessions", 1, 1),
                      (MPIEXEC, "-n", 2, "sh", "-c", f"{TRAFFIC} idle; true")):
            errors = self.finish(self.start(*words, env=full), 1)[1]
            self.assertRegex(errors, "cannot write /dev/full .*No space")
            self.assertEqual(self.names(), ["stats.html", "timeline.json"])

    def test_paths_are_fixed_at_start(self):
        self.assertEqual(self.report(1, "wander")["traffic"], [])

    def test_names_stay_text(self):
        for given, name in ((MARKUP, MARKUP), (b"bad \xff", "bad \ufffd")):
            report = self.report(2, "backlog", given, **FILES)
            self.assertIn(name, [each["name"] for each in report["communicators"]])
            events = self.load("timeline.json")["traceEvents"]
            self.assertEqual(sum(e["args"].get("communicator") == name for e in events), 40)
            self.assertNotIn(b"<img", (self.folder / "stats.html").read_bytes())


class Timeline(ReportCase):
    def slices(self, ranks, *words, **env):
        self.report(ranks, *words, **FILES, **env)
        self.trace = self.load("timeline.json")
        return [event for event in self.trace["traceEvents"] if event["ph"] == "X"]

    def test_slices_have_named_tracks_and_never_overlap(self):
        slices = self.slices(3, "collectives", "nonblocking", 2, 100_000)
        named = {(event["pid"], event["tid"]) for event in self.trace["traceEvents"]
                 if event["name"] == "thread_name"}
        self.assertEqual({(each["pid"], each["tid"]) for each in slices}, named)
        ends = collections.defaultdict(int)
        for each in sorted(slices, key=lambda each: each["ts"]):
            self.assertGreaterEqual(round(1000 * each["ts"]), ends[each["tid"]])
            ends[each["tid"]] = round(1000 * (each["ts"] + each["dur"]))
        self.assertEqual(self.trace["otherData"]["dropped_transfers"], 0)

    def test_a_message_is_received_after_it_was_sent(self):
        slices = self.slices(2, "pingpong", 50)
        sends = [each for each in slices if each["args"].get("to") == 1]
        receives = [each for each in slices if each["args"].get("from") == 0]
        self.assertEqual((len(sends), len(receives)), (50, 50))
        for send, receive in zip(sends, receives):
            self.assertLess(send["ts"], receive["ts"] + receive["dur"])
            self.assertEqual((send["args"]["bytes"], receive["args"]["bytes"]), (8, 8))

    def test_only_the_latest_are_kept(self):
        slices = self.slices(2, "collectives", "blocking", 50, 8, TERN_STATS_TIMELINE_EVENTS="100")
        self.assertEqual([each["name"] for each in slices], ["neighbor_alltoallw"] * 100)
        self.assertGreater(self.trace["otherData"]["dropped_transfers"], 3000)


class Jobs(ReportCase):
    def test_sessions_give_one_report(self):
        for act in ("sessions", "outlast"):
            for env in ({}, {"TERN_NOLOCAL": "1"}):
                with self.subTest(act=act, env=env):
                    report = self.report(3, act, 5, 10, **env)
                    self.assertEqual(totals(report["traffic"], "operation"),
                                     {"point-to-point": (30, 300)})

    def test_ranks_that_skip_their_exit_handlers(self):
        vanish = (TRAFFIC, "vanish", 5, 10)
        self.mpiexec(*vanish, ":", "-n", 2, TRAFFIC, "alone", 5, 10, ":", *vanish, env=JSON)
        report = self.load()
        self.assertEqual([rank["rank"] for rank in report["ranks"]], [1, 2])
        self.assertEqual(totals(report["traffic"], "transport"), {"self": (10, 100)})

    def test_settings_that_differ(self):
        for act, rounds in (("ring", 1), ("sessions", 2), ("outlast", 2)):
            for keeping in ([0], [2], [1, 2]):
                with self.subTest(act=act, keeping=keeping):
                    words = [word for rank in range(3)
                             for word in (":", *ON * (rank in keeping), TRAFFIC, act, 5, 10)]
                    self.mpiexec(*words[1:])
                    report = self.load()
                    self.assertEqual([rank["rank"] for rank in report["ranks"]], keeping)
                    count = 5 * rounds * len(keeping)
                    self.assertEqual(totals(report["traffic"], "operation"),
                                     {"point-to-point": (count, 10 * count)})

    def test_spawned_jobs_have_files_of_their_own(self):
        parent = self.report(1, "spawn", **FILES)
        self.assertFalse(parent["job"]["spawned"])
        self.assertEqual(totals(parent["traffic"], "operation"), {"point-to-point": (4, 22)})
        children = {pair["to_job"] for pair in parent["external_pairs"]} - {parent["job"]["id"]}
        self.assertEqual(len(children), 2)
        for child in children:
            report = self.load(f"stats.{child}.json")
            self.assertEqual((report["job"]["id"], report["job"]["spawned"]), (child, True))
            self.assertEqual(totals(report["traffic"], "operation"), {"point-to-point": (2, 11)})
            self.assertTrue(self.load(f"timeline.{child}.json")["traceEvents"])
            self.assertTrue((self.folder / f"stats.{child}.html").exists())


if __name__ == "__main__":
    unittest.main()

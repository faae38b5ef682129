"""Compares the statistics with known traffic."""

import os
import unittest

from launching import many_processes
from reporting import JSON, TRAFFIC, ReportCase, own_rows, totals

TCP = {"TERN_NOLOCAL": "1", "TERN_NETMOD": "tcp"}
OFI = {"TERN_NOLOCAL": "1", "TERN_NETMOD": "ofi", "TERN_OFI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
BOARDS = {"TERN_COLL_ALGORITHM": "shared"}
MIB = 1 << 20
GIVEN = "mpi:alloc_mem"
with_ofi = unittest.skipIf(os.environ["HAVE_OFI"] != "yes" or os.environ["SANITIZE"], "no libfabric")

# The messages of one call between two ranks.
MESSAGES = {
    **dict.fromkeys("bcast reduce gather gatherv scatter scatterv scan exscan".split(), 1),
    **dict.fromkeys("""barrier allreduce allgather allgatherv alltoall alltoallv alltoallw
        reduce_scatter reduce_scatter_block neighbor_allgather neighbor_allgatherv
        neighbor_alltoall neighbor_alltoallv neighbor_alltoallw""".split(), 2)}


class Transports(ReportCase):
    def check(self, ranks, size, transport, protocol, **env):
        report = self.report(ranks, "ring", 5, size, **env)
        self.assertEqual(totals(report["traffic"], "operation", "transport", "protocol"),
                         {("point-to-point", transport, protocol): (5 * ranks, 5 * ranks * size)})
        self.assertEqual(totals(report["pairs"], "from", "to"),
                         {(rank, (rank + 1) % ranks): (5, 5 * size) for rank in range(ranks)})
        (row,) = report["traffic"]  # so neither MPI_Finalize nor the report is counted
        (sizes,) = row["sizes"]
        self.assertTrue(sizes["min_bytes"] <= size <= sizes["max_bytes"] <= 2 * size)
        self.assertTrue(0 < row["seconds"] < ranks * report["job"]["seconds"])
        self.assertAlmostEqual(row["bytes_per_second"] * row["seconds"], row["bytes"], 3)
        return row

    def test_self(self):
        self.check(1, 100, "self", "eager")
        self.check(1, MIB, "self", "rendezvous")

    def test_queue(self):
        self.check(3, 0, "queue", "eager", TERN_RINGS="0")
        self.check(3, 100, "queue", "eager", TERN_RINGS="0")

    def test_fastbox(self):
        # Long enough for times to be sampled. A pair uses the queue until it has earned a ring.
        report = self.report(2, "pingpong", 10000)
        self.assertEqual(totals(report["pairs"], "from", "to"),
                         {(0, 1): (10000, 80000), (1, 0): (10000, 30000)})
        transports = totals(report["traffic"], "transport")
        self.assertLessEqual(set(transports), {"fastbox", "queue"})
        self.assertGreater(transports["fastbox"][0], 19900)

    def test_pipelined_copy(self):
        self.check(2, 60000, "pipelined copy", "eager", TERN_CMA="off")
        self.check(2, MIB, "pipelined copy", "rendezvous", TERN_CMA="off")

    def test_cross_memory_attach(self):
        self.check(2, MIB, "cross-memory attach", "rendezvous", TERN_CMA="on")

    def test_tcp(self):
        self.assertIsNone(self.check(3, 100, "TCP", "eager", **TCP)["provider"])
        self.check(2, MIB, "TCP", "rendezvous", **TCP)

    @with_ofi
    def test_libfabric(self):
        self.assertRegex(self.check(2, 100, "libfabric", "eager", **OFI)["provider"], "^tcp")
        self.check(2, MIB, "libfabric", "rendezvous", **OFI)

    def test_partitions(self):
        self.assertEqual(totals(self.report(2, "partitioned")["traffic"], "operation"),
                         {"point-to-point": (4, 40), "barrier": (6, 0)})

    def test_window(self):
        self.mpiexec("-n", 2, TRAFFIC, "window", env=JSON)
        report = self.load()
        direct = [row for row in report["traffic"] if row["transport"] == "shared window"]
        self.assertEqual(totals(direct, "operation", "send_memory", "receive_memory"), {
            ("one-sided", "system", "mpi:win_allocate"): (1, 8),
            ("one-sided", "mpi:win_allocate", "system"): (1, 4)})
        pairs = totals(report["pairs"], "from", "to", "transport")
        self.assertEqual((pairs[0, 1, "shared window"], pairs[1, 0, "shared window"]), ((1, 8), (1, 4)))

    def test_created_window(self):
        self.mpiexec("-n", 2, TRAFFIC, "created_window", env={**JSON, "TERN_CMA": "off"})
        direct = [row for row in self.load()["traffic"] if row["protocol"] == "direct"
                  and row["operation"] == "one-sided"]
        self.assertEqual(totals(direct, "transport"), {"shared window": (2, 12)})


class Collectives(ReportCase):
    def test_each_in_each_form(self):
        expected = {name: (7 * count, 0 if name == "barrier" else 7 * count * 24)
                    for name, count in MESSAGES.items()}
        for form in ("blocking", "nonblocking", "persistent"):
            for env in ({}, TCP):
                with self.subTest(form=form, env=env):
                    report = self.report(2, "collectives", form, 7, 24, **env)
                    self.assertEqual(totals(report["traffic"], "operation"), expected)

    def on(self, transport, report):
        return totals([row for row in report["traffic"] if row["transport"] == transport],
                      "operation")

    def test_boards(self):
        report = self.report(4, "collectives", "blocking", 1, 24, **BOARDS)
        self.assertEqual(self.on("shared board", report), {
            "barrier": (12, 0), "bcast": (3, 72), "reduce": (3, 72), "allreduce": (12, 288),
            "allgather": (12, 288), "alltoall": (12, 288)})

    def test_reductions_by_slices(self):
        size = 100_000
        found = self.on("shared board", self.report(3, "collectives", "blocking", 1, size, **BOARDS))
        # Each rank takes its third from two others, and then their thirds of the result.
        self.assertEqual(found["allreduce"], (6, 4 * size))
        self.assertEqual(found["reduce"][0], 6)
        self.assertAlmostEqual(found["reduce"][1] / size, 2 + 2 / 3, 1)

    def test_single_copy(self):
        report = self.report(3, "collectives", "blocking", 1, MIB, TERN_CMA="on", **BOARDS)
        self.assertEqual(self.on("cross-memory attach", report)["alltoall"], (6, 6 * MIB))

    def test_two_levels(self):
        report = self.report(4, "collectives", "blocking", 1, 24, TERN_VIRTUAL_NODES="2", **BOARDS)
        self.assertEqual(self.on("shared board", report)["bcast"], (2, 48))
        self.assertEqual(self.on("TCP", report)["bcast"], (1, 24))
        self.assertEqual(set(totals(report["traffic"], "operation")), set(MESSAGES))


class Memory(ReportCase):
    def test_kinds_at_both_ends(self):
        for env in ({}, TCP):
            for words, kinds in ((("mpi", "own"), (GIVEN, "system")),
                                 (("own", "mpi"), ("system", GIVEN))):
                for size, sender_knows in ((10, "unknown"), (MIB, kinds[1])):
                    with self.subTest(env=env, kinds=kinds, size=size):
                        report = self.report(2, "ring", 30, size, *words, **env)
                        self.assertEqual(totals(report["traffic"], "send_memory", "receive_memory"),
                                         {kinds: (60, 60 * size)})
                        self.assertEqual(totals(own_rows(report, "sent"), "receive_memory"),
                                         {sender_knows: (60, 60 * size)})

    def test_kinds_on_a_board(self):
        report = self.report(2, "alternate", **BOARDS)
        self.assertEqual(totals(report["traffic"], "transport", "send_memory", "receive_memory"), {
            ("shared board", "system", "system"): (300, 300),
            ("shared board", GIVEN, "system"): (300, 600)})

    @many_processes
    def test_use_of_memory_does_not_follow_the_transfers(self):
        peaks = []
        for count in (5000, 150_000):
            self.report(2, "pingpong", count, TERN_STATS_TIMELINE="timeline.json",
                        TERN_STATS_TIMELINE_EVENTS="1000")
            peaks.append(max(map(int, self.output.split())))
        self.assertLess(peaks[1] - peaks[0], 4096)


class Communicators(ReportCase):
    def test_peaks(self):
        report = self.report(2, "backlog", "late")
        named = {each["name"]: each for each in report["communicators"]}
        self.assertEqual((named["late"]["messages"], named["late"]["bytes"]), (20, 2000))
        self.assertEqual(named["late"]["queue_peaks"]["unexpected_messages"], 20)
        self.assertEqual(named["late"]["queue_peaks"]["unexpected_bytes"], 2000)
        peaks = [rank["queue_peaks"]["unexpected_messages"] for rank in report["ranks"]]
        self.assertTrue(peaks[0] <= 2 and 20 <= peaks[1] <= 22, peaks)

    def test_one_row_for_each_name(self):
        self.assertEqual(totals(self.report(1, "churn", 1001)["communicators"], "name"),
                         {"even": (501, 2004), "odd": (500, 2000)})


class Query(ReportCase):
    def answers(self, *words, **env):
        lines = self.mpiexec("-n", 2, TRAFFIC, "query", *words, env=env).splitlines()
        found = {}
        for what, *facts, size, seconds, rate in (line.split("|") for line in lines):
            self.assertAlmostEqual(float(rate) * float(seconds), int(size), 3)
            self.assertLess(float(seconds), 30)
            found[what] = (*facts, int(size))
        for what in ("null", "incomplete", "cancelled"):
            self.assertEqual(found[what], ("0", "", "", "", "", 0))
        self.assertEqual((found["persistent"][0], found["persistent"][-1]), ("1", 1))
        return found["send"], found["receive"]

    def test_eager(self):
        self.assertEqual(self.answers(50, "mpi", "own", TERN_RINGS="0"),
                         (("1", "queue", "eager", GIVEN, "unknown", 50),
                          ("1", "queue", "eager", GIVEN, "system", 50)))

    def test_rendezvous(self):
        self.assertEqual(self.answers(MIB, "own", "mpi", **TCP),
                         (("1", "TCP", "rendezvous", "system", GIVEN, MIB),) * 2)

    @with_ofi
    def test_provider(self):
        self.assertRegex(self.answers(50, **OFI)[1][1], r"^libfabric \(tcp.*\)$")


if __name__ == "__main__":
    unittest.main()

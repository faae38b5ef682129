"""What mpiexec says about the jobs of stuck.cpp."""

import os
import re
import signal
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "pm"))
from launching import BUILD, MPIEXEC, LaunchCase, many_processes

CASES = str(BUILD / "test/mpi/tools/cases")
WORLD = "on MPI_COMM_WORLD"
SLOWNESS = 2 if os.environ.get("SANITIZE") else 1


class Stuck(LaunchCase):
    def setUp(self):
        super().setUp()
        self.env["TERN_REPORT_PATIENCE"] = f"{SLOWNESS}s"

    def ask(self, case, ranks, *flags, suite="stuck", ready=None):
        """Starts the job, and gives it with its report at SIGQUIT."""
        job = self.start(MPIEXEC, "-n", ranks, *flags, CASES, suite, case)
        self.read_until(job.stdout, "ready", ready or ranks)
        job.send_signal(signal.SIGQUIT)
        return job, self.read_until(job.stderr, "]\n")

    def report(self, *words, **options):
        """The whole report, with each entry on one line."""
        job, start = self.ask(*words, **options)
        self.assertIsNone(job.poll())
        job.terminate()
        return re.sub(r"\n {6}", " ", start + self.finish(job, 128 + signal.SIGTERM)[1])

    def says(self, report, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, report)


class Hangs(Stuck):
    def test_a_timeout_reports_first_and_names_a_cycle_across_hosts(self):
        job = self.start(MPIEXEC, "-timeout", 2 * SLOWNESS, "-host", "localhost,far",
                         CASES, "stuck", "ring")
        self.says(self.finish(job, 124)[1],
                  f"rank 0: blocked in MPI_Recv, for a receive from rank 1, tag 7, {WORLD}",
                  "called at cases+0x", " on far]", "a cycle of waits: rank 0 -> rank 1 -> rank 0",
                  "the job timed out after")

    def test_the_job_goes_on_and_a_computing_rank_does_not_hold_up_the_report(self):
        job, report = self.ask("absentee", 4)
        self.write("go", "")
        report += self.finish(job)[1]
        self.says(report, f"ranks 0-1,3: blocked in MPI_Allreduce {WORLD}",
                  "rank 2: computing outside MPI", f"rank 2 never reached the MPI_Allreduce {WORLD}")
        self.assertNotIn("cycle", report)

    def test_a_running_job_is_not_called_stuck(self):
        job, report = self.ask("busy", 2)
        self.write("go", "")
        report += self.finish(job)[1]
        self.says(report, "running, and last seen in MPI_")
        self.assertNotIn("cycle", report)

    def test_near_misses_and_names_stay_text(self):
        wants = f"wants a receive from rank 0, tag 7, {WORLD} holds an unexpected message of 0 bytes"
        self.says(self.report("near_misses", 3),
                  f"rank 1: 2 unexpected messages of 0 bytes in all from rank 0, tag 8, {WORLD}",
                  f"a near miss on the tag at rank 1: {wants} from rank 0, tag 8, {WORLD}",
                  f"a near miss on the communicator at rank 2: {wants} from rank 0, tag 7, "
                  r'on communicator "a b\n\x1b[2J%0a{}"')

    def test_a_rank_that_has_passed_a_collective_is_not_blamed(self):
        self.says(self.report("passed_and_absent", 4), "\n  rank 2 never reached the MPI_",
                  "a cycle of waits: rank 2 -> rank 3 -> rank 2")

    def test_different_collectives(self):
        self.env["TERN_DEADLOCK_PATIENCE"] = "never"
        self.says(self.report("different_collectives", 2),
                  f"have met {WORLD}: rank 0 is in MPI_Bcast rank 1 is in MPI_Scatter")

    def test_probes_tests_and_waits_for_several(self):
        receive = f"a receive from rank 6, tag 11, {WORLD}"
        send = f"a send of 1048576 bytes to rank 0, tag 12, {WORLD}"
        self.says(self.report("many_calls", 7),
                  "rank 0: blocked in MPI_Probe, for a receive from rank 1, tag 10",
                  f"rank 1: blocked in MPI_Waitall, for {receive} {send}",
                  f"rank 2: blocked in MPI_Waitany, for any of {receive} {send}",
                  f"rank 3: polling in MPI_Test, for {receive}", f"rank 3: {send}",
                  "rank 4: polling in MPI_Iprobe, for a receive from any rank, any tag",
                  f"rank 5: blocked in MPI_Wait, for a nonblocking collective {WORLD}",
                  "ranks 0-4", "never reached the nonblocking collective",
                  "a cycle of waits: rank 0 -> rank 1 -> rank 0")

    def test_one_sided_waits(self):
        self.env["TERN_VIRTUAL_NODES"] = "2"
        self.says(self.report("one_sided", 5),
                  'rank 1: blocked in MPI_Win_lock, for an exclusive lock on rank 0 on window "grid"',
                  "rank 2: blocked in MPI_Win_complete, for MPI_Win_post from rank 0",
                  "rank 3: blocked in MPI_Win_wait, for MPI_Win_complete from rank 0",
                  "rank 4: blocked in MPI_Win_unlock, for rank 0 to grant its lock")

    def test_spawned_jobs(self):
        self.says(self.report("parent_and_child", 1, ready=2),
                  "rank 0 of job 1: blocked in MPI_Recv, for a receive from rank 0 (rank 0 of job 0)",
                  "a cycle of waits: rank 0 -> rank 0 of job 1 -> rank 0")

    def test_finalize_with_an_unreceived_buffered_send(self):
        self.says(self.report("unreceived_bsend", 2, suite="bare_stuck"),
                  "rank 0: blocked in MPI_Finalize, for a send of 1048576 bytes to rank 1, tag 4",
                  "that rank is in MPI_Finalize, and never received it")

    def test_finalize_matches_no_collective_of_the_programs(self):
        self.says(self.report("skipped_barrier", 3, suite="bare_stuck"),
                  f"rank 0: blocked in MPI_Finalize {WORLD}",
                  f"rank 0 never reached the MPI_Barrier {WORLD}, in which ranks 1-2 wait")

    def test_a_fence_is_a_collective(self):
        self.says(self.report("fence", 4),
                  "rank 2 never reached the MPI_Win_fence on a window, in which ranks 0-1,3 wait")

    def test_sends_that_the_budget_holds_back(self):
        self.env.update(TERN_UNEXPECTED_LIMIT="64K", TERN_DEADLOCK_PATIENCE="never")
        self.says(self.report("beyond_the_budget", 2),
                  f"rank 0: blocked in MPI_Send, for a send of 1000 bytes to rank 1, tag 5, {WORLD} "
                  "(held back, since that rank is over TERN_UNEXPECTED_LIMIT)", "a cycle of waits")

    def test_every_communicator_is_searched(self):
        self.says(self.report("among_many_communicators", 1), "a near miss on the tag at rank 0")

    def test_ranks_that_never_call_mpi(self):
        job = self.start(MPIEXEC, "-timeout", SLOWNESS, "-n", 3, "sleep", 60)
        self.says(self.finish(job, 124)[1], "ranks 0-2: outside MPI, before MPI_Init")

    @many_processes
    def test_256_ranks_take_few_lines(self):
        report = self.report("ring", 256)
        self.says(report, "ranks 0-255: blocked in MPI_Recv, for a receive from own rank+1, tag 7",
                  "rank 2 -> ... -> rank 255 -> rank 0")
        self.assertLess(report.count("\n"), 8)

    @many_processes
    def test_ranks_that_all_differ_are_summed_up(self):
        self.says(self.report("distinct_tags", 40), "rank 1: blocked in MPI_Recv",
                  "ranks 9-39: blocked in MPI_Recv, for receives from rank 0, tags not shown")


class Threads(Stuck):
    def test_the_progress_thread_is_not_taken_for_the_program(self):
        self.env["TERN_PROGRESS_THREAD"] = "1"
        report = self.report("near_misses", 3)
        self.assertRegex(report, "rank 0: (computing )?outside MPI")
        self.says(report, "ranks 1-2: blocked in MPI_Recv", "a near miss on the tag")

    def test_each_thread_answers(self):
        self.says(self.report("three_receives", 2, suite="threads_stuck"),
                  *(f"rank 1: blocked in {call}, for a receive from rank 0, tag {tag}"
                    for call, tag in [("MPI_Recv", 1), ("MPI_Probe", 2), ("MPI_Recv", 3)]),
                  "a cycle of waits")


if __name__ == "__main__":
    unittest.main()

"""Which process becomes a rank, under wrappers, inside ranks, and with no launcher."""

import shlex
import unittest

from launching import ACTOR, MPIEXEC, PYTHON, LaunchCase, column, reports

REPORT = f"{ACTOR} report"
CLOSE_AND_RUN = "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:]).returncode)"


class Wrappers(LaunchCase):
    def test_wrappers_pass_the_rank_on(self):
        for wrapper in (["sh", "-c", '"$0" "$1"; true'], ["timeout", 20], [*PYTHON, CLOSE_AND_RUN],
                        ["bash", "-c", 'eval "exec $PMI_FD</dev/null"; exec "$0" "$1"']):
            with self.subTest(wrapper):
                output = self.mpiexec("-n", 3, *wrapper, ACTOR, "report")
                self.assertEqual(column(output, "rank"), "0 1 2")

    def test_script_runs_programs_in_turn(self):
        for env in ({}, {"TERN_NOLOCAL": "1"}):
            output = self.mpiexec("-n", 2, "sh", "-c", "; ".join([REPORT] * 3), env=env)
            self.assertEqual(column(output, "sum"), " ".join("1" * 6))

    def test_two_programs_at_once_are_refused(self):
        script = f"{ACTOR} system 'touch joined; sleep 20' & until [ -e joined ]; do sleep 0.02; done; {REPORT}"
        self.assertEqual(self.fails(None, "has already become rank 0", "sh", "-c", script), "")


class Descendants(LaunchCase):
    def test_child_of_a_rank_is_alone(self):
        for before in ([], ["finalize", "then"]):
            output = self.mpiexec("-n", 2, ACTOR, *before, "system", REPORT)
            self.assertEqual(column(output, "size"), "1 1")

    def test_child_with_the_environment_from_before_init(self):
        script = f'SAVED=$TERN_PMI_TICKET exec {ACTOR} system "TERN_PMI_TICKET=\\$SAVED {REPORT}"'
        self.assertEqual(column(self.mpiexec("-n", 2, "sh", "-c", script), "size"), "1 1")

    def test_nested_mpiexec(self):
        inner = [MPIEXEC, "-n", "3", ACTOR, "report"]
        for outer in (inner, [ACTOR, "system", shlex.join(inner)]):
            self.assertEqual(column(self.mpiexec("-n", 2, *outer), "rank"), "0 0 1 1 2 2")


class WithoutLauncher(LaunchCase):
    def test_no_helper_process(self):
        job = self.start("stdbuf", "-oL", ACTOR, "report", "then", "hang",
                         env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(column(self.read_until(job.stdout, "ready"), "size"), "1")
        self.assertEqual(list(self.processes()), [job.pid])
        job.kill()

    def test_abort(self):
        self.assertEqual(self.finish(self.start(ACTOR, "fail", "abort", 5), 5)[0], "last words")

    def test_never_copies_of_rank_0(self):
        for cause, env in (
                ("--mpi=pmi2", {"SLURM_STEP_NUM_TASKS": "4"}),
                ("OMPI_COMM_WORLD_SIZE=2", {"OMPI_COMM_WORLD_SIZE": "2"}),
                ("PMI_SIZE=2", {"PMI_SIZE": "2", "PMI_RANK": "1"}),
                ("PMI_FD=77", {"PMI_SIZE": "2", "PMI_RANK": "1", "PMI_FD": "77"}),
                ("cannot reach", {"TERN_PMI_TICKET": f"{self.mark},0,1,77,0"}),
                ("malformed", {"TERN_PMI_TICKET": "x"})):
            with self.subTest(env):
                output, errors = self.finish(self.start(ACTOR, "report", env=env), None)
                self.assertIn(cause, errors)
                self.assertEqual(output, "")

    def test_variables_that_promise_no_company(self):
        for env in ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, {"SLURM_STEP_NUM_TASKS": "1"}):
            self.assertEqual(len(reports(self.finish(self.start(ACTOR, "report", env=env))[0])), 1)


if __name__ == "__main__":
    unittest.main()

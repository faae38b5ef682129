"""A fatal error ends the job with its class as the status, and says why."""

import os
import subprocess
import unittest

BUILD = os.environ["BUILD"]
ERR_TAG, ERR_COMM, ERR_RANK, ERR_OTHER = 4, 5, 6, 15


class Fatal(unittest.TestCase):
    def check(self, case, status, *texts, launchers=([f"{BUILD}/bin/mpiexec", "-n", "2"],)):
        for launcher in launchers:
            command = [*launcher, f"{BUILD}/test/mpi/errors/cases", "bare_fatal", case]
            result = subprocess.run(command, capture_output=True, text=True, timeout=30)
            self.assertEqual(result.returncode, status, result.stderr)
            for text in texts:
                self.assertIn(text, result.stderr)

    def check_alone_too(self, *expectation):
        self.check(*expectation, launchers=([], [f"{BUILD}/bin/mpiexec", "-n", "1"]))

    def test_the_default_handler(self):
        self.check("by_default", ERR_RANK, "rank 1", "MPI_Send: dest is 7", "(MPI_ERR_RANK)")

    def test_errors_abort(self):
        self.check("errors_abort", ERR_TAG, "rank 1", "MPI_Send: tag is -9")

    def test_the_programs_own_code(self):
        self.check("own_code", 1, "MPI_Comm_call_errhandler: the mesh is tangled")

    def test_an_abort_flushes_streams_but_does_not_wait_for_a_reader(self):
        self.check("while_a_thread_reads", 9, "last words", "error code 9")

    def test_calls_outside_init_and_finalize(self):
        for case in ("before_init", "after_finalize"):
            self.check_alone_too(case, ERR_OTHER, "MPI_Barrier: MPI is not running")

    def test_the_world_does_not_exist_in_a_session(self):
        self.check_alone_too("world_in_a_session", ERR_COMM, "only between MPI_Init and")


if __name__ == "__main__":
    unittest.main()

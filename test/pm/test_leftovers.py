"""Nothing is cut off: what ranks leave running, and what they have printed when the job fails."""

import os
import shutil
import signal
import subprocess
import unittest

from launching import ACTOR, MPIEXEC, PYTHON, LaunchCase

WRITER = "while :; do echo more >> log; sleep 0.05; done"


class Leftovers(LaunchCase):
    def leave(self, script, *flags, **options):
        return self.start(MPIEXEC, *flags, "bash", "-c", script, **options)

    def test_work_is_waited_for_and_idlers_are_not(self):
        """The jobs run together, since each takes seconds."""
        away = "</dev/null >/dev/null 2>&1 &"
        slow_filter = self.leave("exec > >(while read n; do sleep 0.5; echo $n; done); seq 6", "-H", "far")
        workers = {
            "slept": self.leave(f"(sleep 3; touch slept) {away}"),
            "wrote": self.leave(f"setsid sh -c 'for n in $(seq 30); do echo >> w; sleep 0.1; done; touch wrote' {away}"),
            "computed": self.leave(f"(while ((SECONDS < 4)); do :; done; touch computed) {away}")}
        idlers = [self.leave(f"setsid sleep 60 {away}"),
                  self.leave("while :; do sleep 0.5; done &"),
                  self.leave("exec 3<&0; sleep 600 <&3 &", stdin=subprocess.PIPE)]
        watchdog = self.leave(f"(sleep 600; touch barked) {away}")
        idlers[-1].stdin.write(b"the job's input, which nobody reads")
        endless = self.leave(f"({WRITER}) {away}", env={"TERN_LINGER_TIMEOUT": "1500ms"})

        output, errors = self.finish(slow_filter)
        self.assertEqual(output.split(), list("123456"))
        self.assertRegex(errors, r"on far: waiting up to 300 s for what the ranks left running: .*bash")
        for name, job in workers.items():
            self.assertIn("waiting", self.finish(job)[1])
            self.assertTrue((self.folder / name).exists(), name)
        for job in idlers:
            self.finish(job)
        self.assertRegex(self.finish(watchdog)[1], r"slept past the limit: .*sleep \(process")
        self.assertRegex(self.finish(endless, 1)[1],
                         r"killed .* unfinished: .*bash \(process \d+\).*TERN_LINGER_TIMEOUT")

    def test_a_long_sleep_is_waited_out(self):
        job = self.leave("(sleep 200; touch worked) </dev/null >/dev/null 2>&1 &")
        self.assertRegex(self.read_until(job.stderr, "sleep (process"), "waiting up to 300 s")
        os.kill(self.named("sleep")[0], signal.SIGTERM)  # as if the time had passed
        self.finish(job)
        self.assertTrue((self.folder / "worked").exists())

    def test_signals_and_the_timeout_end_the_wait(self):
        timed = self.leave(f"({WRITER}) &", "-timeout", 1)
        job = self.leave(f"({WRITER}) &", env={"TERN_LINGER_TIMEOUT": "never"})
        self.read_until(job.stderr, "waiting for")
        job.terminate()
        self.assertIn("unfinished", self.finish(job, 143)[1])
        self.assertIn("unfinished", self.finish(timed, 124)[1])


class FailedJobs(LaunchCase):
    def text(self, name):
        return (self.folder / name).read_text()

    def test_python_keeps_its_lines(self):
        script = "import time; print('so far'); open('go', 'w'); time.sleep(60)"
        output = self.fails(5, "status 5", *PYTHON, script, ":",
                            "sh", "-c", "until [ -e go ]; do sleep 0.02; done; exit 5")
        self.assertEqual(output, "so far\n")

    def test_a_filter_outlives_the_ranks_but_their_wrappers_do_not(self):
        wrapper = f"true | ({ACTOR} fail abort 6; touch went_on) | (sleep 0.5; cat > log); touch went_on"
        self.fails(6, "aborted", "sh", "-c", wrapper)
        self.assertEqual(self.text("log"), "last words")
        self.assertFalse((self.folder / "went_on").exists())

    def test_an_abort_flushes_every_kind_of_stream(self):
        for launcher in ([], [MPIEXEC]):
            output, errors = self.finish(self.start(*launcher, ACTOR, "streams"), 4)
            self.assertEqual((output, errors.count("kept\n")), ("kept\n", 1))
            for kind in ("c", "static", "local", "heap", "closed"):
                self.assertEqual(self.text(f"{kind}0"), "kept\n", kind)

    def test_a_rank_that_waits_in_mpi_flushes_too(self):
        # It has a moment to do so, which a loaded host may not give it every time.
        def flushes():
            self.fails(4, "aborted", "-n", 2, ACTOR, "streams")
            return all(self.text(f"{kind}0") == "kept\n" for kind in ("c", "local", "heap"))
        self.assertTrue(any(flushes() for _ in range(5)))

    @unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
    def test_an_abort_flushes_fortran_units_even_in_a_plugin(self):
        self.write("unit.f90", "subroutine run() bind(C)\nopen(21, file='unit')\n"
                               "write(21, '(a)') 'diverged'\nend\n")
        self.finish(self.start("gfortran", "-shared", "-fPIC", "unit.f90", "-o", "unit.so"))
        self.fails(2, "aborted", ACTOR, "plugin", "./unit.so", "then", "fail", "abort", 2)
        self.assertEqual(self.text("unit"), "diverged\n")


if __name__ == "__main__":
    unittest.main()

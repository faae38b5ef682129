"""Exit statuses, failures, signals and timeouts. No test may leave a process."""

import os
import signal
import time
import unittest
from pathlib import Path

from launching import ACTOR, MPIEXEC, LaunchCase, column, eventually, many_processes

# Has a child in a session of its own, which a signal to the process group would miss.
PROLIFIC = ["sh", "-c", "setsid sleep 60 & echo ready; sleep 60; true"]


class Statuses(LaunchCase):
    def test_failing_rank_is_named(self):
        for hosts, env in (("localhost:3", {}), ("localhost:3", {"TERN_NOLOCAL": "1"}), ("a,b,c", {})):
            for status, cause, *manner in (
                    (7, "aborted.* 7", "abort", 7), (1, "aborted.* 256", "abort", 256),
                    (0, "aborted", "abort", 0), (139, "Segmentation fault", "signal", 11),
                    (137, "signal 9", "signal", 9), (5, "exited with status 5", "exit", 5),
                    (1, "without calling MPI_Finalize", "exit", 0)):
                with self.subTest(hosts=hosts, env=env, manner=manner):
                    output = self.fails(status, f"mpiexec: rank 2 on .*{cause}", "-host", hosts,
                                        ACTOR, "fail", *manner, env=env)
                    self.assertIn("last words", output)

    def test_first_failure_wins_and_ends_the_job(self):
        began = time.monotonic()
        self.fails(3, "rank 1 ", *PROLIFIC, ":", "sh", "-c", "exit 3", ":", "sh", "-c", "sleep 9; exit 4")
        self.assertLess(time.monotonic() - began, 8)
        self.assertEqual(self.processes(), {})

    def test_rank_that_lost_its_peer_is_not_blamed(self):
        # The wrapper holds back the news of the crash, so the other rank's abort comes first.
        self.fails(1, "mpiexec: rank 1 on b: its MPI program ended", "-host", "a,b",
                   "sh", "-c", f"{ACTOR} fail signal 9; sleep 60")

    def test_failure_after_finalize_lets_the_others_finish(self):
        output = self.fails(9, "rank 0 .*status 9", ACTOR, "finalize", "then", "system", "false", ":",
                            ACTOR, "finalize", "then", "system", "sleep 0.3; echo saved")
        self.assertEqual(output, "saved\n")

    def test_rank_that_never_joins(self):
        self.fails(1, "rank 1 .*without calling MPI_Init or MPI_Session_init", ACTOR, "report", ":", "true")

    def test_crash_inside_a_wrapper_that_lingers(self):
        self.fails(1, "rank 0 .*MPI_Finalize", "sh", "-c", f"{ACTOR} fail signal 9; sleep 60")

    def test_programs_that_cannot_run(self):
        self.fails(127, "cannot find the program 'absent'", "-n", 2, *PROLIFIC, ":", "absent")
        self.fails(127, "on far: .*'./absent'", "-host", "far", "./absent")
        self.fails(127, "interpreter", "-n", 2, self.write("dos", "#!/bin/sh\r\n"))
        self.write("data", "").chmod(0o644)
        self.fails(126, "not an executable", "./data")
        self.fails(126, "cannot run .*alien.*Exec format", self.write("alien", b"\x7fELF\0\0("))
        self.assertEqual(self.mpiexec(self.write("plain", "echo no interpreter")), "no interpreter\n")

    def test_cause_survives_pmi_fd_taking_any_number(self):
        # PMI_FD is the last below the limit, and one of these is the pipe that reports the cause.
        self.write("dos", "#!/bin/sh\r\n")
        for limit in range(9, 14):
            job = self.start("sh", "-c", f"ulimit -Sn {limit}; exec {MPIEXEC} ./dos")
            self.assertIn("interpreter", self.finish(job, 127)[1])

    def test_nonsense_on_the_pmi_socket(self):
        for line in ("hello", "cmd=dance", "cmd=tern_get owner=x", "cmd=abort"):
            self.fails(1, "rank 0 .*not PMI-1", "bash", "-c", f"echo {line} >&$PMI_FD; sleep 60")

    @many_processes
    def test_256_ranks(self):
        job = self.start("sh", "-c", f"ulimit -n 1024; {MPIEXEC} -n 256 {ACTOR} report")
        self.assertEqual(set(column(self.finish(job)[0], "sum").split()), {"32640"})


class Signals(LaunchCase):
    def ready_job(self, *command, **options):
        job = self.start(MPIEXEC, "-host", "localhost,far", *command, **options)
        self.read_until(job.stdout, "ready", 2)
        return job

    def test_signals_are_passed_on_with_time_to_act(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            job = self.ready_job("sh", "-c", f"trap 'sleep 0.2; echo saved; exit' {int(number)}; "
                                 "echo ready; while :; do sleep 0.05; done",
                                 env={"TERN_GRACE_PERIOD": "20s"},
                                 preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
            job.send_signal(number)
            self.assertEqual(self.finish(job, 128 + number)[0], "saved\nsaved\n")

    def test_losing_a_peer_to_the_signal_changes_neither_status_nor_grace(self):
        survivor = f"trap '' TERM; {ACTOR} hang & until [ -e go ]; do sleep 0.05; done; echo saved"
        job = self.ready_job(ACTOR, "hang", ":", "sh", "-c", survivor, env={"TERN_GRACE_PERIOD": "20s"})
        job.terminate()
        time.sleep(0.5)
        self.write("go", "")
        self.assertEqual(self.finish(job, 143)[0], "saved\n")

    def test_user_signal_does_not_end_the_job(self):
        job = self.ready_job("sh", "-c", "trap 'exit 0' USR1; echo ready; while :; do sleep 0.05; done")
        job.send_signal(signal.SIGUSR1)
        self.finish(job)

    def test_deaf_ranks_are_killed(self):
        deaf = ["sh", "-c", "trap '' TERM; echo ready; sleep 60"]
        job = self.ready_job(*deaf, env={"TERN_GRACE_PERIOD": "200ms"})
        job.terminate()
        self.finish(job, 143)
        job = self.ready_job(*deaf, env={"TERN_GRACE_PERIOD": "never"})
        self.assertTrue(eventually(lambda: job.terminate() or job.poll() == 143))

    def test_suspending(self):
        def stopped():
            return [") T " in Path(f"/proc/{pid}/stat").read_text()
                    for pid in [job.pid, *self.named("actor")]]
        job = self.ready_job(ACTOR, "hang")
        job.send_signal(signal.SIGTSTP)
        self.assertTrue(eventually(lambda: stopped() == [True] * 3))
        job.send_signal(signal.SIGCONT)
        self.assertTrue(eventually(lambda: stopped() == [False] * 3))
        job.terminate()
        self.finish(job, 143)

    def test_timeout(self):
        self.fails(124, "timed out after 0.2 s", "-timeout", "0.2", *PROLIFIC)
        self.fails(124, "timed out", *PROLIFIC, env={"MPIEXEC_TIMEOUT": "200ms"})

    def test_killing_mpiexec_leaves_nothing(self):
        job = self.ready_job(*PROLIFIC, start_new_session=True)
        os.killpg(job.pid, signal.SIGKILL)
        self.assertTrue(eventually(lambda: not self.processes()))

    def test_dead_local_proxy(self):
        job = self.start(MPIEXEC, *PROLIFIC)
        self.read_until(job.stdout, "ready")
        os.kill(*self.named("tern-proxy"), signal.SIGKILL)
        self.assertIn(f"lost the proxy on host {os.uname().nodename}", self.finish(job, 1)[1])

    def test_dead_remote_proxy(self):
        job = self.ready_job(ACTOR, "hang")
        remote, = (pid for pid in self.named("tern-proxy")
                   if b"WHERE=far" in Path(f"/proc/{pid}/environ").read_bytes())
        os.kill(remote, signal.SIGKILL)
        self.assertRegex(self.finish(job, 1)[1], "lost the proxy on host far: ssh .*(9|137)")

    def test_unreachable_hosts(self):
        for host, cause in (("down", "ssh exited with status 255"), ("silent", "no answer for 1 s"),
                            ("bare", ".*same path")):
            env = {"TERN_HOST_TIMEOUT": "1s"} if host == "silent" else {}
            self.fails(1, f"cannot start a proxy on host {host}: {cause}", "-host",
                       f"localhost,{host}", ACTOR, "hang", env=env)
        self.fails(1, "on down: ssh: no route to host", "-host", "down", "true")
        self.fails(1, "cannot run 'absent' to reach host a", "-launcher-exec", "absent", "-H", "a", "true")


if __name__ == "__main__":
    unittest.main()

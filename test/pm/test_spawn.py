"""The launcher's side of spawn."""

import os
import resource
import signal
import subprocess
import unittest
from pathlib import Path

from launching import ACTOR, MPIEXEC, LaunchCase, column, eventually, many_processes

HERE = os.uname().nodename
MET = f"parent on {HERE} met {HERE}\n"
AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"
STARTERS = ([MPIEXEC], [])  # with and without a launcher


class Spawn(LaunchCase):
    def test_children_are_a_world_of_their_own(self):
        for starter in STARTERS:
            output, _ = self.finish(self.start(*starter, ACTOR, "spawn", 3, ACTOR, "report"))
            self.assertIn(MET, output)
            self.assertEqual(column(output, "size"), "3 3 3")

    def test_mpiexec_waits_for_children(self):
        job = self.start(MPIEXEC, ACTOR, "spawn", 1, ACTOR, "system", "sleep 0.3; touch done")
        self.assertEqual(job.wait(30), 0)
        self.assertTrue((self.folder / "done").exists())

    def test_info_keys(self):
        self.write("sub/child", f'#!/bin/sh\necho "child $WHERE $PWD"\nexec {ACTOR}\n')
        self.write("hosts", "a:1\r\nb\r\n")
        for expected, *info in ((["child  /", "child  /"], "path=sub", "wdir=/"),
                                ([f"child a {self.folder}/sub"] * 2, "wdir=sub", "host=a"),
                                (["child a /", "child b /"], "path=sub", "wdir=/", "hostfile=hosts")):
            output = self.mpiexec(ACTOR, "spawn", 2, *info, "child")
            self.assertEqual(sorted(output.replace(MET, "").splitlines()), expected)

    def test_children_take_the_free_slots(self):
        output = self.mpiexec("-host", "a,b", "-n", 1, ACTOR, "spawn", 1, ACTOR, "system", "pwd")
        self.assertIn(str(self.folder), output)
        self.assertIn(" b ", (self.folder / "ssh.log").read_text())

    def test_parent_survives_a_failed_spawn(self):
        half = ["sh", "-c", f"[ $PMI_RANK -eq 0 ] && exec {ACTOR}; exit 4"]
        for starter in STARTERS:
            for cause, *request in (
                    ("cannot find the program 'absent'", "absent"), ("MPI_Init", "true"),
                    ("status 4", *half), ("nonesuch", "env", "TERN_NETMOD=nonesuch", ACTOR),
                    ("cannot enter", "wdir=nowhere", ACTOR),
                    ("host down", "host=down", ACTOR), ("cannot open", "hostfile=absent", ACTOR)):
                with self.subTest(starter=starter, request=request):
                    output, _ = self.finish(self.start(*starter, ACTOR, "spawn", 2, *request,
                                                       "then", "spawn", 1, ACTOR))
                    self.assertRegex(output, f"not spawned: .*{cause}.*\n{MET}")

    def test_a_disconnected_childs_failure_spares_its_parent(self):
        for starter, manner, status in (([MPIEXEC], ("signal", 9), 137), ([], ("exit", 3), 0),
                                        ([MPIEXEC, "-n", 2], ("abort", 6), 6)):
            with self.subTest(starter=starter, manner=manner):
                job = self.start(*starter, ACTOR, "spawn", 2, ACTOR, "fail", *manner,
                                 "then", "system", AWAIT_GO, "then", "report")
                self.read_until(job.stderr, "rank 1 of spawned job 1")
                (self.folder / "go").touch()
                self.assertIn("rank=0", self.finish(job, status)[0])
                (self.folder / "go").unlink()

    def test_a_failure_ends_the_connected_jobs_and_no_more(self):
        for starter, status in (([MPIEXEC, "-n", 2], 6), ([], -signal.SIGKILL)):
            with self.subTest(starter=starter):
                job = self.start(*starter, ACTOR, "spawn", 1, ACTOR, "system", AWAIT_GO, "and",
                                 "report", "then", "stay", "then", "spawn", 1, ACTOR, "fail",
                                 "abort", 6, "then", "hang")
                self.read_until(job.stderr, "rank 0 of spawned job 2")
                self.assertTrue(eventually(lambda: len(self.named("actor")) == 1))
                (self.folder / "go").touch()
                self.assertIn("rank=0 size=1", self.finish(job, status)[0])
                (self.folder / "go").unlink()

    def test_failing_child_ends_its_parent(self):
        words = [ACTOR, "stay", "then", "spawn", 1, ACTOR, "fail", "abort", 6, "then", "hang"]
        self.fails(6, r"rank 0 of spawned job 1 \(.*actor\)", *words)
        self.assertIn("spawned job 1", self.finish(self.start(*words), None)[1])

    def test_children_end_with_a_killed_parent(self):
        parent = self.start(ACTOR, "stay", "then", "spawn", 2, ACTOR, "hang", "then", "hang")
        self.read_until(parent.stdout, "ready", 2)
        parent.kill()
        self.assertTrue(eventually(lambda: not self.processes()))

    @many_processes
    def test_rounds_leave_nothing_in_the_launcher(self):
        def usage():
            self.read_until(job.stdout, "pause", seconds=150)
            self.assertTrue(eventually(lambda: len(self.named("actor")) == 1))
            helpers = [Path(f"/proc/{pid}") for pid in (job.pid, *self.named("tern-proxy"))]
            found = (sum(len(list(helper.glob("fd/*"))) for helper in helpers),
                     sum(int((helper / "statm").read_text().split()[5]) for helper in helpers))
            job.stdin.write(b"\n")
            return found

        pause = ["then", "system", "echo pause; read line"]
        job = self.start(MPIEXEC, ACTOR, "rounds", 20, 1, ACTOR, *pause,
                         "then", "rounds", 300, 1, ACTOR, *pause, stdin=subprocess.PIPE,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
        (descriptors, pages), (later_descriptors, later_pages) = usage(), usage()
        self.assertEqual(self.finish(job), ("", ""))
        self.assertLessEqual(later_descriptors, descriptors + 4)
        self.assertLessEqual(later_pages, pages + 100)


if __name__ == "__main__":
    unittest.main()

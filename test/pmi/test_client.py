"""Which process becomes a rank, under wrappers, inside ranks, and with no launcher."""

import os
import shlex
import subprocess
import unittest

from launching import ACTOR, MPIEXEC, PYTHON, LaunchCase, column, many_processes, reports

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

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_another_user_cannot_join_by_name(self):
        script = """if 1:
            import os, socket
            name = "\\0" + os.environ["TERN_PMI_TICKET"].split(",")[0]
            os.seteuid(65534)
            with socket.socket(socket.AF_UNIX) as proxy:
                proxy.connect(name)
                try:
                    proxy.sendall(b"cmd=tern_join job=0 rank=0\\n")
                    print(proxy.recv(999))
                except ConnectionError:
                    print(b"")"""
        self.assertEqual(self.mpiexec(*PYTHON, script), "b''\n")

    def test_wrapper_with_a_network_of_its_own(self):
        if subprocess.run("unshare --net true", shell=True, capture_output=True).returncode:
            self.skipTest("cannot make a network namespace")
        output = self.mpiexec("-n", 2, "unshare", "--net", ACTOR, "report", env={"TERN_INTERFACES": ""})
        self.assertEqual(column(output, "sum"), "1 1")


class StandardCommands(LaunchCase):
    def test_store_names_and_spawn(self):
        speaker = self.write("speaker", r"""#!/bin/bash
            ask() { printf '%s\n' "$@" >&$PMI_FD; read -r reply <&$PMI_FD; }
            ask "cmd=init pmi_version=1 pmi_subversion=1"
            if [ "$PMI_SPAWNED" ]; then
                ask "cmd=get kvsname=x key=gift"; echo "child $1 ${reply##* }"
                ask "cmd=lookup_name service=s"; echo "child ${reply##* }"
            else
                ask "cmd=put kvsname=x key=k$PMI_RANK value=%$PMI_RANK"
                ask cmd=barrier_in
                ask "cmd=get kvsname=x key=k$((1 - PMI_RANK))"; echo "$PMI_RANK ${reply##* }"
            fi
            if [ -z "$PMI_SPAWNED" -a $PMI_RANK = 0 ]; then
                ask "cmd=get kvsname=x key=absent"; echo "$reply"
                ask "cmd=get kvsname=x key=PMI_process_mapping"; echo "${reply##* }"
                ask "cmd=publish_name service=s port=p"
                ask mcmd=spawn nprocs=1 "execname=$0" totspawns=1 spawnssofar=1 argcnt=1 "arg1=a b" \
                    preput_num=1 preput_key_0=gift preput_val_0=g info_num=0 endcmd; echo "$reply"
            fi
            ask cmd=finalize""")
        self.assertEqual(sorted(self.mpiexec("-host", "a,b", speaker).splitlines()), [
            "0 value=%1", "1 value=%0", "child a b value=g", "child port=p",
            "cmd=get_result rc=-1 msg=failed value=unknown", "cmd=spawn_result rc=0 msg=success",
            "value=(vector,(0,2,1))"])


class Surveys(LaunchCase):
    @many_processes
    def test_more_ranks_than_one_level_of_the_tree_holds(self):
        # Without its ticket a rank speaks plain PMI-1, and finds its host's other ranks by itself.
        env = {"TERN_VIRTUAL_NODES": "socket", "HWLOC_SYNTHETIC": "package:2 core:1 pu:1",
               "HWLOC_PLUGINS_PATH": ""}
        if not {0, 1} <= os.sched_getaffinity(0):
            self.skipTest("needs CPUs 0 and 1")
        for wrapper in ([], ["env", "-u", "TERN_PMI_TICKET"]):
            output = self.mpiexec("-n", 66, "-bind-to", "user:0,1,1", *wrapper, ACTOR, "report", env=env)
            self.assertEqual(column(output, "shared"), " ".join(["22 44 44"] * 22))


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

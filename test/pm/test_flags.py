"""The command line, hostfiles, environment, placement and binding."""

import json
import os
import re
import unittest

from launching import ACTOR, BUILD, MPIEXEC, PYTHON, LaunchCase, column

EIGHT_CORES = {"HWLOC_SYNTHETIC": "package:2 numa:1 l3:1 core:4 pu:2"}


class CommandLine(LaunchCase):
    def test_help_and_version(self):
        text = self.mpiexec("--help")
        self.assertLess(len(text.splitlines()), 50)
        self.assertIn("mpiexec -n 4", text)
        self.assertIn("Tern", self.finish(self.start(BUILD / "bin/mpirun", "--version"))[0])

    def test_counts(self):
        self.assertEqual(self.each("$PMI_SIZE"), "1")
        for flags in (["-n", 3], ["-np", 3], ["--np", 3], ["--np=3"], ["-c", 3], ["-ppn", 3]):
            self.assertEqual(self.each("$PMI_SIZE", *flags), "3 3 3")

    def test_open_mpi_script(self):
        flags = "--allow-run-as-root --oversubscribe --mca btl self,vader --bind-to none -np 2 -x A=1"
        self.assertEqual(self.each("$A:$OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE",
                                   *flags.split()), "1:0/2 1:1/2")

    def test_bad_flags_are_named(self):
        for pattern, *words in (
                ("unknown flag '--bind-too'.*-bind-to", "--bind-too", "core", "true"),
                ("-n must be a whole number.*'two'", "-n", "two", "true"),
                ("-n must be", "-n", "0", "true"), ("-n must be", "-n", "9" * 30, "true"),
                ("-np needs a value", "-np"), ("no program",), ("no program", "true", ":"),
                ("-bind-to takes", "-bind-to", "cpu", "true"),
                ("-map-by takes", "-map-by", "rack", "true"),
                ("-timeout takes", "-timeout", "soon", "true"),
                ("-stdin names rank 4", "-stdin", "4", "true"),
                ("not a host name", "-host", "-oProxyCommand=x", "true"),
                ("cannot open 'absent'", "-f", "absent", "true"),
                ("larger than", "-f", "/dev/zero", "true")):
            with self.subTest(words):
                self.fails(2, pattern, *words)

    def test_bad_setting_is_reported_once(self):
        self.fails(2, r"\A.*TERN_GRACE_PERIOD.*\n\Z", "-n", 4, ACTOR, env={"TERN_GRACE_PERIOD": "x"})

    def test_several_programs(self):
        output = self.mpiexec("-usize", 9, "-n", 1, ACTOR, "report", ":", "-n", 2, ACTOR, "report")
        self.assertEqual(column(output, "app"), "0 1 1")
        self.assertEqual(column(output, "sum"), "3 3 3")
        self.assertEqual(column(output, "universe"), "9 9 9")

    def test_flags_after_the_program_are_its_own(self):
        self.assertEqual(self.mpiexec("printf", "%s,", "-n", "--help", ""), "-n,--help,,")

    def test_configfile(self):
        self.write("job", b"\xef\xbb\xbf# two\r\n-n 2 echo 'a  b' # first\r\n\r\n-n\t1 echo \"c#\"\r\n")
        self.assertEqual(sorted(self.mpiexec("-l", "-configfile", "job").splitlines()),
                         ["[0] a  b", "[1] a  b", "[2] c#"])

    def test_environment(self):
        env = {"A": "outer", "B": "outer"}
        for expected, *flags in (
                ("outer,outer",), ("g,outer", "-genv", "A", "g"), ("g=h,outer", "-genv", "A=g=h"),
                ("e,outer", "-env", "A", "e", "-genv", "A", "g"), (",", "-genvnone"),
                (",outer", "-genvlist", "B,C"), ("outer,", "-genvnone", "-x", "A"),
                ("outer,", "-genvnone", "-envlist", "A"), (",x", "-envnone", "-x", "B=x")):
            with self.subTest(flags):
                self.assertEqual(self.each("$A,$B", "-n", 1, *flags, env=env), expected)
        self.assertEqual(self.each("$MPI_LOCAL_DIR", env={"MPI_LOCAL_DIR": "kept"}), "kept")
        show = ["sh", "-c", "echo $PMI_RANK$A"]
        output = self.mpiexec("-env", "A", "x", *show, ":", *show, env=env)
        self.assertEqual(sorted(output.split()), ["0x", "1outer"])

    def test_finding_the_program(self):
        self.write("sub/tool", "#!/bin/sh\npwd -P\n")
        sub = f"{self.folder.resolve()}/sub\n"
        self.assertEqual(self.mpiexec("-wdir", "sub", "./tool"), sub)
        self.assertEqual(self.mpiexec("-wdir", "sub", "sub/tool"), sub)
        self.assertEqual(self.mpiexec("tool", cwd=self.folder / "sub"), sub)
        self.assertEqual(self.mpiexec("-path", "sub", "-wdir", "/", "tool"), "/\n")
        self.fails(1, "cannot enter '.*nowhere'", "-wdir", "nowhere", "true")

    def test_ranks_inherit_descriptors_and_limits(self):
        script = f"ulimit -Sn 90; {MPIEXEC} -n 40 sh -c 'ulimit -n >&5' 5>&1"
        self.assertEqual(self.finish(self.start("sh", "-c", script))[0], "90\n" * 40)

    def test_too_many_ranks_are_refused(self):
        job = self.start("sh", "-c", f"ulimit -n 64; {MPIEXEC} -n 1000 touch started")
        self.assertIn("ulimit", self.finish(job, 1)[1])
        self.assertFalse((self.folder / "started").exists())


class Hosts(LaunchCase):
    def where(self, *flags, env=None):
        return self.each("${WHERE:-here}", *flags, env={**EIGHT_CORES, **(env or {})})

    def test_placement(self):
        for expected, flags in (
                ("a a b", "-host a:2,b"), ("a b a b a", "-hosts a,b -n 5"),
                ("a a b b", "-hosts a,b -ppn 2"), ("a a b b a", "-H a,b -N 2 -n 5"),
                ("a b a b b", "--host a:2,b:3 --map-by node"), ("a a b", "--host a,a,b"),
                ("a a b b", "-host a,b --map-by ppr:1:socket"), ("a b", "-host a -host b"),
                ("me@a here here", f"-host me@a,localhost,{os.uname().nodename}")):
            with self.subTest(flags):
                self.assertEqual(self.where(*flags.split()), expected)

    def test_one_proxy_a_host(self):
        self.where("-host", "a:2,b,A,a")
        self.assertEqual(len((self.folder / "ssh.log").read_text().splitlines()), 2)

    def test_hostfiles(self):
        for expected, text, flags in (
                ("a a b", b"\xef\xbb\xbf# mine\r\n\r\n\ta:2\t# big\r\nb", "-f"),
                ("a b a", "a\nb\na\n", "-machinefile"),
                ("a a b", "a\nb\na\nb slots=0\n", "-hostfile"),
                ("a " * 8 + "b", "a\nb slots=1\n", "-f"),
                ("a " * 8 + "b", "a\nb\n", "--oversubscribe -n 9 -f"),
                ("a a b b", "a\nb\n", "--map-by slot:PE=4 --bind-to none --hostfile"),
                ("a b b b", "a slots=1 max_slots=1\nb slots=1\n", "-n 4 -f")):
            with self.subTest(text):
                self.assertEqual(self.where(*flags.split(), self.write("hosts", text)), expected)
        self.fails(2, "hosts, line 3: .*'x'", "-f", self.write("hosts", "a\n\nb:x\n"), "true")
        self.fails(2, "allow only 2", "-n", 3, "-f", self.write("hosts", "a max_slots=2"), "true")
        self.fails(2, "the 1 slots", "--nooversubscribe", "-n", 2, "-H", "a", "true")

    def test_programs_continue_along_the_hosts(self):
        show = ["sh", "-c", "echo $PMI_RANK$WHERE"]
        output = self.mpiexec("-host", "a,b", "-n", 1, *show, ":", *show, ":", "-host", "c", *show)
        self.assertEqual(sorted(output.split()), ["0a", "1b", "2c"])

    def test_slurm_allocation_is_the_default(self):
        env = {"SLURM_JOB_NODELIST": "n[08-09],x", "SLURM_TASKS_PER_NODE": "2(x2),1"}
        self.assertEqual(self.where("-launcher", "ssh", env=env), "n08 n08 n09 n09 x")

    def test_text_arrives_exactly(self):
        awkward = ["a b", "", "'\"", "$HOME `touch hit` $(touch hit)", "x\ny\r\t", "é漢", "%41=;\\*"]
        folder = self.folder / "".join(awkward)
        folder.mkdir()
        show = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['V'], os.getcwd()]))"
        output = self.mpiexec("-host", "noisy", "-wdir", folder, *PYTHON, show, *awkward, b"\xff",
                              env={"V": "".join(awkward)})
        self.assertEqual(json.loads(output),
                         [awkward + ["\udcff"], "".join(awkward), str(folder.resolve())])
        self.assertRegex((self.folder / "ssh.log").read_text(),
                         r"\A-T -x -o BatchMode=yes noisy '[^']*/mpiexec' --tern-proxy\n\Z")

    def test_mpi_job_on_three_hosts(self):
        output = self.mpiexec("-host", "a,localhost,b,a", "-n", 5, ACTOR, "report")
        self.assertEqual(column(output, "sum"), "10 10 10 10 10")
        self.assertEqual(column(output, "shared"), "3 1 1 3 3")

    def test_fork_launcher(self):
        output = self.mpiexec("-launcher", "fork", "-host", "a:2,b", ACTOR, "report")
        self.assertEqual(column(output, "shared"), "2 2 1")
        self.assertFalse((self.folder / "ssh.log").exists())


class Binding(LaunchCase):
    MASK = "$(sed -n 's/Cpus_allowed_list:.//p' /proc/self/status)"

    def test_layouts(self):
        for expected, flags in (
                ("0-1 2-3 4-5", "-n 3 -bind-to core"), ("0 1 2", "-n 3 -bind-to hwthread"),
                ("0-7 8-15 0-7", "-n 3 -bind-to socket"), ("0-7 8-15", "-n 2 -map-by numa"),
                ("0-1 8-9 2-3", "-n 3 -map-by socket -bind-to core"),
                ("0-7 0-7", "-n 2 -map-by core -bind-to package"),
                ("0 2", "-n 2 -map-by core -bind-to hwthread"), ("0-3 4-7", "-n 2 -bind-to core:2"),
                ("0-3 4-7 8-11 12-15", "--map-by ppr:2:socket:PE=2"),
                ("0-5 6-11", "-n 2 --map-by slot:pe=3 --bind-to core"),
                ("0-1 2-3", "-n 2 --use-hwthread-cpus --map-by node:PE=2")):
            with self.subTest(flags):
                job = self.start(MPIEXEC, "-report-bindings", *flags.split(), "true", env=EIGHT_CORES)
                found = re.findall(r"rank \d+ is bound to CPUs (\S+)", self.finish(job)[1])
                self.assertEqual(" ".join(found), expected)

    def test_ranks_are_free_by_default(self):
        own = self.finish(self.start("sh", "-c", f"echo {self.MASK}"))[0].strip()
        self.assertEqual(self.each(self.MASK, "-n", 2), f"{own} {own}")
        self.assertEqual(self.each(self.MASK, "-n", 2, "-map-by", "core"), f"{own} {own}")

    def test_binding_stays_within_the_allowed_cpus(self):
        cpus = sorted(os.sched_getaffinity(0))
        bound = self.each(self.MASK, "-n", len(cpus), "-bind-to", "hwthread")
        self.assertEqual(sorted(map(int, bound.split())), cpus)
        last = cpus[-1]
        confined = {"preexec_fn": lambda: os.sched_setaffinity(0, {last})}
        self.assertEqual(self.each(self.MASK, "-n", 2, "-bind-to", "socket", **confined),
                         f"{last} {last}")
        self.assertEqual(self.each(self.MASK, "-bind-to", f"user:{last}"), str(last))
        self.fails(1, "only .* are allowed", "-bind-to", f"user:{last + 1}", "true")

    def test_hwloc_is_loaded_only_when_needed(self):
        def loads(*flags):
            job = self.start(MPIEXEC, *flags, ACTOR, env={"LD_DEBUG": "files"})
            return "libhwloc" in self.finish(job)[1]
        self.assertFalse(loads("--oversubscribe", "-n", 2))
        self.assertTrue(loads("-bind-to", "core"))


if __name__ == "__main__":
    unittest.main()

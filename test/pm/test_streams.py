"""Standard input and output, for ranks on this host and behind a link."""

import fcntl
import os
import pty
import random
import subprocess
import termios
import unittest
from pathlib import Path

from launching import ACTOR, MPIEXEC, PATIENCE, PYTHON, LaunchCase, eventually

PLACES = ("localhost", "far")


class Input(LaunchCase):
    def test_every_byte_reaches_rank_0(self):
        data = random.Random(1).randbytes(6_000_000)
        for host in PLACES:
            job = self.start(MPIEXEC, "-host", host, "-n", 3, "cat", stdin=subprocess.PIPE)
            self.assertTrue(self.finish(job, data=data, decode=False)[0] == data)

    def test_choosing_the_reader(self):
        for reader, expected in (("1", "[1] text\n"), ("none", "")):
            with self.write("input", "text\n").open() as file:
                output = self.mpiexec("-l", "-n", 2, "-stdin", reader, "cat", stdin=file)
            self.assertEqual(output, expected)

    def test_endless_input_that_is_not_read(self):
        for host in PLACES:
            with open("/dev/zero") as zeros:
                self.assertEqual(self.mpiexec("-host", host, "head", "-c", 2, stdin=zeros), "\0\0")

    def test_closed_descriptors(self):
        self.finish(self.start("sh", "-c", f"{MPIEXEC} -n 2 sh -c 'cat; echo' <&- >&- 2>&-"))

    def test_prompt_and_interrupt_on_a_terminal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        script = 'printf "n? "; read n; echo "got $n"; exec sleep 60'
        job = self.start(MPIEXEC, "sh", "-c", script, stdin=terminal, stdout=terminal,
                         start_new_session=True,
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(terminal)
        self.read_until(keyboard, "n? ")
        os.write(keyboard, b"7\n")
        self.read_until(keyboard, "got 7")
        os.write(keyboard, b"\x03")
        self.finish(job, 130)


class Output(LaunchCase):
    def test_lines_never_mix(self):
        write = """if 1:
            import os, time
            letter = os.environ["PMI_RANK"].encode()
            for length in (3, 700_000, 50, 5000) * 3:
                for stream in (1, 2):
                    with open(stream, "wb", closefd=False) as out:
                        out.write(letter * length); out.flush(); time.sleep(0.003)
                        out.write(letter + b"\\n")"""
        output = self.mpiexec("-l", "-host", "localhost:2,far:2", *PYTHON, write,
                              stderr=subprocess.STDOUT)
        for rank in range(4):
            label = f"[{rank}] "
            expected = [label + str(rank) * (n + 1) for n in (3, 700_000, 50, 5000) * 3 for _ in "12"]
            self.assertTrue([x for x in output.splitlines() if x.startswith(label)] == expected)
        self.assertEqual(output.count("\n"), 4 * 24)

    def test_unfinished_line_does_not_hold_others_for_ever(self):
        job = self.start(MPIEXEC, "sh", "-c", "printf 'n? '; read n", ":",
                         "sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo news",
                         stdin=subprocess.PIPE)
        self.read_until(job.stdout, "n? ")
        self.write("go", "")
        self.assertEqual(self.read_until(job.stdout, "news\n"), "\nnews\n")
        self.finish(job, data=b"\n")

    def test_last_lines_without_newlines(self):
        self.assertEqual(self.mpiexec("printf", "x"), "x")
        self.assertEqual(self.mpiexec("-n", 3, "printf", "x"), "x\nx\nx")

    def test_printf_is_prompt(self):
        job = self.start(MPIEXEC, "-n", 2, ACTOR, "hang")
        self.read_until(job.stdout, "ready\n", 2)
        job.terminate()
        self.finish(job, 143)

    def test_labels_and_files(self):
        both = ["sh", "-c", "echo out; echo err >&2"]
        self.assertEqual(self.finish(self.start(MPIEXEC, "--tag-output", "-n", 1, *both)),
                         ("[0,0]<stdout>:out\n", "[0,0]<stderr>:err\n"))
        self.mpiexec("-host", "a,b", "-prepend-pattern", "%h%% ", "-outfile-pattern", "out.%r",
                     "-errfile-pattern", "err", *both)
        self.assertEqual((self.folder / "out.1").read_text(), "b% out\n")
        self.assertEqual(sorted((self.folder / "err").read_text().splitlines()), ["a% err", "b% err"])
        self.fails(1, "cannot create 'no/x'", "-outfile-pattern", "no/x", "echo")

    def test_filter_started_by_a_rank(self):
        self.assertEqual(self.mpiexec("bash", "-c", "exec > >(sort); echo b; echo a"), "a\nb\n")

    def test_reader_that_leaves(self):
        for host in PLACES:
            job = self.start("sh", "-c", f"{MPIEXEC} -host {host} -n 2 yes | head -n 2")
            self.assertEqual(self.finish(job), ("y\ny\n", ""))

    def test_full_disk(self):
        with open("/dev/full", "w") as full:
            self.fails(1, "cannot write the job's output: No space", "echo", stdout=full)

    def test_reader_that_stalls(self):
        job = self.start(MPIEXEC, "-host", "localhost,far", "yes")
        self.assertTrue(eventually(lambda: len(self.named("yes")) == 2))
        timed = self.start(MPIEXEC, "-timeout", 1, "-host", "localhost,far", "yes")
        self.assertEqual(timed.wait(PATIENCE), 124)
        status = Path(f"/proc/{job.pid}/status").read_text()
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]), 60_000)
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 143)


if __name__ == "__main__":
    unittest.main()

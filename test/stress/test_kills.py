"""Kills a rank, a proxy or mpiexec at a random moment of a random program. KILL_RUNS sets how
often, and RANDOM_SEED which moments."""

import contextlib
import os
import random
import signal
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "pm"))
from launching import BUILD, MPIEXEC, LaunchCase, eventually  # noqa: E402

PROGRAM = BUILD / "test/stress/cases"
LAYOUTS = ("localhost:3", "a:2,b:1", "localhost:2,far:2")


class Kills(LaunchCase):
    def victims(self, job, role):
        if role == "mpiexec":
            return [job.pid]
        if role == "proxy":
            return self.named("tern-proxy")
        # A spawned process may have finished its part, and then its death rightly stops nothing.
        return [pid for pid in self.named("cases")
                if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"random\0")]

    def kill_one(self, chance):
        role = chance.choice(("rank", "rank", "proxy", "mpiexec"))
        hosts = chance.choice(LAYOUTS[1:] if role == "proxy" else LAYOUTS)
        delay = chance.choice((0.02, 0.3)) * chance.random()
        seed = str(chance.randrange(1, 1 << 20))
        job = self.start(MPIEXEC, "-host", hosts, "env", "RANDOM_SECONDS=600",
                         f"RANDOM_SEED={seed}", PROGRAM, "random",
                         env={"TMPDIR": str(self.folder / "tmp")})
        time.sleep(delay)
        while True:
            self.assertIsNone(job.poll())
            with contextlib.suppress(IndexError, OSError):
                os.kill(chance.choice(self.victims(job, role)), signal.SIGKILL)
                break
        _, errors = self.finish(job, None)
        story = f"{role} on {hosts} after {delay:.3f} s of seed {seed}: {errors}"
        if role == "rank":
            self.assertEqual(job.returncode, 128 + signal.SIGKILL, story)
            self.assertIn("signal 9", errors, story)
        elif role == "proxy":
            # A rank has its proxy's name until it starts its program.
            self.assertRegex(errors, "mpiexec: .*(proxy|host|signal 9)", story)
        self.assertTrue(eventually(lambda: not self.processes()), story)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [], story)

    def test_nothing_hangs_or_is_left(self):
        (self.folder / "tmp").mkdir()
        chance = random.Random(int(os.environ.get("RANDOM_SEED", 1)))
        for _ in range(int(os.environ.get("KILL_RUNS", 12))):
            self.kill_one(chance)


if __name__ == "__main__":
    unittest.main()

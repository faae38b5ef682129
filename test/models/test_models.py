"""Checks each model with Spin: it must pass as it is, and fail with each fault that it lists."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MODELS = Path(__file__).parent


def errors_in(model, fault):
    with tempfile.TemporaryDirectory() as folder:
        def run(*words):
            return subprocess.run(words, cwd=folder, check=True, text=True, capture_output=True)

        run("spin", f"-DFAULT={fault}", "-a", MODELS / model)
        run("cc", "-w", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=2000", "-o", "pan", "pan.c")
        report = run("./pan", "-m100000", "-w22").stdout
    errors = int(re.search(r"errors: (\d+)", report)[1])
    assert errors or not re.search("too small|Search not completed|MEMLIM", report), report
    return errors


class Models(unittest.TestCase):
    def check(self, model):
        self.assertEqual(errors_in(model, 0), 0)
        faults = re.findall(r"fault (\d): (.*)", (MODELS / model).read_text())
        self.assertTrue(faults)
        for number, fault in faults:
            with self.subTest(fault):
                self.assertEqual(errors_in(model, number), 1)

    def test_ring(self):
        self.check("ring.pml")

    def test_reply_slot(self):
        self.check("reply_slot.pml")

    def test_loan(self):
        self.check("loan.pml")

    def test_queue(self):
        self.check("queue.pml")

    def test_bias(self):
        self.check("bias.pml")

    def test_doorbell(self):
        self.check("doorbell.pml")


if __name__ == "__main__":
    if shutil.which("spin") is None:
        sys.exit(77)
    unittest.main()

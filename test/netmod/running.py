"""Starts the programs of cases.cpp, and ends them whatever happens."""

import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
SOURCE = Path(os.environ["SOURCE"])
CASES = BUILD / "test/netmod/cases"
MPIEXEC = BUILD / "bin/mpiexec"


class JobTest(unittest.TestCase):
    def start(self, *command, **variables):
        job = subprocess.Popen(list(map(str, command)), env={**os.environ, **variables}, text=True,
                               stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                               stderr=subprocess.STDOUT)
        self.addCleanup(job.stdout.close)
        self.addCleanup(job.wait)
        self.addCleanup(job.kill)
        return job

    def succeeds(self, job):
        output = job.stdout.read()
        self.assertEqual(job.wait(), 0, output)
        return output

    def fails(self, job, *phrases):
        output = job.stdout.read()
        self.assertNotIn(job.wait(), (0, 124), output)
        for phrase in phrases:
            self.assertRegex(output, phrase)

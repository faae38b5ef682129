import os
import re
import subprocess
import unittest
from pathlib import Path


def tern_info(*arguments, **variables):
    return subprocess.run(
        [Path(os.environ["BUILD"], "bin/tern-info"), *arguments],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=30,
    )


class TernInfo(unittest.TestCase):
    def test_lists_the_build_and_every_setting(self):
        table = Path(os.environ["SOURCE"], "src/util/settings_table.def").read_text()
        names = re.findall(r"^TERN_\w+\((\w+),", table, re.MULTILINE)
        result = tern_info()
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertRegex(result.stdout, r"version +Tern MPI \d")
        listed = re.findall(r"^  TERN_(\w+)=", result.stdout, re.MULTILINE)
        self.assertEqual(listed, [name.upper() for name in names])

    def test_shows_a_changed_value_with_its_default(self):
        output = tern_info(TERN_ACTIVE_PERIOD="7").stdout
        self.assertIn("TERN_ACTIVE_PERIOD=7  (default: 128)", output)

    def test_names_an_invalid_value(self):
        result = tern_info(TERN_CMA="perhaps")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"TERN_CMA=.perhaps.*auto\|on\|off")

    def test_warns_of_a_misspelt_name(self):
        result = tern_info(TERN_NETMODS="tcp")
        self.assertEqual(result.returncode, 0)
        self.assertIn("the nearest is TERN_NETMOD ", result.stderr)

    def test_refuses_an_unknown_argument(self):
        result = tern_info("--all")
        self.assertEqual(result.returncode, 2)
        self.assertIn("'--all'", result.stderr)


if __name__ == "__main__":
    unittest.main()

"""The web page, in Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest
import urllib.parse
from pathlib import Path

from launching import MPIEXEC
from reporting import JSON, MARKUP, TRAFFIC, ReportCase

import namespaces

PAGE = {"TERN_STATS_HTML": "stats.html"}
CHROMIUM = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,1000",
            *(["--no-sandbox"] if os.geteuid() == 0 else [])]


class Page(ReportCase):
    def look(self):
        """What probe.js sees of the page, which must draw itself with no fault and no other file."""
        probe = Path(__file__).with_name("probe.js").read_text()
        page = (self.folder / "stats.html").read_text(encoding="utf-8")
        copy = self.write("copy.html", f"{page}<script>{probe}</script>")
        dom = subprocess.run(
            [*CHROMIUM, f"--user-data-dir={self.folder}/profile", "--dump-dom", copy.as_uri()],
            env={**os.environ, "HOME": str(self.folder), "TMPDIR": str(self.folder)},
            capture_output=True, text=True, check=True, timeout=100).stdout
        seen = json.loads(urllib.parse.unquote(re.search(r"seen:(%\S+):seen", dom)[1]))
        self.assertEqual([seen[name] for name in ("faults", "images", "fetched", "overflows")],
                         [[], 0, 0, False])
        self.assertEqual(seen["title"], "MPI traffic of traffic")
        return seen

    def test_256_ranks(self):
        report = self.report(256, "grid", TERN_COLL_ALGORITHM="direct", **PAGE)
        spoke = {(rank, (rank + step) % 256) for rank in range(256) for step in (1, -1, 16, -16)}
        spoke |= {(0, rank) for rank in range(1, 256)}
        self.assertEqual({(pair["from"], pair["to"]) for pair in report["pairs"]}, spoke)
        seen = self.look()
        self.assertEqual(set(map(tuple, seen["painted"])), spoke)
        self.assertGreaterEqual(seen["cell"], 3)
        self.assertRegex(seen["pointed"], "^From rank 255 on .* to rank 0 on .*: 1 message, 50 KiB")
        self.assertEqual(seen["busiest"][0], ["255", "0", "1", "50 KiB"])
        self.assertEqual(seen["scattered"], [["4 B to under 8 B", "255", "", "1020 B", ""]])
        self.assertEqual(seen["bars"], 256)
        self.assertEqual(seen["hosts"][0][1], "0–255")

    def test_names_stay_text(self):
        launcher, host = [], os.uname().nodename
        if os.geteuid() == 0 and subprocess.run(["unshare", "--net", "--uts", "true"]).returncode == 0:
            host = "</script><img src=x>\"&"
            named = namespaces.Host(host)
            self.addCleanup(named.close)
            launcher = named.command()
        self.finish(self.start(*launcher, MPIEXEC, "-n", 2, TRAFFIC, "backlog", MARKUP,
                               env={**PAGE, **JSON, "TERN_STATS_TIMELINE": "timeline.json"}))
        self.assertEqual(self.load()["ranks"][0]["host"], host)
        self.assertEqual(self.load("timeline.json")["traceEvents"][0]["args"]["name"],
                         f"rank 0 ({host})")
        seen = self.look()
        self.assertIn([MARKUP, "20", "1.95 KiB"], [row[:3] for row in seen["communicators"]])
        self.assertEqual(seen["hosts"][0][0], host)
        self.assertRegex(seen["peaks"][1], f"^rank 1 on {re.escape(host)}: 2[012]$")

    def test_no_traffic(self):
        self.report(1, "idle", **PAGE)
        seen = self.look()
        self.assertEqual((seen["traffic"], seen["painted"], seen["sizes"]), ([], [], []))


if __name__ == "__main__":
    if not shutil.which("chromium"):
        print("skipped: needs chromium")
        sys.exit(77)
    unittest.main()

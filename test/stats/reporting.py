"""What the tests of the statistics share."""

import collections
import json

from launching import BUILD, LaunchCase

TRAFFIC = str(BUILD / "test/stats/traffic")
JSON = {"TERN_STATS_JSON": "stats.json"}
MARKUP = '</script><img src=x onerror="document.title=1"><!--&amp;\\"\t%s{}é'


def totals(rows, *keys):
    """(messages, bytes) by those keys, without the library's own messages."""
    sums = collections.defaultdict(lambda: (0, 0))
    for row in rows:
        if row.get("operation") != "internal":
            key = tuple(row[key] for key in keys) if len(keys) != 1 else row[keys[0]]
            sums[key] = (sums[key][0] + row["messages"], sums[key][1] + row["bytes"])
    return dict(sums)


def own_rows(report, side):
    return [row for rank in report["ranks"] for row in rank[side]]


class ReportCase(LaunchCase):
    def load(self, name="stats.json"):
        path = self.folder / name
        found = json.loads(path.read_text(encoding="utf-8"))
        path.unlink()
        return found

    def report(self, ranks, *words, **env):
        """The JSON of one job, whose parts must agree with each other."""
        self.output = self.mpiexec("-n", ranks, TRAFFIC, *words, env={**JSON, **env})
        report = self.load()
        self.assertFalse(report["job"]["partial"])
        wholes = [(sum(row["messages"] for row in rows), sum(row["bytes"] for row in rows))
                  for rows in (report["traffic"], report["pairs"] + report["external_pairs"],
                               report["communicators"],
                               [size for row in report["traffic"] for size in row["sizes"]])]
        self.assertEqual(wholes, wholes[:1] * 4)
        if not report["external_pairs"]:
            path = ("operation", "transport", "provider", "protocol", "send_memory")
            self.assertEqual(totals(own_rows(report, "sent"), *path),
                             totals(own_rows(report, "received"), *path))
        return report

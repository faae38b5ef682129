"""The readings, and the ratios between them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable

from driver.rows import Row


def geometric_mean(values: Iterable[float]) -> float:
    """Not a number if there are no values, or if one of them is not."""
    logarithms = [math.log(value) for value in values]
    return math.exp(statistics.fmean(logarithms)) if logarithms else math.nan


class Results:
    """Times by row, column, size and round. What was not measured reads as not a number."""

    def __init__(self, subject: str, peers: list[str]) -> None:
        self.subject = subject
        self.peers = peers
        self.versions: dict[str, str] = {}
        self.titles: dict[str, str] = {}
        self.left_out: dict[str, list[str]] = defaultdict(list)  # who and why, and where
        self.failures: list[str] = []
        self._columns: dict[str, list[str]] = defaultdict(list)
        self._times: dict[tuple[str, str, int], dict[int, float]] = defaultdict(dict)

    def record(self, row: Row, column: str, size: int, round_: int, time: float) -> None:
        self._times[row.name, column, size][round_] = time
        if column not in self._columns[row.name]:
            self._columns[row.name].append(column)

    def columns(self, row: Row) -> list[str]:
        return self._columns[row.name]

    def time(self, row: Row, column: str, size: int) -> float:
        pick = max if row.worst else min
        return pick(self._times.get((row.name, column, size), {}).values(), default=math.nan)

    def ways(self, row: Row, libraries: list[str]) -> list[str]:
        return [column for column in self.columns(row) if column.split("/")[0] in libraries]

    def rivals(self, row: Row) -> list[str]:
        """The columns whose best is the yardstick of the row."""
        return self.ways(row, [row.variants[0].name] if row.variants else self.peers)

    def best(self, row: Row, columns: list[str], size: int) -> tuple[float, str]:
        """The least time among those columns, and whose it is."""
        times = ((self.time(row, column, size), column) for column in columns)
        return min((each for each in times if each[0] > 0), default=(math.nan, ""))

    def ratio(self, row: Row, column: str, size: int) -> float:
        return self.time(row, column, size) / self.best(row, self.rivals(row), size)[0]

    def paired_ratio(self, row: Row, column: str, size: int) -> float:
        """The median of the ratios within each round, which a change of speed upsets least."""
        rivals = [self._times.get((row.name, rival, size), {}) for rival in self.rivals(row)]
        ratios = [
            time / best
            for round_, time in self._times.get((row.name, column, size), {}).items()
            if (best := min((each[round_] for each in rivals if round_ in each), default=0.0))
        ]
        return statistics.median(ratios) if ratios else math.nan

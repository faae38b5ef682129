"""The results as Markdown."""

import math
import os
import re
from pathlib import Path

from driver.results import Results, geometric_mean
from driver.rows import FLOOR, Row
from driver.targets import TARGETS

# A wide row is all system call or memcpy if the best peer takes less than this times its floor.
NEAR_THE_FLOOR = 1.5
WORST_SHOWN = 12


def in_unit(row: Row, time: float) -> float:
    return 1e-6 / time if row.unit == "M/s" else time * {"us": 1e6, "ms": 1e3, "%": 100}[row.unit]


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def size_label(size: int) -> str:
    for suffix, unit in (("M", 1 << 20), ("K", 1 << 10)):
        if size >= unit and size % unit == 0:
            return f"{size // unit}{suffix}"
    return str(size)


def table(lines: list[list[str]], text_columns: int = 0) -> str:
    """The first line is the heading. Columns after the text ones are aligned right."""
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    rule = ["-" * (width - 1) + "-:"[i >= text_columns] for i, width in enumerate(widths)]
    padded = [
        [f"{cell:{'<>'[i >= text_columns]}{widths[i]}}" for i, cell in enumerate(line)]
        for line in (lines[0], rule, *lines[1:])
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def row_section(row: Row, results: Results) -> str:
    columns = results.columns(row)
    rivals = results.rivals(row)
    subjects = [variant.name for variant in row.variants[1:]] or [results.subject]
    heading = [row.size_name, *columns]
    lines = [
        [size_label(size), *(figure(in_unit(row, results.time(row, c, size))) for c in columns)]
        for size in row.sizes
    ]
    means = ["mean", *[""] * len(columns)]
    for subject in subjects if rivals else []:
        heading += [f"{subject} / {'best' if len(rivals) > 1 else rivals[0]}", "paired"]
        for ratio in (results.ratio, results.paired_ratio):
            ratios = [ratio(row, subject, size) for size in row.sizes]
            for line, value in zip([*lines, means], [*ratios, geometric_mean(ratios)]):
                line.append(figure(1 / value if row.unit == "M/s" else value))
    if rivals and len(lines) > 1:
        lines.append(means)
    return f"## {row.title} (`{row.name}`, {row.unit})\n\n{table([heading, *lines])}"


def wide_section(rows: list[Row], results: Results) -> str:
    """Rows with one setup, a line for each size."""
    lines = [["row", "best peer", "n", results.subject, "peer", FLOOR, "ratio", "paired"]]
    ratios: dict[str, float] = {}
    counted = []
    for row in rows:
        for size in row.sizes:
            best, peer = results.best(row, results.rivals(row), size)
            time, floor = (results.time(row, each, size) for each in (results.subject, FLOOR))
            paired = results.paired_ratio(row, results.subject, size)
            times = [in_unit(row, each) for each in (time, best, floor)]
            lines.append([row.kernel, peer, str(size), *map(figure, [*times, time / best, paired])])
            if not math.isnan(time / best):
                ratios[f"`{row.kernel}` {size}"] = time / best
                counted += [] if best < NEAR_THE_FLOOR * floor else [time / best]
    worst = sorted(ratios, key=ratios.__getitem__, reverse=True)[:WORST_SHOWN]
    summary = (
        f"Geometric mean: {figure(geometric_mean(counted))} x the best peer, over {len(counted)} "
        f"figures; {len(ratios) - len(counted)} more are at their floor. "
        f"A peer is ahead in {sum(ratio > 1 for ratio in ratios.values())}.\n\n"
        f"Worst: {', '.join(f'{name} ({figure(ratios[name])} x)' for name in worst)}."
    )
    parts = [f"## The wide benchmark: {rows[0].title} (us a step)", table(lines, 2)]
    return "\n\n".join(parts + [summary] * bool(ratios))


def targets_section(results: Results) -> str:
    lines = [
        [
            target.title,
            "met" if value <= target.limit else "MISSED",
            f"{figure(value)} {target.unit}",
            f"{target.limit:.3g} {target.unit}",
        ]
        for target in TARGETS
        if not math.isnan(value := target.figure(results))
    ]
    heading = ["target", "", results.subject, "at most"]
    return f"## Targets\n\n{table([heading, *lines], 2)}" if lines else ""


def ahead_section(rows: list[Row], results: Results) -> str:
    compared = [row for row in rows if not row.variants and results.rivals(row)]
    lines = []
    for row in compared:
        rivals = results.rivals(row)
        leads = [
            f"{size_label(size)} ({figure(ratio)} x {results.best(row, rivals, size)[1]})"
            for size in row.sizes
            if (ratio := results.ratio(row, results.subject, size)) > 1
        ]
        if leads:
            lines.append(f"- `{row.name}`: {', '.join(leads)}")
    legend = f"Each size, with {results.subject}'s time over that of the best peer.\n"
    text = "\n".join([legend, *lines]) if lines else "Nowhere in these rows."
    return f"## Where a peer is ahead\n\n{text}" if compared else ""


def conditions_section(results: Results, rounds: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    system = os.uname()
    facts = [
        f"{model[1] if model else system.machine}, {len(os.sched_getaffinity(0))} CPUs, "
        f"Linux {system.release}; best of {rounds} rounds",
        *(f"{name}: {version}" for name, version in results.versions.items()),
        *(f"Set: {name}={value}" for name, value in os.environ.items() if name.startswith("TERN_")),
        *(f"Left out: {why}, in {', '.join(rows)}" for why, rows in results.left_out.items()),
        *(f"FAILED: {failure}" for failure in results.failures),
    ]
    return "\n".join(f"- {fact}" for fact in facts)


def markdown(rows: list[Row], results: Results, rounds: int) -> str:
    wide: dict[str, list[Row]] = {}
    for row in filter(lambda row: row.setup.wide, rows):
        wide.setdefault(row.title, []).append(row)
    rows = [row for row in rows if not row.setup.wide]
    sections = [
        conditions_section(results, rounds),
        *(row_section(row, results) for row in rows if results.columns(row)),
        *(wide_section(each, results) for each in wide.values()),
        targets_section(results),
        ahead_section(rows, results),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"

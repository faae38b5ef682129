"""The results as Markdown."""

import math
import os
import re
from pathlib import Path

from driver.results import Results, geometric_mean
from driver.rows import Row
from driver.targets import TARGETS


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
    sections = [
        conditions_section(results, rounds),
        *(row_section(row, results) for row in rows if results.columns(row)),
        targets_section(results),
        ahead_section(rows, results),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"

"""The results as pictures. Importing this takes a second, so only a run that draws does it."""

import math
from pathlib import Path

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore

from driver.report import in_unit, size_label
from driver.results import Results
from driver.rows import Row

# Each has a contrast of at least 3 to 1 with both white and near black.
INK = "#777f89"
SUBJECT_COLOUR = "#e5484d"
PEER_COLOURS = ("#2f81f7", "#2a9d55", "#b8860b", "#a371f7", "#1b9aaa")
PEER_DASHES = ("-", "--", "-.", ":")
ON_ANY_BACKGROUND = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "savefig.transparent": True,
    "svg.fonttype": "none",  # Text stays text.
    "svg.hashsalt": "tern",  # The same figures give the same file.
}


def draw(rows: list[Row], results: Results, folder: Path) -> None:
    measured = [row for row in rows if results.columns(row)]
    sweeps = [row for row in measured if len(row.sizes) > 4]
    if measured:
        draw_panels(sweeps or measured, results, folder / "results.svg")
    for row in measured:
        if row.name == "latency" and any(row.sizes):
            with matplotlib.rc_context(ON_ANY_BACKGROUND):
                draw_latency(row, results, folder / "latency.svg")


def draw_panels(rows: list[Row], results: Results, path: Path) -> None:
    """A panel for each row, with every column."""
    across = min(3, len(rows))
    down = math.ceil(len(rows) / across)
    page = Figure(figsize=(5 * across, 3.6 * down), layout="constrained")
    colours: dict[str, str] = {}
    for index, row in enumerate(rows):
        axes = page.add_subplot(down, across, index + 1)
        for column in results.columns(row):
            axes.plot(
                [in_unit(row, results.time(row, column, size)) for size in row.sizes],
                marker=".",
                label=column,
                color=colours.setdefault(column, f"C{len(colours)}"),
                linewidth=2.5 if column == results.subject else 1,
            )
        ticks = range(0, len(row.sizes), 1 + len(row.sizes) // 10)
        axes.set_xticks(ticks, [size_label(row.sizes[tick]) for tick in ticks])
        axes.set(title=row.title, xlabel=row.size_name, ylabel=row.unit, yscale="log")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    page.savefig(path)


def draw_latency(row: Row, results: Results, path: Path) -> None:
    """The README's plot: a line for each library, in its best way at each size."""
    page = Figure(figsize=(7, 3.5), layout="constrained")
    axes = page.add_subplot(xscale="log", yscale="log")
    sizes = [size for size in row.sizes if size]

    def line(library: str, **style: object) -> None:
        ways = results.ways(row, [library])
        times = [in_unit(row, results.best(row, ways, size)[0]) for size in sizes]
        if ways:
            axes.plot(sizes, times, label=results.titles.get(library, library), **style)

    line(results.subject, color=SUBJECT_COLOUR, linewidth=2.4)  # Beneath, so it hides no peer.
    for index, peer in enumerate(results.peers):
        colour = PEER_COLOURS[index % len(PEER_COLOURS)]
        line(peer, color=colour, linestyle=PEER_DASHES[index % len(PEER_DASHES)], linewidth=1.3)
    ticks = sizes[:: 1 + len(sizes) // 10]
    axes.set_xticks(ticks, map(size_label, ticks))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.margins(x=0.01)
    axes.set_ylim(bottom=min(0.1, axes.get_ylim()[0]))  # A label below the quickest times.
    axes.set(xlabel="message size (bytes)", ylabel="one-way latency (µs)")
    axes.grid(alpha=0.25)
    axes.legend(loc="upper left")
    page.savefig(path, metadata={"Date": None, "Title": "Latency between two ranks on one host"})

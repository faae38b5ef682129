"""What Tern aims for. A target whose readings are not all there is not judged."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Optional

from driver.results import Results, geometric_mean
from driver.rows import COLLECTIVES, CREATED, CROWDS, FLOOR, FROM_1K, GPU_LONG, ROWS, SMALL

ROW = {row.name: row for row in ROWS}
Figure = Callable[[Results], float]


@dataclass(frozen=True)
class Target:
    title: str
    figure: Figure
    limit: float
    unit: str = "x"


def worst_of(values: Iterable[float]) -> float:
    return max(values, key=lambda value: math.inf if math.isnan(value) else value)


def worst_ratio(name: str, sizes: tuple[int, ...] = (), column: Optional[str] = None) -> Figure:
    row = ROW[name]
    return lambda results: worst_of(
        results.ratio(row, column or results.subject, size) for size in sizes or row.sizes
    )


def ratios(results: Results, names: Iterable[str], least: int, most: float) -> list[float]:
    rows = [ROW[name] for name in names]
    points = [(row, size) for row in rows for size in row.sizes if least <= size <= most]
    return [results.ratio(row, results.subject, size) for row, size in points]


def mean_ratio(*names: str, most: float = math.inf) -> Figure:
    return lambda results: geometric_mean(ratios(results, names, 0, most))


def worst_and_mean(title: str, names: list[str], mean: float, least: int = 0) -> list[Target]:
    """Nowhere slower than the best peer, and well ahead on the whole."""

    def judged_by(summary: Callable[[list[float]], float]) -> Figure:
        return lambda results: summary(ratios(results, names, least, math.inf))

    return [
        Target(f"{title}, worst", judged_by(worst_of), 1),
        Target(f"{title}, geometric mean", judged_by(geometric_mean), mean),
    ]


def sweep(name: str) -> list[Target]:
    return [
        *worst_and_mean(f"{name}, 1 B to 16 MiB", [name], 0.75, least=1),
        Target(f"{name}, to 4 MiB, geometric mean", mean_ratio(name, most=4 << 20), 0.9),
    ]


def crowd(ranks: int) -> list[Target]:
    names = [f"crowded-{ranks}-{kernel}" for kernel in COLLECTIVES]
    return worst_and_mean(f"collectives, {ranks} ranks on 2 cores", names, 0.7)


def among_sleepers(place: str) -> Target:
    title = f"latency with 126 asleep {place}, to two ranks'"
    return Target(title, worst_ratio("sleepers", column=place), 1.15)


def own_time(scale: float, *names: str) -> Figure:
    return lambda results: scale * worst_of(
        results.time(ROW[name], results.subject, ROW[name].sizes[0]) for name in names
    )


def growth(name: str, small: int, large: int) -> Figure:
    row = ROW[name]
    return lambda results: (
        results.time(row, results.subject, large) / results.time(row, results.subject, small)
    )


def to_floor(name: str, sizes: tuple[int, ...]) -> Figure:
    row = ROW[name]
    return lambda results: worst_of(
        results.time(row, results.subject, size) / results.time(row, FLOOR, size) for size in sizes
    )


def to_peers_that_wait(name: str, size: int) -> Figure:
    """A flush that takes much less than the floor's round trip has not heard from its target."""
    row = ROW[name]

    def figure(results: Results) -> float:
        least = 0.85 * results.time(row, FLOOR, size)
        waiting = [peer for peer in results.rivals(row) if results.time(row, peer, size) >= least]
        return results.time(row, results.subject, size) / results.best(row, waiting, size)[0]

    return figure


def network_cost(state: str, limit: float) -> Target:
    title = f"local latency, {state}, to TERN_NETMOD=none"
    return Target(title, worst_ratio("network-cost", column=state), limit)


SWEEPS = ("latency", "stream", "two-way", "latency-fresh", "stream-fresh", "two-way-fresh")
FOUR_COLLECTIVES = ("broadcast", "allreduce", "allgather", "alltoall")
ONE_SIDED = ("put", "get", "fetch-and-add")
FIRST_MESSAGES = ("first-waiting", "first-asleep", "first-testing")

TARGETS = (
    Target("latency, 8 bytes", worst_ratio("latency", (8,)), 0.65),
    Target("latency, 8 bytes, to the cache-line floor", to_floor("latency", (8,)), 1.4),
    Target("message rate, 8 bytes, as time a message", worst_ratio("rate"), 0.5),
    Target("latency, 0 to 32 bytes, worst size", worst_ratio("latency", SMALL), 0.75),
    network_cost("default", 1.02),
    network_cost("TCP idle", 1.02),
    network_cost("port open", 1.02),
    network_cost("connected", 1.10),
    Target("latency with statistics, to without", worst_ratio("statistics", column="on"), 1.15),
    *(target for name in SWEEPS for target in sweep(name)),
    among_sleepers("in MPI"),
    among_sleepers("outside MPI"),
    Target("a pair after 100 others, to a fresh one", worst_ratio("latecomers", (), "late"), 1.05),
    Target("1 MiB among 128 ranks, to two ranks'", worst_ratio("full-host", (), "128 ranks"), 1.1),
    Target("MPIX_Queue_status", own_time(1e9, "queue-status"), 50, "ns"),
    Target("launch, init and finalize", own_time(1e3, "launch"), 15, "ms"),
    Target("a rank blocked for a second, of a core", own_time(100, "blocked"), 2, "%"),
    Target("first message over a new TCP connection", own_time(1e3, *FIRST_MESSAGES), 10, "ms"),
    Target("barrier", worst_ratio("barrier"), 0.75),
    Target("allreduce, 8 bytes", worst_ratio("allreduce", (8,)), 0.75),
    Target("four collectives, 8 B to 4 MiB, geometric mean", mean_ratio(*FOUR_COLLECTIVES), 0.85),
    *worst_and_mean("collectives, 2 ranks", list(COLLECTIVES), 0.7),
    *(target for ranks in CROWDS for target in crowd(ranks)),
    Target("allreduce, 8 ranks on 2 cores", worst_ratio("crowded"), 0.8),
    Target("matching, 4,096 receives", worst_ratio("matching", (4096,)), 0.1),
    Target("matching, 4,096 receives to 64 (flat)", growth("matching", 64, 4096), 2),
    Target("strided vector, 256 KiB", worst_ratio("vector"), 0.9),
    Target("latency under MPI_THREAD_MULTIPLE", worst_ratio("threads"), 0.85),
    Target("4 threads a rank, worst size", worst_ratio("threads-4"), 1),
    Target("latency with threads, to without", worst_ratio("threads-cost", (), "multiple"), 1.1),
    Target("2 threads to their own rank, time a message", worst_ratio("threads-self", (2,)), 0.5),
    Target("2 threads to their own rank, to 1 thread", growth("threads-self", 1, 2), 1 / 1.8),
    Target("threads by communicator, time a message, worst", worst_ratio("threads-comms"), 0.5),
    Target("threads by tag, time a message, worst", worst_ratio("threads-tags"), 0.5),
    Target("spawned latency, to a world's", worst_ratio("spawned", (), "spawned"), 1.2),
    Target("latency after a disconnect, to before", worst_ratio("spawned", (), "afterwards"), 1.02),
    Target("spawn, echo and disconnect", own_time(1e3, "spawn"), 20, "ms"),
    Target("256 ranks start, reduce and finish", own_time(1, "launch-256"), 3, "s"),
    *(Target(f"{name} and flush, 8 bytes", worst_ratio(name, (8,)), 0.8) for name in ONE_SIDED),
    Target("put, 1 KiB to 4 MiB, to memcpy, worst size", to_floor("put", FROM_1K), 1.1),
    Target("get, 1 KiB to 4 MiB, to memcpy, worst size", to_floor("get", FROM_1K), 1.1),
    *worst_and_mean("windows over malloc", [row.name for row in CREATED], 0.7),
    Target("put and flush over TCP, to peers that wait", to_peers_that_wait("tcp-put", 8), 1.0),
    Target("put and flush over TCP, to a bare round trip", to_floor("tcp-put", (8,)), 1.1),
    Target("get and flush over TCP", worst_ratio("tcp-get"), 1.0),
    Target("fetch-and-add and flush over TCP", worst_ratio("tcp-add"), 1.0),
    Target("allocate, touch and free a 1 MiB window", worst_ratio("window"), 0.5),
    Target("interleaved collective write, worst size", worst_ratio("file-write"), 1),
    Target("interleaved collective read, worst size", worst_ratio("file-read"), 1),
    Target("TCP latency", worst_ratio("tcp-latency"), 0.8),
    Target("TCP latency, to a bare socket", to_floor("tcp-latency", (8,)), 1.1),
    Target("TCP streaming, geometric mean", mean_ratio("tcp-stream"), 0.9),
    Target("libfabric latency", worst_ratio("ofi-latency"), 0.9),
    Target("libfabric streaming, geometric mean", mean_ratio("ofi-stream"), 0.9),
    Target("device to device from 4 MiB, to one copy", to_floor("gpu-latency", GPU_LONG), 1.15),
    Target("device to device from 4 MiB", worst_ratio("gpu-latency", GPU_LONG), 1),
    Target("pinned to device from 4 MiB, to one copy", to_floor("gpu-pinned", GPU_LONG), 1.15),
    Target("malloc to device from 4 MiB, to a pinned copy", to_floor("gpu-malloc", GPU_LONG), 1.15),
    Target("device latency, 8 bytes", worst_ratio("gpu-latency", (8,)), 0.8),
    Target("device allreduce, 16 MiB", worst_ratio("gpu-allreduce", (16 << 20,)), 0.5),
)

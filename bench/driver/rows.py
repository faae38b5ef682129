"""What is measured."""

from dataclasses import dataclass, replace
from typing import Literal, Optional

from driver.libraries import Environment, Setup

FLOOR = "floor"  # the column of the program without MPI
ON_REQUEST = ("gpu", "long", "peers", "wide")  # rows that begin so run only if a pattern says so


@dataclass(frozen=True)
class Variant:
    """A way of running a library that gets a column of its own."""

    name: str
    netmod: Optional[str] = None
    # What happens before the measurements.
    history: Literal["", "open a port", "join an outsider", "spawn and disconnect", "visits"] = ""
    kernel: Optional[str] = None
    statistics: bool = False
    ranks: int = 2
    threads: bool = False

    def environment(self) -> Environment:
        netmod = {"TERN_NETMOD": self.netmod} if self.netmod else {}
        return netmod | ({"TERN_STATS": "1"} if self.statistics else {})


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    kernel: str
    sizes: tuple[int, ...] = (0,)
    setup: Setup = Setup()
    unit: Literal["us", "ms", "%", "M/s"] = "us"
    size_name: str = "bytes"
    floor: Optional[str] = None  # a kernel of programs/floors.c
    # "turns": standing jobs take turns. "new job": each reading needs one. "launch": time the job.
    method: Literal["turns", "new job", "launch"] = "turns"
    peers: bool = True
    variants: tuple[Variant, ...] = ()  # the first is what the others are compared with
    longer: int = 1  # times the usual length of a reading
    most_rounds: int = 1_000_000
    worst: bool = False  # report the worst round, not the best
    flushes_by_network: bool = False  # a reading with fewer packets than operations is left out


def powers_of_two(least: int, most: int = 4 << 20) -> tuple[int, ...]:
    return tuple(1 << shift for shift in range(least.bit_length() - 1, most.bit_length()))


SMALL = (0, 1, 2, 4, 8, 16, 32)
TO_16M = powers_of_two(1, 16 << 20)
FROM_8 = powers_of_two(8)
FROM_1K = powers_of_two(1024)
GPU_LONG = (4 << 20, 16 << 20)
GPU_SIZES = (8, 1 << 10, 64 << 10, 256 << 10, 1 << 20, *GPU_LONG)
TCP = Setup("tcp")
OFI = Setup("ofi")
COLLECTIVES = {
    "barrier": "Barrier",
    "broadcast": "Broadcast",
    "reduce": "Reduce",
    "allreduce": "Allreduce",
    "allgather": "Allgather",
    "alltoall": "All-to-all",
}
CROWDS = (4, 8, 16)

NETWORK_STATES = (
    Variant("none", "none"),
    Variant("default"),
    Variant("TCP idle", "tcp"),
    Variant("port open", "tcp", "open a port"),
    Variant("connected", "tcp", "join an outsider"),
)
STATISTICS = (Variant("off"), Variant("on", statistics=True))
SPAWN_STATES = (
    Variant("in a world"),
    Variant("spawned", kernel="spawned-latency"),
    Variant("afterwards", history="spawn and disconnect"),
)
SLEEPERS = (
    Variant("two ranks"),
    Variant("in MPI", ranks=128),
    Variant("outside MPI", kernel="sleepers-outside", ranks=128),
)
THREAD_LEVELS = (Variant("single"), Variant("multiple", threads=True))
LATECOMERS = (Variant("fresh", ranks=102), Variant("late", history="visits", ranks=102))
HOST_SIZES = (Variant("two ranks"), Variant("128 ranks", ranks=128))


def plain(name: str, title: str, sizes: tuple[int, ...], floor: Optional[str] = None) -> Row:
    return Row(name, title, name, sizes, floor=floor)


def collective(kernel: str) -> Row:
    return plain(kernel, COLLECTIVES[kernel], (0,) if kernel == "barrier" else FROM_8)


def crowded(ranks: int, kernel: str) -> Row:
    title = f"{COLLECTIVES[kernel]}, {ranks} ranks on 2 cores"
    sizes = (0,) if kernel == "barrier" else (8, 1 << 10, 32 << 10, 1 << 20)
    setup = Setup(ranks=ranks, two_cores=True)
    return Row(f"crowded-{ranks}-{kernel}", title, kernel, sizes, setup, longer=4, most_rounds=6)


def threaded_rate(name: str, title: str, kernel: str, ranks: int, threads: tuple[int, ...]) -> Row:
    setup = Setup(ranks=ranks, threads=True, two_cores=True, unbound=True)
    return Row(name, f"8-byte message rate {title}", kernel, threads, setup, "M/s", "threads",
               longer=20)


def on_a_full_host(
    name: str, title: str, sizes: tuple[int, ...], variants: tuple[Variant, ...]
) -> tuple[Row, Row]:
    """A peer can take minutes to start so many ranks on two cores, so peers have a row apart."""
    row = Row(name, title, "first-two", sizes, Setup(two_cores=True), peers=False,
              variants=variants, longer=4)
    return row, replace(row, name=f"peers-{name}", peers=True, most_rounds=3)


CREATED_WORK = {
    "swap": "Compare-and-swap",
    "counter": "Fetch-and-add",
    "puts": "100 puts",
    "accumulates": "100 accumulates",
    "face": "A strided put",
    "long": "An accumulate of 128 KiB",
}
CREATED_EPOCHS = {"flush": "and flush", "lock": "under a lock", "fence": "between fences",
                  "post": "after post and start"}
CREATED = tuple(
    replace(plain(f"created-{epoch}-{work}", f"{what} {how}, window over malloc", (1, 2)),
            size_name="origins")
    for epoch, how in CREATED_EPOCHS.items() for work, what in CREATED_WORK.items()
)


LONG = (100_000, 300_001, 1 << 20, 2_500_000, 4 << 20, 8 << 20, 24_000_000, 64 << 20)
LONG_KERNELS = {"latency": "Latency", "latency-fresh": "Latency, buffers written and read",
                "stream": "Streaming", "stream-fresh": "Streaming, buffers written and read"}


def long_messages(kernel: str) -> tuple[Row, ...]:
    title = LONG_KERNELS[kernel]
    row = Row(f"long-{kernel}", f"{title}, long messages", kernel, LONG, longer=4)
    return (
        row,
        replace(row, name=f"long-alloc-{kernel}", title=f"{title}, from MPI_Alloc_mem",
                kernel=f"alloc-{kernel}"),
        replace(row, name=f"long-shared-{kernel}", title=f"{title}, with -shared-malloc",
                setup=Setup(shared_malloc=True)),
    )


def beside_sleeper(side: str, setup: Setup) -> Row:
    title = f"A synchronous send over {setup.transport} whose {side} sleeps, worst round"
    return Row(f"absent-{side}-{setup.transport}", title, f"absent-{side}", (8, 1 << 20), setup,
               "ms", peers=False, worst=True)


def flushed_over_tcp(name: str, kernel: str) -> Row:
    title = f"{kernel.capitalize()} and flush over TCP"
    return Row(name, title, kernel, (8,), TCP, floor="round-trip", longer=4,
               flushes_by_network=True)


def first_message(state: str) -> Row:
    title = f"First message over a new TCP connection to a rank that is {state}, worst round"
    name = f"first-{state}"
    return Row(name, title, name, (8,), TCP, "ms", method="new job", peers=False, worst=True)


def interleaved(access: str) -> Row:
    title = f"Interleaved collective {access} of a cached file, 8 MiB a rank"
    name = f"file-{access}"
    return Row(name, title, name, (256, 4 << 10, 64 << 10, 1 << 20), unit="ms",
               size_name="bytes a run", longer=4, most_rounds=5)


def on_gpu(name: str, title: str, sizes: tuple[int, ...], floor: Optional[str] = None) -> Row:
    return Row(name, title, name, sizes, Setup(gpu=True), floor=floor, longer=2)


ROWS = (
    plain("latency", "Latency", (0, *TO_16M), "cache-line"),
    plain("latency-fresh", "Latency, buffers written and read", TO_16M),
    plain("latency-malloc", "Latency, buffers 16 bytes into a page", (4 << 10, 64 << 10, 1 << 20)),
    plain("stream", "Streaming, time a message", TO_16M, "memcpy"),
    plain("stream-fresh", "Streaming, buffers written and read", TO_16M),
    plain("two-way", "Two-way streaming, time a message", TO_16M),
    plain("two-way-fresh", "Two-way streaming, buffers written and read", TO_16M),
    *(row for kernel in LONG_KERNELS for row in long_messages(kernel)),
    Row("sendrecv", "MPI_Sendrecv", "sendrecv", (300_000,), longer=4),
    Row("halo", "Exchange of six faces", "halo", (100_000,), size_name="bytes a face", longer=4),
    Row("overlap", "MPI_Isend to a waiting receiver, then 1 ms of work on both", "overlap",
        (1 << 20,), longer=4),
    *(beside_sleeper(side, setup) for setup in (Setup(), TCP, OFI)
      for side in ("sender", "receiver")),
    Row("rate", "Message rate", "stream", (8,), unit="M/s", longer=4),
    Row("network-cost", "Local latency by the state of the network", "latency", (0, 8, 32),
        peers=False, variants=NETWORK_STATES, longer=4),
    Row("statistics", "Latency with statistics off and on", "latency", (0, 8, 32, 1024),
        peers=False, variants=STATISTICS, longer=4),
    Row("statistics-stream", "Streaming with statistics off and on, time a message", "stream",
        (8, 1024), peers=False, variants=STATISTICS, longer=4),
    Row("statistics-allreduce", "Allreduce with statistics off and on", "allreduce", (8,),
        peers=False, variants=STATISTICS, longer=4),
    Row("queue-status", "MPIX_Queue_status with nothing new", "queue-status", peers=False),
    Row("launch", "Launch, init and finalize", "", unit="ms", method="launch"),
    Row("blocked", "Share of a core used while blocked for a second", "blocked", unit="%",
        most_rounds=1),
    first_message("waiting"),
    first_message("asleep"),
    first_message("testing"),
    *map(collective, COLLECTIVES),
    Row("crowded", "Allreduce, 8 ranks on 2 cores", "allreduce", (8,),
        Setup(ranks=8, two_cores=True), longer=10),
    *(crowded(ranks, kernel) for ranks in CROWDS for kernel in COLLECTIVES),
    Row("sleepers", "Latency while 126 other ranks sleep", "sleepers-inside",
        (8, 1 << 10, 64 << 10), peers=False, variants=SLEEPERS, longer=4),
    *on_a_full_host("latecomers", "Latency of a new pair, and after 100 senders have come and gone",
                    (8, 1 << 20), LATECOMERS),
    *on_a_full_host("full-host", "Latency between two of 128 ranks", (1 << 20,), HOST_SIZES),
    Row("matching", "Receives posted in reverse order, time a message", "matching",
        (64, 512, 4096), size_name="receives"),
    plain("vector", "Latency of every other double", (256 << 10,)),
    Row("threads", "Latency under MPI_THREAD_MULTIPLE", "latency", (0, 8, 32), Setup(threads=True)),
    Row("threads-4", "Ping-pong in 4 threads a rank on 2 cores, time a message", "threads-4",
        (8, 1 << 10, 64 << 10), Setup(threads=True, two_cores=True), longer=10, most_rounds=6),
    Row("threads-cost", "Latency without and with MPI_THREAD_MULTIPLE", "latency", (8,),
        variants=THREAD_LEVELS, longer=4),
    threaded_rate("threads-self", "of one rank to itself, a communicator a thread",
                  "rate-by-communicator", 1, (1, 2)),
    threaded_rate("threads-comms", "between two ranks, a communicator a thread",
                  "rate-by-communicator", 2, (1, 2, 4)),
    threaded_rate("threads-tags", "between two ranks, a tag a thread, with no wildcards",
                  "rate-by-tag", 2, (1, 2, 4)),
    Row("spawned", "Latency to a spawned process, and in the world after it has gone", "latency",
        (8,), peers=False, variants=SPAWN_STATES, longer=4),
    Row("spawn", "Spawn, echo and disconnect", "spawn", unit="ms", peers=False, longer=10),
    Row("launch-256", "256 ranks start, reduce and finish", "", setup=Setup(ranks=256), unit="ms",
        method="launch", peers=False, most_rounds=3),
    plain("put", "Put and flush, allocated window", (8, *FROM_1K), "memcpy"),
    plain("get", "Get and flush, allocated window", (8, *FROM_1K), "memcpy"),
    plain("fetch-and-add", "Fetch-and-add and flush, allocated window", (8,)),
    Row("window", "Allocate, touch and free a window", "window", (1 << 20,), longer=4),
    *CREATED,
    flushed_over_tcp("tcp-put", "put"),
    flushed_over_tcp("tcp-get", "get"),
    flushed_over_tcp("tcp-add", "fetch-and-add"),
    interleaved("write"),
    interleaved("read"),
    Row("tcp-latency", "Latency over TCP", "latency", (8,), TCP, floor="socket", longer=4),
    Row("tcp-stream", "Streaming over TCP, time a message", "stream", FROM_8, TCP),
    Row("ofi-latency", "Latency over libfabric's tcp provider", "latency", (8,), OFI, longer=4),
    Row("ofi-stream", "Streaming over libfabric's tcp provider", "stream", FROM_8, OFI),
    on_gpu("gpu-latency", "Latency between device buffers", GPU_SIZES, "device-copy"),
    on_gpu("gpu-pinned", "Latency between a pinned and a device buffer", GPU_SIZES, "pinned-copy"),
    on_gpu("gpu-malloc", "Latency between malloc's and a device buffer", GPU_SIZES, "pinned-copy"),
    on_gpu("gpu-pool", "Latency between buffers from device pools", GPU_SIZES),
    on_gpu("gpu-exchange", "Exchange of device buffers, time a message", GPU_SIZES),
    on_gpu("gpu-vector", "Latency of every other double on a device", (4 << 10, 256 << 10)),
    on_gpu("gpu-allreduce", "Allreduce of device buffers", GPU_SIZES),
)

"""Some of the wide benchmark's rows through mpi4py: python.py LIBRARY ARGUMENTS...

LIBRARY is the C program as a shared library. It starts MPI and does the timing.
"""

import ctypes
import importlib
import os
import sys
import traceback
from array import array
from collections.abc import Callable, Iterator

program = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
program.next_batch.restype = ctypes.c_long
importlib.import_module("mpi4py").rc(initialize=False, finalize=False)
MPI = importlib.import_module("mpi4py.MPI")
WORLD = MPI.COMM_WORLD
LOCAL, PAIR = 0, 2  # as in wide.h
callbacks = []

Kernel = Callable[[int], bool]  # says whether its result is right


def row(where: int) -> Callable[[Kernel], None]:
    def add(kernel: Kernel) -> None:
        def run(n: int) -> None:
            try:
                if kernel(n):
                    return
                print(f"{kernel.__name__}: a result is wrong", file=sys.stderr)
            except Exception:
                traceback.print_exc()
            os._exit(1)

        callbacks.append(ctypes.CFUNCTYPE(None, ctypes.c_int)(run))
        program.add_row(kernel.__name__.encode(), where, callbacks[-1])

    return add


def timed() -> Iterator[int]:
    while steps := program.next_batch():
        yield from range(steps)


def fill(count: int) -> "tuple[int, array[float], array[float]]":
    """The other rank, doubles of 1 + this one, and room for as many."""
    return 1 - WORLD.rank, array("d", [WORLD.rank + 1]) * count, array("d", [0]) * count


@row(LOCAL)
def type_vector(n: int) -> bool:
    for _ in timed():
        made = MPI.DOUBLE.Create_vector(n, 2, 5).Commit()
        size: int = made.Get_size()
        made.Free()
    return size == 16 * n


@row(PAIR)
def comm_dup(_: int) -> bool:
    for _ in timed():
        made = WORLD.Dup()
        size: int = made.Get_size()
        made.Free()
    return size == 2


@row(PAIR)
def p2p_send(n: int) -> bool:
    other, out, into = fill(n)
    for _ in timed():
        if other == 1:
            WORLD.Send(out, other)
        WORLD.Recv(into, other)
        if other == 0:
            WORLD.Send(out, other)
    return into.count(other + 1) == n


@row(PAIR)
def p2p_probe(n: int) -> bool:
    """Pickled objects, whose length the receiver finds by a matched probe."""
    other, out, into = fill(n)
    for _ in timed():
        if other == 1:
            WORLD.send(out, other)
        into = WORLD.recv()
        if other == 0:
            WORLD.send(out, other)
    return into.count(other + 1) == n


@row(PAIR)
def req_waitall(n: int) -> bool:
    other, out, into = fill(n)
    sent, awaited = ([memoryview(each)[i : i + 1] for i in range(n)] for each in (out, into))
    for _ in timed():
        requests = [WORLD.Irecv(each, other, tag) for tag, each in enumerate(awaited)]
        requests += [WORLD.Isend(each, other, tag) for tag, each in enumerate(sent)]
        MPI.Request.Waitall(requests)
    return into.count(other + 1) == n


@row(PAIR)
def coll_barrier(_: int) -> bool:
    for _ in timed():
        WORLD.Barrier()
    return True


@row(PAIR)
def coll_bcast(n: int) -> bool:
    other, out, into = fill(n)
    for turn in timed():
        WORLD.Bcast(into if turn % 2 == other else out, turn % 2)
    return turn % 2 != other or into.count(other + 1) == n


@row(PAIR)
def coll_allreduce(n: int) -> bool:
    _, out, into = fill(n)
    for _ in timed():
        WORLD.Allreduce(out, into)
    return into.count(3) == n


@row(PAIR)
def coll_alltoall(n: int) -> bool:
    _, out, into = fill(2 * n)
    for _ in timed():
        WORLD.Alltoall(out, into)
    return into[:n].count(1) == into[n:].count(2) == n


arguments = [os.fsencode(each) for each in sys.argv[1:]]
sys.exit(program.main(len(arguments), (ctypes.c_char_p * (len(arguments) + 1))(*arguments)))

"""generate.py SOURCE_TREE: prints the shim's wrappers, from the API table."""

import sys
from pathlib import Path

TOP = Path(sys.argv[1])
sys.path.insert(0, str(TOP / "maint/generator"))

from c_syntax import signature
from table import read_chapter

SEND = "block(sendcount, sendtype)"
RECEIVE = "block(recvcount, recvtype)"
ELEMENTS = "block(count, datatype)"
ONE = "block(1, datatype)"


def only_if(condition, span):
    return f"{condition} ? {span} : Span{{}}"


def exchanges(prefix, sent, received):
    """The spans of the collectives that have a block for each peer, or each neighbour."""
    each = f"block(recvcount, recvtype, {received})"
    return {
        f"{prefix}allgather": [SEND, each],
        f"{prefix}allgatherv": [SEND, f"blocks({received}, recvcounts, displs, recvtype)"],
        f"{prefix}alltoall": [f"block(sendcount, sendtype, {sent})", each],
        f"{prefix}alltoallv": [
            f"blocks({sent}, sendcounts, sdispls, sendtype)",
            f"blocks({received}, recvcounts, rdispls, recvtype)",
        ],
        f"{prefix}alltoallw": [
            f"blocks({sent}, sendcounts, sdispls, sendtypes)",
            f"blocks({received}, recvcounts, rdispls, recvtypes)",
        ],
    }


def at_root(span):
    return only_if("role.is_root", span)


def facing_root(span):
    return only_if("role.faces_root", span)


ORIGIN = only_if("op != MPI_NO_OP", "block(origin_count, origin_datatype)")
RESULT = "block(result_count, result_datatype)"
PACK = ["block(incount, datatype)", "block(outsize, MPI_BYTE)"]
UNPACK = ["block(insize, MPI_BYTE)", "block(outcount, datatype)"]

# The span of each buffer in order, where the table's buffer/count/type does not tell it.
SPANS = {
    "bcast": [only_if("role.is_root || role.faces_root", ELEMENTS)],
    "gather": [facing_root(SEND), at_root("block(recvcount, recvtype, role.peers)")],
    "gatherv": [facing_root(SEND), at_root("blocks(role.peers, recvcounts, displs, recvtype)")],
    "scatter": [at_root("block(sendcount, sendtype, role.peers)"), facing_root(RECEIVE)],
    "scatterv": [at_root("blocks(role.peers, sendcounts, displs, sendtype)"), facing_root(RECEIVE)],
    **exchanges("", "role.peers", "role.peers"),
    **exchanges("neighbor_", "role.outdegree", "role.indegree"),
    "reduce": [facing_root(ELEMENTS), at_root(ELEMENTS)],
    "allreduce": [ELEMENTS, ELEMENTS],
    "scan": [ELEMENTS, ELEMENTS],
    "exscan": [ELEMENTS, only_if("role.rank != 0 || sendbuf == MPI_IN_PLACE", ELEMENTS)],
    "reduce_scatter_block": [
        "block(recvcount, datatype, role.members)",
        "block(recvcount, datatype, sendbuf == MPI_IN_PLACE ? role.members : 1)",
    ],
    "reduce_scatter": [
        "block(role.scattered(recvcounts, true), datatype)",
        "block(role.scattered(recvcounts, sendbuf == MPI_IN_PLACE), datatype)",
    ],
    "reduce_local": [ELEMENTS, ELEMENTS],
    "pack": PACK,
    "pack_external": PACK,
    "unpack": UNPACK,
    "unpack_external": UNPACK,
    "psend_init": ["block(count, datatype, partitions)"],
    "precv_init": ["block(count, datatype, partitions)"],
    "get_accumulate": [ORIGIN, RESULT],
    "rget_accumulate": [ORIGIN, RESULT],
    "fetch_and_op": [only_if("op != MPI_NO_OP", ONE), ONE],
    "compare_and_swap": [ONE, ONE, ONE],
    "win_create": ["block(size, MPI_BYTE)"],
}

# Whose operations a synchronisation completes.
TARGETS = {
    **dict.fromkeys(["unlock", "flush", "flush_local"], "rank"),
    **dict.fromkeys(
        ["fence", "complete", "unlock_all", "flush_all", "flush_local_all"], "Synchronisation::kAll"
    ),
    **dict.fromkeys(
        ["post", "start", "wait", "test", "lock", "lock_all", "sync"], "Synchronisation::kNone"
    ),
}

# What a call on requests does before the library's function, and what it returns.
ON_REQUESTS = {
    "start": ("call.start();", "{}"),
    "startall": ("call.start();", "{}"),
    "request_free": ("", "call.freed({})"),
    "pready": ("call.ready(partition, partition);", "{}"),
    "pready_range": ("call.ready(partition_low, partition_high);", "{}"),
    "pready_list": (
        "for (int i = 0; partitions && i < length; ++i) call.ready(partitions[i], partitions[i]);",
        "{}",
    ),
    "parrived": ("", "call.arrived({}, partition, flag)"),
}


def with_buffers(function, names, buffers):
    name = function.implementation
    spans = SPANS.get(name) or ["block({1}, {2})".format(*each.names) for each in buffers]
    lines = ["Call call(__func__);"]
    if any("role." in span for span in spans):
        lines.append(f"const Role role(comm{', root' if 'root' in names else ''});")
    for buffer, span in zip(buffers, spans, strict=True):
        lines.append(f"call.add({buffer.name}, [&] {{ return {span}; }});")
    lines.append("call.mirror();")
    if name == "win_create":
        return lines, "call.until_free({}, win)"
    if name.endswith("_begin"):
        return lines, "call.until_end({}, fh)"
    if "partitions" in names:
        return lines, "call.until_partitions({}, request, partitions, count, datatype)"
    result = "call.until_flush({}, win, target_rank)" if "win" in names else "{}"
    if "request" in names:
        return lines, f"call.until_request({result}, request, {int('_init' in function.name)})"
    return lines, result if "win" in names else "call.done({})"


def on_requests(function, names, requests):
    name = function.implementation
    first = requests.name if requests.length or requests.direction != "in" else "&request"
    lines = [f"Requests call(__func__, {requests.length or 1}, {first});"]
    if name in ON_REQUESTS:
        return [*lines, ON_REQUESTS[name][0]], ON_REQUESTS[name][1]
    outputs = [
        next((each for each in choices if each in names), "nullptr")
        for choices in (["flag"], ["outcount"], ["index", "indices"])
    ]
    return lines, f"call.tested({{}}, {int(requests.direction != 'in')}, {', '.join(outputs)})"


def body(function, names):
    """The lines before the library's function, and the result with {} for its call."""
    name = function.implementation
    kinds = ("data", "buffer", "pointer") if name in SPANS else ("data",)
    if buffers := [each for each in function.parameters if each.kind.name in kinds]:
        return with_buffers(function, names, buffers)
    requests = [each for each in function.parameters if each.kind.name == "request"]
    if requests and (name in ON_REQUESTS or name.startswith(("wait", "test", "request_get_stat"))):
        return on_requests(function, names, requests[0])
    if name == "win_free":
        line = "Synchronisation call(__func__, win ? *win : MPI_WIN_NULL, Synchronisation::kAll);"
        return [line], "call.freed({})"
    if name.startswith("win_") and name[4:] in TARGETS:
        return [f"Synchronisation call(__func__, win, {TARGETS[name[4:]]});"], "call.done({})"
    if name.endswith("_end"):
        return ["SplitEnd call(__func__, fh, const_cast<const void**>(&buf));"], "call.done({})"
    if name in ("barrier", "probe", "iprobe", "mprobe", "improbe", "cancel"):
        return ["const ContextWatch watch(__func__);"], "{}"
    return None


print('#include "gpu/shim/call.hpp"\n\nusing namespace shim;\n#pragma GCC visibility push(default)')
for chapter in ("pt2pt", "partitioned", "collective", "datatype", "rma", "io"):
    for function in read_chapter(TOP / f"maint/api/{chapter}.txt").functions:
        names = [name for each in function.c_parameters for name in each.names]
        if function.name.startswith("MPI_") and (wrapper := body(function, names)):
            lines, result = wrapper
            lines.append(f"return {result.format(f'P{function.name}(' + ', '.join(names) + ')')};")
            print(f"\n{signature(function)} {{", *lines, sep="\n  ", end="\n}\n")
print("#pragma GCC visibility pop")

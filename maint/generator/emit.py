"""The text of the generated files."""

from __future__ import annotations

import re
from collections.abc import Callable

from c_syntax import signature
from conversion import Conversion, convert, local
from kinds import Family
from table import Chapter, Function, Parameter

_NOTICE = "/* Generated from maint/api. Do not edit. */"


def generated_file(*lines: str) -> str:
    return "\n".join([_NOTICE, *lines, ""])


def prototypes(functions: list[Function]) -> str:
    return generated_file(
        "#ifndef TERN_MPI_FUNCTIONS_H",
        "#define TERN_MPI_FUNCTIONS_H",
        "#include <tern/mpi_defs.h>",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        *(f"TERN_PUBLIC {signature(f, prefix)};" for prefix in ("", "P") for f in functions),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    )


def _passed(function: Function) -> list[Conversion]:
    """What the implementation takes, in order."""
    passed = [convert(parameter, function) for parameter in function.parameters]
    if "told" in function.marks:
        passed.append(Conversion("bool large", str(function.large).lower()))
    if function.form:
        passed.append(Conversion("Form form", f"Form::{function.form}"))
    return [conversion for conversion in passed if conversion.declaration]


def _declaration(function: Function) -> str:
    parameters = ", ".join(conversion.declaration for conversion in _passed(function))
    result = "ch3::Request*" if function.form else function.returns or "void"
    return f"{result} {function.implementation}({parameters});"


def header(chapter: Chapter) -> str:
    headers = {p.kind.header for f in chapter.functions for p in f.parameters if not p.raw} - {""}
    if any("tool" in function.marks for function in chapter.functions):
        headers = {"mpi/tools/entry.hpp"}
    return generated_file(
        "#pragma once",
        '#include "mpi/arguments/checks.hpp"',
        *(f'#include "{name}"' for name in sorted(headers)),
        "namespace tern::mpi {",
        *dict.fromkeys(map(_declaration, chapter.functions)),
        "}",
    )


def _error_target(function: Function) -> str:
    """The first object that has a handler chooses it, or else a handler argument."""
    if "fileless" in function.marks:
        return "Via::file, 0"
    for kinds in (("comm", "session", "win", "file"), ("errhandler",)):
        for p in function.parameters:
            if p.kind.name not in kinds or p.raw or p.direction == "out":
                continue
            number = p.kind.to_int.format(p.name if p.direction == "in" else f"*{p.name}")
            if p.direction == "in":
                return f"Via::{p.kind.name}, {number}"
            if p.kind.name != "errhandler":
                return f"Via::{p.kind.name}, {p.name} == nullptr ? 0 : {number}"
    return "Via::comm, MPI_COMM_NULL"


def _check_order(parameter: Parameter) -> int:
    """Ranks are checked against the communicator, and arrays against their lengths."""
    return 0 if parameter.kind.name == "comm" else 2 if parameter.length else 1


def _takes_memory(function: Function) -> bool:
    """Whether it makes or adds to an object. Transfers are checked when their pool grows."""
    makes = any(p.direction == "out" and p.kind.family is Family.OBJECT for p in function.parameters)
    adds = re.search(r"_(set_attr|Info_set|Add_error|attach$)", function.name) is not None
    asks = re.search(r"_get_(errhandler|parent)", function.name) is not None
    return (makes and not asks) or adds or function.form in ("nonblocking", "persistent")


def _lock(function: Function) -> list[str]:
    """A `channel` call holds the channels of its first communicator, window or requests."""
    if "unlocked" in function.marks:
        return []
    if "reads" in function.marks:
        return ["const ch3::ReadLock locked;"]
    if "channel" not in function.marks:
        return ["const ch3::Locked locked;"]
    chosen: list[str] = []
    for p in function.parameters:
        if p.direction == "out":
            continue
        if p.kind.name == "comm":
            chosen = [p.name, *(t.name for t in function.parameters if "tag" in t.kind.name)]
        elif p.kind.name == "win":
            chosen = ["ChannelLock::OfWindow{}", p.name]
        elif p.kind.name in ("request", "message"):
            first = p.name if p.length or p.direction != "in" else f"&{p.name}"
            chosen = ["ChannelLock::OfRequests{}", p.length or "1", first]
        if chosen:
            break
    return [f"const ChannelLock locked{{{', '.join(chosen)}}};"]


def _body(function: Function) -> list[str]:
    arguments = ", ".join(conversion.argument for conversion in _passed(function))
    call = f"tern::mpi::{function.implementation}({arguments});"
    if function.returns:
        return [f"return {call}"]
    if function.form in ("nonblocking", "persistent"):
        call = f"{local(function.c_parameters[-1])} = {call}"
    if function.form == "persistent":
        call = f"static_cast<void>({local(function.c_parameters[-2])}); {call}"
    conversions = [convert(p, function) for p in sorted(function.c_parameters, key=_check_order)]
    in_order = [convert(p, function) for p in function.c_parameters]
    ready = "check_ready();"
    report = f'report("{function.name}", caught, {_error_target(function)})'
    if "tool" in function.marks:
        ready, report = "check_tools_ready();", "tool_error(caught)"
    steps = [
        *([] if "anytime" in function.marks else [ready]),
        *(line for conversion in conversions for line in conversion.checks),
        *(["check_reserve();"] if _takes_memory(function) else []),
        *(line for conversion in in_order for line in conversion.before),
        call,
        *(line for conversion in in_order for line in conversion.after),
        "return MPI_SUCCESS;",
    ]
    return [
        *_lock(function),
        "try {",
        *(f"  {step}" for step in steps),
        "} catch (const std::exception& caught) {",
        f"  return {report};",
        "}",
    ]


def _definition(function: Function, head: str, body: list[str]) -> str:
    hot = "[[gnu::flatten]] " if "hot" in function.marks and not function.large else ""
    return "\n".join([f"{hot}{head} {{", *(f"  {line}" for line in body), "}\n"])


def native_name(function: Function) -> str:
    """Of the hidden entry point, which the exported ones of both ABIs call."""
    return f"native::{function.name.removeprefix('MPI_')}"


def _native_signature(function: Function) -> str:
    name = native_name(function).removeprefix("native::")
    return signature(function).replace(function.name, name, 1).replace(", ...", "")


def native_header(functions: list[Function]) -> str:
    return generated_file(
        "#pragma once",
        "#include <tern/mpi_defs.h>",
        "// NOLINTBEGIN(readability-identifier-naming): the names are the standard's.",
        "namespace tern::native {",
        *(f"{_native_signature(f)};" for f in functions),
        "}",
        "// NOLINTEND(readability-identifier-naming)",
    )


def exported(function: Function, body: list[str], head: Callable[[Function, str], str]) -> str:
    """The PMPI_ function, and its weak alias."""
    alias = f'[[gnu::weak, gnu::alias("P{function.name}")]] {head(function, "")};\n'
    return _definition(function, head(function, "P"), body) + alias


def _forwarding(function: Function) -> str:
    passed = [p for p in function.c_parameters if p.kind.family is not Family.VARARGS]
    arguments = ", ".join(name for p in passed for name in p.names)
    call = f"const auto answer = tern::{native_name(function)}({arguments});"
    # No tail call: a report of a stuck job finds the call's name by this function's frame.
    return exported(function, [call, 'asm volatile("");', "return answer;"], signature)


def native_exports(functions: list[Function]) -> str:
    return generated_file(
        "#include <mpi.h>",
        '#include "binding/generated/native.hpp"',
        'extern "C" {\n',
        *map(_forwarding, functions),
        "}",
    )


def _entry_point(function: Function) -> str:
    return _definition(function, _native_signature(function), _body(function))


def source(chapter: Chapter) -> str:
    return generated_file(
        f'#include "api/{chapter.name}.hpp"',
        '#include "binding/entry.hpp"',
        "namespace tern::native {",
        "using namespace mpi;",
        "using namespace binding;\n",
        *map(_entry_point, chapter.functions),
        "}",
    )

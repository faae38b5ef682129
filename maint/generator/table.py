"""Reads a chapter of the API table, and expands each row into the C functions it stands for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kinds import Kind, kind_named

_PARAMETER = re.compile(
    r"(?P<raw>raw )?(?:(?P<direction>out|inout|free) )?(?P<kind>\w+)(?P<optional>\?)?"
    r"(?: (?P<name>\w+(?:/\w+/\w+)?))?(?:\[(?P<length>[\w+]+)\])?"
)
_MARKS = {"anytime", "as", "channel", "fileless", "forms", "hot", "large", "reads", "returns",
          "told", "tool", "unlocked"}


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    names: tuple[str, ...]  # three for `data`, and otherwise one
    direction: str  # in, out, inout or free
    length: str  # empty for a scalar
    raw: bool
    optional: bool

    @property
    def name(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Function:
    name: str
    implementation: str
    parameters: tuple[Parameter, ...]
    marks: frozenset[str]
    returns: str = ""  # a C type; empty if the result is an error code
    large: bool = False  # a _c twin
    form: str = ""  # of a collective: blocking, nonblocking or persistent

    @property
    def c_parameters(self) -> tuple[Parameter, ...]:
        return self.parameters + _FORM_PARAMETERS.get(self.form, ())


@dataclass(frozen=True)
class Chapter:
    name: str
    functions: list[Function]


class TableError(Exception):
    pass


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"'{text}' is not '[raw] [out|inout|free] kind[?] [name][[length]]'")
    names = tuple((match["name"] or match["kind"]).split("/"))
    if (match["kind"] == "data") != (len(names) == 3):
        raise ValueError(f"'{text}': data, and no other kind, is named buffer/count/type")
    return Parameter(
        kind=kind_named(match["kind"]),
        names=names,
        direction=match["direction"] or "in",
        length=match["length"] or "",
        raw=bool(match["raw"]),
        optional=bool(match["optional"]),
    )


_FORM_PARAMETERS = {
    "nonblocking": (_parameter("out request"),),
    "persistent": (_parameter("info?"), _parameter("out request")),
}


def rows_of(path: Path) -> list[tuple[int, str]]:
    """Each row with its line number. An indented line continues the row above."""
    rows: list[tuple[int, str]] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        text = " ".join(line.partition("#")[0].split())
        if text and line[0].isspace() and rows:
            rows[-1] = (rows[-1][0], f"{rows[-1][1]} {text}")
        elif text:
            rows.append((number, text))
    return rows


def _c_name(name: str) -> str:
    return name if name.startswith("MPIX_") else f"MPI_{name}"


def _forms(function: Function) -> Iterator[Function]:
    if "forms" not in function.marks:
        yield function
        return
    yield replace(function, form="blocking")
    yield replace(function, form="nonblocking", name=f"MPI_I{function.name[4:].lower()}")
    yield replace(function, form="persistent", name=f"{function.name}_init")


def _expand(row: str, chapter_marks: set[str]) -> Iterator[Function]:
    head, colon, tail = row.partition(":")
    if not colon or not head.strip():
        raise ValueError("a row is 'Name [marks]: parameters' or 'Name = Other_name'")
    name, *words = head.split()
    marks = {word.partition("=")[0]: word.partition("=")[2] for word in words}
    if unknown := marks.keys() - _MARKS:
        raise ValueError(f"'{min(unknown)}' is not one of the marks {sorted(_MARKS)}")
    function = Function(
        name=_c_name(name),
        implementation=marks.get("as", name.removeprefix("MPIX_").lower()),
        parameters=tuple(_parameter(text.strip()) for text in tail.split(",") if text),
        marks=frozenset(marks.keys() | chapter_marks),
        returns=kind_named(marks["returns"]).c_type if "returns" in marks else "",
    )
    kinds = {parameter.kind.name for parameter in function.parameters}
    if kinds & {"dest", "source", "root"} and "comm" not in kinds:
        raise ValueError("a dest, source or root needs a comm to be checked against")
    for form in _forms(function):
        yield form
        if "large" in marks:
            yield replace(form, name=f"{form.name}_c", large=True)


def _alias(row: str, earlier: dict[str, Function]) -> Function:
    name, original = map(_c_name, row.split(" = "))
    if original not in earlier:
        raise ValueError(f"{original} is not defined above")
    return replace(earlier[original], name=name)


def read_chapter(path: Path) -> Chapter:
    functions: dict[str, Function] = {}
    marks: set[str] = set()
    for number, row in rows_of(path):
        if row == "tool":
            marks.add(row)
            continue
        try:
            for function in [_alias(row, functions)] if " = " in row else _expand(row, marks):
                if functions.setdefault(function.name, function) is not function:
                    raise ValueError(f"{function.name} is defined twice")
        except ValueError as error:
            raise TableError(f"{path}:{number}: {error}") from error
    return Chapter(path.stem, list(functions.values()))

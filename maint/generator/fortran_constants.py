"""Fortran's constants and handle types, from the definitions in the C header."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fortran_arguments import HANDLES

_DEFINE = re.compile(
    r"^#define (?P<name>MPIX?_\w+) \(*(?:(?P<type>MPI_\w+)\))?\(?(?P<value>-?\w+)\)*$", re.MULTILINE
)
_KEYS = re.compile(
    "MPI_(TAG_UB|HOST|IO|WTIME_IS_GLOBAL|UNIVERSE_SIZE|LASTUSEDCODE|APPNUM"
    "|WIN_(BASE|SIZE|DISP_UNIT|CREATE_FLAVOR|MODEL))"
)


@dataclass(frozen=True)
class Constant:
    type: str  # in C
    value: int


def read_constants(header: str) -> dict[str, Constant]:
    found = {"MPI_INTEGER_KIND": Constant("int", 4)}
    found |= {f"MPI_{kind}_KIND": Constant("int", 8) for kind in ("ADDRESS", "COUNT", "OFFSET")}
    for match in _DEFINE.finditer(header):
        name, text = match["name"], match["value"]
        if text in found:
            found[name] = found[text]
        if name.startswith("MPI_T_") or not text.lstrip("-")[0].isdigit():
            continue
        value = (int(text, 0) + 2**31) % 2**32 - 2**31
        if name.startswith("MPI_MAX_"):
            value -= 1  # There is no terminator.
        elif _KEYS.fullmatch(name) or name in ("MPI_F_SOURCE", "MPI_F_TAG", "MPI_F_ERROR"):
            value += 1  # MPICH's ABI has these keys odd in C and even in Fortran.
        found[name.replace("MPI_F_", "MPI_", 1)] = Constant(match["type"] or "int", value)
    return found


def _integer(constant: Constant) -> str:
    return "INTEGER(KIND=MPI_OFFSET_KIND)" if constant.type == "MPI_Offset" else "INTEGER"


def fixed_form(constants: dict[str, Constant]) -> Iterator[str]:
    """Lines that are valid in free form too."""
    for name, constant in constants.items():
        yield f"      {_integer(constant)} {name}"
        yield f"      PARAMETER ({name}={constant.value})"


def typed(constants: dict[str, Constant]) -> Iterator[str]:
    for name, constant in constants.items():
        if constant.type in HANDLES:
            yield f"type({constant.type}), parameter :: {name} = {constant.type}({constant.value})"
        else:
            yield f"{_integer(constant)}, parameter :: {name} = {constant.value}"


_OPERATORS = {"eq": "==", "neq": "/="}


def handle_types() -> Iterator[str]:
    for handle in HANDLES:
        yield f"type, bind(C), public :: {handle}\n  integer(c_int) :: MPI_VAL\nend type"


def operator_interfaces() -> Iterator[str]:
    for suffix, operator in _OPERATORS.items():
        yield f"interface operator({operator})"
        yield from (f"  module procedure {handle}_{suffix}" for handle in HANDLES)
        yield "end interface"


def operators() -> Iterator[str]:
    for suffix, operator in _OPERATORS.items():
        for handle in HANDLES:
            yield f"elemental logical function {handle}_{suffix}(x, y)"
            yield f"  type({handle}), intent(in) :: x, y"
            yield f"  {handle}_{suffix} = x%MPI_VAL {operator} y%MPI_VAL"
            yield "end function"

"""How a function of the table is declared in C."""

from __future__ import annotations

from kinds import Family
from table import Function, Parameter

_ALWAYS_POINTERS = (Family.ADDRESS, Family.DATA, Family.STRING, Family.STATUS)
# The standard leaves these without const, even as inputs.
_NEVER_CONST = ("pointer", "words")


def c_type(parameter: Parameter, large: bool = False) -> str:
    kind = parameter.kind
    base = kind.large_type if large and kind.large_type else kind.c_type
    if kind.family is Family.CALLBACK or parameter.direction != "in":
        return f"{base}*"
    if parameter.length or kind.family in _ALWAYS_POINTERS:
        return f"{base}*" if kind.name in _NEVER_CONST else f"const {base}*"
    return base


def c_declaration(parameter: Parameter, large: bool = False) -> str:
    if parameter.kind.family is Family.VARARGS:
        return "..."
    if parameter.kind.name == "range":
        return f"int {parameter.name}[][3]"
    first = f"{c_type(parameter, large)} {parameter.name}"
    if parameter.kind.family is Family.DATA:
        _, count, datatype = parameter.names
        return f"{first}, {'MPI_Count' if large else 'int'} {count}, MPI_Datatype {datatype}"
    return first


def signature(function: Function, prefix: str = "") -> str:
    parameters = ", ".join(c_declaration(p, function.large) for p in function.c_parameters)
    return f"{function.returns or 'int'} {prefix}{function.name}({parameters or 'void'})"

"""The interface blocks of the modules mpi and mpi_f08."""

from __future__ import annotations

from collections.abc import Iterator

from fortran_arguments import NUMBERS, Argument
from fortran_procedures import Procedure


def _declaration(dummy: Argument, modern: bool) -> Iterator[str]:
    attributes = [dummy.type]
    if modern and dummy.intent:
        attributes.append(f"intent({dummy.intent})")
    described = dummy.shape == "(..)"
    if dummy.asynchronous and (modern or described):
        attributes.append("asynchronous")
    unchecked = not described and dummy.type == "type(*)"
    if dummy.asynchronous or unchecked:
        # Otherwise gfortran assumes that no later call, such as MPI_Wait, touches the argument.
        attributes.append("target")
    if unchecked:
        yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {dummy.name}"
    yield f"{', '.join(attributes)} :: {dummy.name}{dummy.shape}"


def _body(procedure: Procedure, prefix: str) -> Iterator[str]:
    """PMPI names get bodies too: gfortran misplaces arguments declared by PROCEDURE(other)."""
    name = prefix + procedure.specific
    binding = f" bind(C, name='{prefix.lower()}{procedure.label}')" * bool(procedure.label)
    unit = "function" if procedure.result else "subroutine"
    names = [dummy.name for dummy in procedure.dummies] + ["ierror"] * procedure.has_ierror
    yield f"  {unit} {name}({', '.join(names)}){binding}"
    yield "    import"
    for dummy in procedure.dummies:
        yield from (f"    {line}" for line in _declaration(dummy, procedure.modern))
    if procedure.result:
        yield f"    {NUMBERS[procedure.result]} :: {name}"
    elif procedure.has_ierror:
        yield f"    integer{', optional, intent(out)' * procedure.modern} :: ierror"
    yield f"  end {unit}"


def interfaces(procedures: list[Procedure]) -> Iterator[str]:
    modern = procedures[0].modern
    generics: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        generics.setdefault(procedure.generic, []).append(procedure)
    for prefix in ("", "P"):
        for generic, members in generics.items():
            yield f"interface {prefix}{generic}" if modern or len(members) > 1 else "interface"
            for member in members:
                yield from _body(member, prefix)
            yield "end interface"

"""Which of the table's functions Fortran has, and under what names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fortran_arguments import MPI_1, Argument, arguments, keeps_buffers
from kinds import Family
from table import Chapter, Function

_C_ONLY = re.compile(
    "MPI_(T_.*|Abi_.*|.*_(c2f|f2c|c2f08|f082c|toint|fromint))|MPIX_(?!GPU_query_support).*"
)
_WITHOUT_IERROR = ("MPI_Pcontrol", "MPI_F_sync_reg")


@dataclass(frozen=True)
class Procedure:
    function: Function
    modern: bool  # of mpi_f08, rather than of mpif.h and the mpi module
    arguments: list[Argument]  # in C's order, with those that Fortran lacks

    @property
    def dummies(self) -> list[Argument]:
        """Fortran's arguments, but for ierror."""
        return [argument for argument in self.arguments if argument.type]

    @property
    def result(self) -> str:
        """The C type of a function; empty for a subroutine."""
        return "" if self.function.name in _WITHOUT_IERROR else self.function.returns

    @property
    def has_ierror(self) -> bool:
        return not self.result and self.function.name not in _WITHOUT_IERROR

    @property
    def label(self) -> str:
        """Its BIND(C) name, if it has one. Only with that does gfortran make no temporary of a
        section such as a(:)%x, which would not outlast the call."""
        described = any(dummy.shape == "(..)" for dummy in self.dummies)
        return f"{self.specific.lower()}_cfi" * (described and keeps_buffers(self.function))

    @property
    def specific(self) -> str:
        if not self.modern:
            has_pointer = any(dummy.type == "type(c_ptr)" for dummy in self.dummies)
            return f"{self.function.name}{'_cptr' * has_pointer}"
        has_buffer = any(dummy.type == "type(*)" for dummy in self.dummies)
        return f"{self.function.name}_f08{'ts' * has_buffer}"

    @property
    def generic(self) -> str:
        """Fortran cannot choose between procedures by their callbacks, so those keep their _c."""
        if any(p.kind.family is Family.CALLBACK for p in self.function.parameters):
            return self.function.name
        return self.function.name.removesuffix("_c")


def _functions(chapters: list[Chapter]) -> Iterator[Function]:
    for function in (f for chapter in chapters for f in chapter.functions):
        if not _C_ONLY.fullmatch(function.name):
            yield function
        if function.name == "MPI_Get_address":
            buffer = replace(function.parameters[0], names=("buf",), direction="inout")
            yield replace(function, name="MPI_F_sync_reg", parameters=(buffer,))


def _forms(procedure: Procedure) -> Iterator[Procedure]:
    """In the mpi module, what gives memory has a second form, for TYPE(C_PTR)."""
    yield procedure
    if not procedure.modern and any(dummy.name == "baseptr" for dummy in procedure.dummies):
        listed = [
            replace(argument, type="type(c_ptr)") if argument.name == "baseptr" else argument
            for argument in procedure.arguments
        ]
        yield replace(procedure, arguments=listed)


def procedures(chapters: list[Chapter], interface: str) -> list[Procedure]:
    """Those of "mpif.h", "mpi" or "mpi_f08"."""
    modern = interface == "mpi_f08"
    found: dict[tuple[str, ...], Procedure] = {}
    for function in _functions(chapters):
        if MPI_1.fullmatch(function.name) if modern else function.name.endswith("_c"):
            continue
        described = modern or (interface == "mpi" and keeps_buffers(function))
        listed = [
            a for p in function.c_parameters for a in arguments(p, function, modern, described)
        ]
        for procedure in _forms(Procedure(function, modern, listed)):
            # The wide kinds are all one, so a _c twin that only swaps them would be ambiguous.
            types = (re.sub(r"MPI_\w+_KIND", "8", dummy.type) for dummy in procedure.dummies)
            found.setdefault((procedure.generic, *types), procedure)
    return list(found.values())

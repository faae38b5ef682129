"""The C++ entry points behind all three Fortran interfaces.

mpi_send_ calls MPI_Send and pmpi_send_ calls PMPI_Send, so a profiler sees a call once, whether it
wraps C's name, Fortran's or both.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from fortran_arguments import Argument, gives_request
from fortran_procedures import Procedure

# Functions that src/fortran makes the call for, as it must translate callbacks or attributes.
_GO_BETWEENS = {
    "MPI_(.*_create_keyval|Keyval_create)": "create_keyval",
    "MPI_(Comm_set_attr|Attr_put)": "set_comm_attribute",
    "MPI_Type_set_attr": "set_type_attribute",
    "MPI_Win_set_attr": "set_win_attribute",
    "MPI_(.*_get_attr|Attr_get)": "get_attribute",
    "MPI_Grequest_start": "start_generalized",
    "MPI_Register_datarep(_c)?": "register_datarep",
    "MPI_(Op_create(_c)?|.*_create_errhandler|Errhandler_create)": "with_same_callback",
}


def _call(procedure: Procedure, prefix: str) -> str:
    name = procedure.function.name
    passed = [argument.passed for argument in procedure.arguments]
    for pattern, go_between in _GO_BETWEENS.items():
        if re.fullmatch(pattern, name):
            return f"{go_between}({prefix}{name}, {', '.join(passed)})"
    return f"{prefix}{name}({', '.join(passed)})"


def _refusal(procedure: Procedure) -> str:
    """Reports an array section that the call cannot take."""
    for argument in procedure.dummies:
        subject = re.fullmatch(r"type\(MPI_(Comm|Win|File|Session)\)", argument.type)
        if subject and argument.intent == "in":
            return f"sections.refuse(PMPI_{subject[1]}_call_errhandler, {argument.passed})"
    return "sections.refuse(PMPI_Comm_call_errhandler, MPI_COMM_SELF)"


def _body(procedure: Procedure, prefix: str) -> list[str]:
    function, call = procedure.function, _call(procedure, prefix)
    if function.name == "MPI_F_sync_reg":
        return []  # A compiler must assume that an external procedure changed the buffer.
    if not procedure.has_ierror:
        return [f"return {call};" if procedure.result else f"{call};"]
    before = [line for argument in procedure.arguments for line in argument.before]
    after = [line for argument in procedure.arguments for line in argument.after]
    if any("sections." in line for line in before):
        call = f"sections.refused() ? {_refusal(procedure)} : {call}"
    if "sections." in call:
        before.insert(0, "Sections sections;")
        if gives_request(function):
            after.append("sections.give_to(*request, code);")
    steps = [*before, f"const int code = {call};", *after]
    return [*steps, "if (ierror != nullptr) *ierror = code;"]


def _parameters(procedure: Procedure) -> str:
    """gfortran passes the lengths of strings last."""
    dummies: list[Argument] = procedure.dummies
    listed = [f"{dummy.c_type} {dummy.name}" for dummy in dummies]
    listed += ["int* ierror"] * procedure.has_ierror
    listed += [f"size_t {dummy.name}_length" for dummy in dummies if dummy.is_text]
    return ", ".join(listed)


def _symbols(procedure: Procedure, prefix: str) -> Iterator[str]:
    """gfortran's own spelling comes first. The others are those that MPICH exports."""
    name = f"{prefix}{procedure.specific}".lower()
    yield f"{name}_"
    if not procedure.modern:
        yield from (name, f"{name}__", name.upper())
        return
    spellings = {name, re.sub("_c_(f08(ts)?)$", r"_\1_large", name)}
    if prefix:
        spellings |= {re.sub("^(pmpix?)_", r"\1r_", spelling) for spelling in spellings}
    yield from (f"{spelling}_" for spelling in sorted(spellings - {name}))
    if name in ("mpi_status_f2f08_f08", "mpi_status_f082f_f08"):
        yield f"__mpi_f08_types_MOD_{name.removesuffix('_f08')}"


def _labelled(procedure: Procedure, prefix: str) -> str:
    """It calls the plain procedures, which are those that profilers replace."""
    name = f"{prefix}{procedure.function.name}".lower()
    buffers = [dummy.name for dummy in procedure.dummies if dummy.shape == "(..)"]

    def call(target: str, buffer: str) -> str:
        names = [dummy.name for dummy in procedure.dummies]
        passed = (buffer.format(each) if each in buffers else each for each in names)
        return f"{target}({', '.join(passed)}, ierror);"

    lines = [f"Descriptor the_{each};\n  convert(*{each}, the_{each});" for each in buffers]
    lines.append(call(f"{name}_f08ts_", "&the_{}"))
    if not procedure.modern:
        whole = " && ".join(f"{each}->contiguous()" for each in buffers)
        lines.insert(0, f"if ({whole}) return {call(f'{name}_', '{}->base')}")
    parameters = _parameters(procedure).replace("Descriptor*", "const CDescriptor*")
    body = "".join(f"  {line}\n" for line in lines)
    return f"void {prefix.lower()}{procedure.label}({parameters}) {{\n{body}}}"


def entry_points(procedures: list[Procedure], of_modules: list[Procedure]) -> list[str]:
    lines = [
        '#include "fortran/entry.hpp"',
        '#pragma GCC diagnostic ignored "-Wunused-parameter"',
        "using namespace tern::fortran;",
        'extern "C" {',
    ]
    # Without a buffer, mpi_f08 passes just what mpif.h does, and one function serves both.
    defined: dict[tuple[str, str], str] = {}
    for procedure in procedures:
        for prefix in ("", "P"):
            body = "".join(f"  {line}\n" for line in _body(procedure, prefix))
            text = f"({_parameters(procedure)}) {{\n{body}}}"
            symbols = list(_symbols(procedure, prefix))
            target = defined.setdefault((prefix + procedure.function.name, text), symbols[0])
            if target == symbols[0]:
                lines.append(f"{procedure.result or 'void'} {target}{text}")
            lines += [f"TERN_ALIAS({symbol}, {target});" for symbol in symbols if symbol != target]
    lines += [_labelled(each, prefix) for each in of_modules if each.label for prefix in ("", "P")]
    return [*lines, "}"]

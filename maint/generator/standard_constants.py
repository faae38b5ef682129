"""Reads the standard ABI's constants, and writes them for users and for the library."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from c_syntax import signature
from emit import generated_file
from table import Function, TableError, rows_of

_MARKS = {"apart", "bits", "enum", "for", "handle"}
_TOOL_HANDLES = "enum cvar_handle pvar_handle pvar_session event_registration event_instance"


@dataclass(frozen=True)
class ConstantFamily:
    name: str
    marks: dict[str, str]
    values: dict[str, str]

    @property
    def translator(self) -> str:
        """The C++ type that translates its members."""
        return _camel_case(self.name)


def _camel_case(name: str) -> str:
    return name.title().replace("_", "")


def read_families(path: Path) -> list[ConstantFamily]:
    families = []
    for number, row in rows_of(path):
        head, _, tail = row.partition(":")
        name, *words = head.split() or [""]
        marks = {word.partition("=")[0]: word.partition("=")[2] for word in words}
        members = [member.split() for member in tail.split(",")]
        if marks.keys() - _MARKS or any(len(member) != 2 for member in members):
            raise TableError(f"{path}:{number}: a row is 'family [marks]: NAME value, ...'")
        families.append(ConstantFamily(name, marks, {key: value for key, value in members}))
    return families


def _definitions(family: ConstantFamily) -> list[str]:
    if enum := family.marks.get("enum"):
        members = ",\n".join(f"  {name} = {value}" for name, value in family.values.items())
        return [f"\ntypedef enum {enum} {{\n{members}\n}} {enum};"]
    if handle := family.marks.get("handle"):
        return [
            f"\ntypedef struct MPI_ABI_{handle.removeprefix('MPI_')}* {handle};",
            *(f"#define {name} (({handle}){value})" for name, value in family.values.items()),
        ]
    return [""] + [
        f"#define {name} {value if value[0].isalnum() else f'({value})'}"
        for name, value in family.values.items()
    ]


def public_header(families: list[ConstantFamily], functions: list[Function], native: str) -> str:
    """`native` is the text of mpi_defs.h, whose callback and extension types suit both ABIs."""
    callbacks = re.findall(r"^typedef \w+ MPI_\w+_(?:function|fn)(?:_c)?\b[^;]*;", native, re.M)
    extensions = re.findall(r"^typedef struct MPIX_\w+ {[^}]*} \w+;", native, re.M)
    extensions += re.findall(r"^#define MPIX_(?:GPU|CUDA)_.*", native, re.M)
    return generated_file(
        "/* Tern MPI: the C interface of MPI 5.0, with the standard ABI. */",
        # The native header's guard, so that a program never gets both.
        "#ifndef MPI_INCLUDED\n#define MPI_INCLUDED\n#include <stdint.h>\n#define TERN_MPI 1",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        "#pragma GCC visibility push(default)\n",
        "typedef intptr_t MPI_Aint;\ntypedef int64_t MPI_Offset;\ntypedef int64_t MPI_Count;",
        "typedef struct {\n  int MPI_SOURCE;\n  int MPI_TAG;\n  int MPI_ERROR;",
        "  int MPI_internal[5];\n} MPI_Status;",
        *(f"typedef struct MPI_T_{name}_t* MPI_T_{name};" for name in _TOOL_HANDLES.split()),
        *(line for family in families for line in _definitions(family)),
        "",
        *(text for text in callbacks if "MPI_Handler_function" not in text),
        *extensions,
        "",
        *(f"{signature(function, prefix)};" for prefix in ("", "P") for function in functions),
        "\n#pragma GCC visibility pop",
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    )


def _pairs(name: str, values: dict[str, str]) -> str:
    pairs = "".join(f"    {{{value}, {native}}},\n" for native, value in values.items())
    return f"inline constexpr Pair k{name}[] = {{\n{pairs}}};"


def _translation(family: ConstantFamily) -> list[str]:
    if "apart" in family.marks:
        numbers = {name: value.rpartition(")")[2] for name, value in family.values.items()}
        return [
            f"inline constexpr int k{_camel_case(name.removeprefix('MPI_'))} = {number};"
            for name, number in numbers.items()
            if not number.startswith("MPI_")
        ]
    if "handle" in family.marks:
        template = "Handles"
    elif all(value.startswith("-") for value in family.values.values()):
        template = "Sentinels"
    else:
        template = "Bits" if "bits" in family.marks else "Numbers"
    enum = f", {family.marks['enum']}" if "enum" in family.marks else ""
    return [
        _pairs(family.translator, family.values),
        f"using {family.translator} = {template}<k{family.translator}{enum}>;",
    ]


def translation_header(families: list[ConstantFamily]) -> str:
    handles = [f for f in families if "handle" in f.marks and "apart" not in f.marks]
    return generated_file(
        "#pragma once",
        '#include "binding/standard/families.hpp"',
        "namespace tern::standard {",
        *(line for family in families for line in _translation(family)),
        _pairs("AllHandles", {name: value for f in handles for name, value in f.values.items()}),
        "}",
    )

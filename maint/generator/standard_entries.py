"""The entry points of the standard ABI. Each translates its arguments and calls the native one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from c_syntax import signature
from emit import exported, generated_file, native_name
from kinds import Family
from standard_constants import ConstantFamily
from table import Function, Parameter, TableError

# Fortran's conversions, what MPI 3.0 removed, and MPICH's streams.
_ABSENT = re.compile(
    r"MPI_(\w+_(c|f|f08)2(c|f|f08)|Address|Errhandler_(create|get|set)"
    r"|Type_(hvector|hindexed|struct|extent|lb|ub))"
    r"|MPIX_(Stream_\w+|Comm_get_stream|\w+_enqueue(_c)?|Info_set_hex|Request_watch)"
)
# These go through a function of src/binding/standard/adapters.hpp.
_ADAPTERS = {
    r"MPI_(\w+_create_keyval|Keyval_create)": "create_keyval",
    r"MPI_(Comm_get_attr|Win_get_attr|Attr_get)": "get_attribute",
    r"MPI_\w+_create_errhandler": "create_error_handler",
    r"MPI_Op_create(_c)?": "create_op",
    r"MPI_Grequest_start": "start_request",
    r"MPI_Register_datarep(_c)?": "register_representation",
    r"MPI_Type_get_contents(_c)?": "get_contents",
    r"MPI_Get_version": "get_version",
    r"MPI_Abi_get_version": "get_abi_version",
    r"MPI_Get_library_version": "get_library_version",
    r"MPI_T_cvar_handle_alloc": "bind_control_variable<native::T_cvar_get_info>",
    r"MPI_T_pvar_handle_alloc": "bind_performance_variable<native::T_pvar_get_info>",
    r"MPI_T_event_handle_alloc": "bind_event<native::T_event_get_info>",
}
_BY_KIND = {
    **dict.fromkeys(["rank", "dest", "source", "root"], "Ranks"),
    "anytag": "Tags",
    "code": "Codes",
    "keyval": "Keyvals",
    "weight": "Weights",
    "MPI_T_pvar_handle": "VariableHandles",
}
# The lengths that are not arguments. {0} is the send buffer, which MPI_IN_PLACE excuses from types.
_LENGTHS = {
    "peers": "peer_count(comm, {0})",
    "indegree": "source_count(comm)",
    "outdegree": "destination_count(comm)",
    "num_elements": "num_elements == nullptr ? 0 : *num_elements",
}


def belongs(function: Function) -> bool:
    return not _ABSENT.fullmatch(function.name)


class Entries:
    def __init__(self, families: list[ConstantFamily]) -> None:
        self._by_type = {
            f.marks.get("handle", f.marks.get("enum", "")): f.translator for f in families
        }
        self._by_name = {
            name: f.translator for f in families for name in f.marks.get("for", "").split("/")
        }
        self._types = {f.marks["handle"]: "Handle" for f in families if "handle" in f.marks}
        self._types |= {f.marks["enum"]: "int" for f in families if "enum" in f.marks}
        self._types["MPI_Status"] = "Status"

    def _translator(self, p: Parameter, function: Function) -> str:
        """Empty if the parameter means the same in both ABIs."""
        if re.match(r"MPI_Status_[gs]et_(source|tag|error)", function.name):
            return ""  # the field is copied as it is, in the ABI's own numbers
        if p.kind.name == "enum":
            if p.name not in self._by_name:
                raise TableError(f"{function.name}: no family of standard_abi.def is for={p.name}")
            return self._by_name[p.name]
        if p.kind.name == "rank" and p.length and function.name != "MPI_Group_translate_ranks":
            return ""  # other arrays of ranks hold no special ones
        if p.name == "errcodes":
            return ""  # only the core knows their number; see AbiTraits
        if (function.name, p.name) == ("MPI_File_set_view", "disp"):
            return "Displacements"
        if p.kind.name == "pointer":
            return "Attachments" if p.name in ("buffer", "buffer_addr") else ""
        if p.kind.family in (Family.ADDRESS, Family.DATA):
            return "" if p.name == "location" else "Buffers"
        return _BY_KIND.get(p.kind.name, self._by_type.get(p.kind.c_type, ""))

    def _length(self, p: Parameter) -> str:
        if p.name == "infos":
            return f"is_root(root, comm) ? {p.length} : 0"
        return _LENGTHS.get(p.length, p.length).format("sendbuf" if "send" in p.name else "nullptr")

    def _arguments(self, p: Parameter, function: Function) -> Iterator[str]:
        """Temporaries hold what is translated, and store the outputs as they are destroyed."""
        translator = self._translator(p, function)
        way = {"in": "In", "out": "Out"}.get(p.direction, "InOut")
        if p.kind.family is Family.VARARGS:
            return
        if p.kind.family is Family.STATUS and p.length:
            yield f"StatusArray({p.name}, {p.length})"
        elif p.kind.family is Family.STATUS:
            yield f"{way}Status({p.name})"
        elif not translator:
            yield p.name
        elif p.name == "buffer_addr":
            yield f"Out<{translator}>(static_cast<void**>({p.name}))"
        elif translator in ("Buffers", "Weights") or (way == "In" and not p.length):
            yield f"{translator}::native({p.name})"
        elif p.length:
            yield f"{way}Array<{translator}>({p.name}, {self._length(p)})"
        else:
            yield f"{way}<{translator}>({p.name})"
        if p.kind.family is Family.DATA:
            yield from (p.names[1], f"Datatypes::native({p.names[2]})")

    def _body(self, function: Function) -> list[str]:
        if function.name.endswith(("_toint", "_fromint")):
            return [f"return static_cast<unsigned>({function.parameters[0].name});"]
        arguments = [word for p in function.c_parameters for word in self._arguments(p, function)]
        called = native_name(function)
        adapters = [name for names, name in _ADAPTERS.items() if re.fullmatch(names, function.name)]
        if adapters:
            called, arguments = adapters[0], [called, *arguments]
        elif any(p.kind.family is Family.CALLBACK for p in function.parameters):
            # These get only opaque handles and MPI_T_CB_REQUIRE_NONE, which both ABIs share.
            if not function.name.startswith("MPI_T_event_"):
                raise TableError(f"{function.name}: its callback needs an adapter in {__file__}")
        call = f"{called}({', '.join(arguments)})"
        if function.returns:
            return [f"return {call};"]
        if not adapters and "Array" not in call:
            return [f"return Codes::standard({call});"]
        return [
            f"try {{ return Codes::standard({call}); }}",
            f'catch (const std::bad_alloc& error) {{ return failed("{function.name}", error); }}',
        ]

    def _signature(self, function: Function, prefix: str = "") -> str:
        text = signature(function, prefix)
        return re.sub(r"\bMPI_\w+\b(?!\()", lambda name: self._types.get(name[0], name[0]), text)

    def source(self, functions: list[Function]) -> str:
        return generated_file(
            '#include "binding/standard/adapters.hpp"',
            '#include "binding/standard/arguments.hpp"',
            "using namespace tern;",
            "using namespace tern::standard;",
            "#pragma GCC visibility push(default)",
            'extern "C" {\n',
            *(exported(f, self._body(f), self._signature) for f in functions),
            "}",
        )


def version_script(functions: list[Function]) -> str:
    names = [f"    {prefix}{function.name};" for function in functions for prefix in ("", "P")]
    return generated_file("{", "  global:", *names, "  local: *;", "};")

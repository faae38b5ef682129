"""How a parameter of the table is declared in Fortran, and how its entry point hands it to C."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from kinds import Family
from table import Function, Parameter

HANDLES = [
    f"MPI_{name}"
    for name in "Comm Datatype Errhandler File Group Info Message Op Request Session Win".split()
]
NUMBERS = {
    "int": "integer",
    "MPI_Fint": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "double": "real(8)",
}
# What MPI 2.0 replaced. These take default integers for addresses, and mpi_f08 lacks them.
MPI_1 = re.compile(
    "MPI_(Keyval_.*|Attr_.*|Address|Type_(hvector|hindexed|struct|extent|lb|ub)"
    "|Errhandler_(create|set|get))"
)
_ARRAYS_OF = (
    "addresses blocklengths commands dargs datatypes displacements distribs errcodes gsizes indices"
    " integers large_counts maxprocs partitions psizes requests sizes starts statuses subsizes types"
).split()


class Access(Enum):
    """What the modules do with a buffer that is a non-contiguous array section."""

    FIRST_ELEMENT = auto()  # only its address counts
    COPIED = auto()  # into a contiguous one, until the call or its request completes
    DESCRIBED = auto()  # by a datatype
    REFUSED = auto()


@dataclass
class Argument:
    name: str
    type: str  # in Fortran; empty if Fortran has no such argument
    c_type: str  # as the entry point receives it
    passed: str
    intent: str = ""
    shape: str = ""
    asynchronous: bool = False
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return self.type.startswith("character")


def _keyword(p: Parameter, function: Function) -> str:
    """The standard's name, where the table has a shorter one."""
    subject = function.name.split("_")[1].lower()
    if p.name in _ARRAYS_OF and (p.length or p.name == "commands"):
        return f"array_of_{p.name}"
    if subject in ("comm", "type", "win", "file", "session"):
        prefixed = {
            "copy_fn": "copy_attr_fn",
            "delete_fn": "delete_attr_fn",
            "function": "errhandler_fn",
            "keyval": "keyval",
        }
        if p.name in prefixed:
            return f"{subject}_{prefixed[p.name]}"
    if p.name == "fh" and re.fullmatch("MPI_File_[gs]et_errhandler", function.name):
        return "file"
    others = {"argvs": "array_of_argv", "infos": "array_of_info", "assertions": "assert"}
    return others.get(p.name, p.name)


def gives_request(function: Function) -> bool:
    return any(
        p.kind.c_type == "MPI_Request" and p.direction == "out" for p in function.c_parameters
    )


def _access(p: Parameter, function: Function) -> Access:
    single = "Get_address|F_sync_reg|Free_mem|Win_detach|Fetch_and_op|Compare_and_swap|File_.*_end"
    if re.fullmatch(f"MPI_({single})", function.name):
        return Access.FIRST_ELEMENT
    if re.fullmatch("MPI_(P(send|recv)_init|Win_create|.*attach.*)(_c)?", function.name):
        return Access.REFUSED
    local_count = p.kind.family is Family.DATA and not function.form
    return Access.DESCRIBED if keeps_buffers(function) and local_count else Access.COPIED


def keeps_buffers(function: Function) -> bool:
    """Whether MPI may use them after the call, when a temporary of the compiler's has gone."""
    kept = "MPI_(Get_address|Win_create|.*attach.*|File_.*_begin)"
    one_sided = any(p.kind.c_type == "MPI_Win" for p in function.parameters)
    return gives_request(function) or one_sided or bool(re.fullmatch(f"{kept}(_c)?", function.name))


def _choice(p: Parameter, function: Function, modern: bool, described: bool) -> list[Argument]:
    """A buffer of any type, with its count and datatype if the table joins them."""
    name = p.name
    buffer = Argument(name, "type(*)", "void*", f"buffer_at({name})", shape="(*)")
    rest = []
    if p.kind.family is Family.DATA:
        _, count, datatype = p.names
        c_count = "MPI_Count" if function.large else "int"
        handle = "type(MPI_Datatype)" if modern else "integer"
        rest = [
            Argument(count, NUMBERS[c_count], f"{c_count}*", f"*{count}", "in"),
            Argument(datatype, handle, "int*", f"*{datatype}", "in"),
        ]
    if not described:
        return [buffer, *rest]
    access = _access(p, function)
    read_only = p.direction == "in" and function.name != "MPI_Get_address"
    if access is Access.REFUSED and not gives_request(function):
        read_only = False
    use = "Use::read" if read_only else "Use::written"
    buffer.c_type, buffer.shape, buffer.intent = "Descriptor*", "(..)", "in" * read_only
    buffer.asynchronous = access is not Access.COPIED or gives_request(function)
    if access is Access.FIRST_ELEMENT:
        buffer.passed = f"buffer_at({name}->base)"
    elif access is Access.COPIED:
        buffer.passed = f"sections.copied(*{name}, {use})"
    elif access is Access.REFUSED:
        buffer.before = [f"void* const the_{name} = sections.contiguous(*{name});"]
        buffer.passed = f"the_{name}"
    else:
        given = f"*{name}, {rest[0].passed}, {rest[1].passed}"
        call = f"described_or_copied({given}, {use})"
        call = call if gives_request(function) else f"described({given})"
        buffer.before = [f"const Message the_{name} = sections.{call};"]
        for argument, member in zip([buffer, *rest], ["address", "count", "type"]):
            argument.passed = f"the_{name}.{member}"
    return [buffer, *rest]


def _text(p: Parameter, name: str, function: Function) -> Argument:
    result = Argument(name, "character(len=*)", "char*", "", p.direction)
    given = f"{name}, {name}_length"
    if p.kind.c_type == "char**":
        result.shape = "(count,*)" if p.name == "argvs" else "(*)"
        count = "1" if p.name == "argv" else "*count"
        maker = {"argv": "arguments", "argvs": "argument_lists", "commands": "commands"}[p.name]
        result.passed = f"Words({given}, {count}, *root, *comm).{maker}()"
    elif p.direction == "in":
        indented = re.search("_set_name|Add_error_string", function.name) or name == "filename"
        result.passed = f"Text({given}, Blanks::{'trailing' if indented else 'outer'}).get()"
    else:
        room = p.length if p.length.startswith("MPI_") else "0"
        result.before = [f"TextOutput the_{name}({given}, {room});"]
        result.passed = f"the_{name}.get()"
    return result


def _status(p: Parameter, name: str, modern: bool) -> Argument:
    intent = "" if p.direction == "out" else p.direction
    result = Argument(name, "type(MPI_Status)", "MPI_Status*", f"status_at({name})", intent)
    if modern:
        result.shape = "(*)" if p.length else ""
    else:
        result.type = "integer"
        result.shape = "(MPI_STATUS_SIZE,*)" if p.length else "(MPI_STATUS_SIZE)"
    return result


def _adapt(result: Argument, p: Parameter, function: Function) -> None:
    """The numbers and handles that do not mean in Fortran what they mean in C."""
    name, local = result.name, f"the_{result.name}"
    texts = [other for other in function.parameters if other.kind.family is Family.STRING]
    if p.kind.c_type == "MPI_File" and p.direction == "in":
        result.passed = f"PMPI_File_f2c(*{name})"
    elif p.kind.c_type == "MPI_File":
        initial = "MPI_FILE_NULL" if p.direction == "out" else f"PMPI_File_f2c(*{name})"
        result.before, result.passed = [f"MPI_File {local} = {initial};"], f"&{local}"
        result.after = [f"*{name} = PMPI_File_c2f({local});"]
    elif p.kind.name == "index":
        found = "outcount" if p.length else name
        result.before = [f"*{found} = MPI_UNDEFINED;"]
        result.after = [f"count_from_one({name}, {'*outcount' if p.length else 1});"]
    elif p.name.endswith("weights") or p.name == "errcodes":
        result.passed = f"{'errcodes' if p.name == 'errcodes' else 'weights'}_at({name})"
        result.intent = "in" * (p.direction == "in")
    elif p.kind.family is Family.STRLEN:
        result.after = [f"the_{texts[-1].name}.limit({name});"]
    elif texts and texts[-1].length == p.name:
        result.passed = f"the_{texts[-1].name}.room({result.passed})"
    elif p.kind.name == "range":
        result.shape, result.c_type = "(3,*)", "Range*"


def _number(p: Parameter, name: str, function: Function, modern: bool) -> Argument:
    c_type = p.kind.large_type if function.large and p.kind.large_type else p.kind.c_type
    intent = "inout" if p.direction == "free" else p.direction
    if function.name == "MPI_Cancel":
        intent = "in"
    passed = f"*{name}" if p.direction == "in" and not p.length else name
    result = Argument(name, "integer", "int*", passed, intent, "(*)" if p.length else "")
    if c_type in HANDLES:
        result.type = f"type({c_type})" if modern else "integer"
    elif p.kind.family is Family.FLAG:
        result.type = "logical"
    elif c_type == "MPI_F08_status":
        result.type, result.c_type, result.shape = "type(MPI_Status)", f"{c_type}*", ""
    elif c_type != "MPI_Aint" or not MPI_1.fullmatch(function.name):
        result.type, result.c_type = NUMBERS[c_type], f"{c_type}*"
    elif p.length:
        result.passed = f"widened({name}, *{p.length}).data()"
    elif p.direction == "out":
        result.before, result.passed = [f"MPI_Aint the_{name} = 0;"], f"&the_{name}"
        result.after = [f"*{name} = static_cast<int>(the_{name});"]
    lasting = bool(function.form and p.length) or ("idup" in function.name and name == "newcomm")
    result.asynchronous = lasting and gives_request(function)
    _adapt(result, p, function)
    return result


def _address(p: Parameter, function: Function, modern: bool) -> Argument | None:
    """What C calls void*, unless it is a buffer."""
    if p.name in ("extra_state", "attribute_val"):
        c_type = "int" if MPI_1.fullmatch(function.name) else "MPI_Aint"
        return Argument(p.name, NUMBERS[c_type], f"{c_type}*", p.name, p.direction)
    if p.name not in ("baseptr", "buffer_addr"):
        return None
    if modern or p.name == "baseptr":
        declared = "type(c_ptr)" if modern else NUMBERS["MPI_Aint"]
        return Argument(p.name, declared, "void*", p.name, "out")
    # Here programs pass the buffer itself, which may not be overwritten with its address.
    ignored = ["void* ignored = nullptr;"]
    return Argument(p.name, "type(*)", "void*", "&ignored", shape="(*)", before=ignored)


def arguments(p: Parameter, function: Function, modern: bool, described: bool) -> list[Argument]:
    """`modern` is for mpi_f08. With `described`, a buffer comes with its shape and strides."""
    name, family = _keyword(p, function), p.kind.family
    if family is Family.VARARGS:
        return []
    if p.name in ("argc", "argv") and "spawn" not in function.name:
        return [Argument(name, "", "", "{}")]
    if family is Family.CALLBACK:
        declared = f"procedure({p.kind.c_type})" if modern else "external"
        return [Argument(name, declared, "Procedure", name)]
    if family is Family.ADDRESS and (address := _address(p, function, modern)):
        return [address]
    if family in (Family.ADDRESS, Family.DATA):
        return _choice(p, function, modern, described)
    if family is Family.STRING or p.kind.c_type == "char**":
        return [_text(p, name, function)]
    if family is Family.STATUS:
        return [_status(p, name, modern)]
    return [_number(p, name, function, modern)]

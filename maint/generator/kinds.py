"""The kinds of parameter that the API table may name. docs/bindings.md describes them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    """Kinds of one family are converted alike."""

    NUMBER = auto()
    FLAG = auto()
    OBJECT = auto()  # a handle that the entry point turns into an object
    OPAQUE = auto()  # passed on as it is
    ADDRESS = auto()
    CALLBACK = auto()
    DATA = auto()
    STRING = auto()
    STRLEN = auto()
    STATUS = auto()
    VARARGS = auto()


@dataclass(frozen=True)
class Kind:
    name: str
    family: Family
    c_type: str
    large_type: str = ""  # in a _c function, if it differs
    object_type: str = ""
    negative: str = ""  # the error class of a negative input
    check: str = ""  # for an input: {0} is the argument, and {1} the communicator
    header: str = ""  # defines object_type, if the entry points' own header does not
    to_int: str = "{}"  # from a C handle to the library's integer one
    from_int: str = "{}"


def _number(name: str, c_type: str = "int", large: str = "", negative: str = "") -> Kind:
    return Kind(name, Family.NUMBER, c_type, large, negative=negative)


def _checked(name: str, check: str) -> Kind:
    return Kind(name, Family.NUMBER, "int", check=check)


def _object(name: str, c_type: str, object_type: str) -> Kind:
    return Kind(name, Family.OBJECT, c_type, object_type=object_type)


_KINDS = [
    # These differ only to other languages and ABIs, which renumber some of them.
    *map(_number, ["int", "rank", "code", "keyval", "index", "weight", "enum"]),
    _number("natural", negative="MPI_ERR_ARG"),
    _number("length", negative="MPI_ERR_COUNT"),
    _number("count", "int", "MPI_Count", "MPI_ERR_COUNT"),
    _number("size", "int", "MPI_Count", "MPI_ERR_ARG"),
    _number("stride", "int", "MPI_Count"),
    _number("displ", "int", "MPI_Aint"),
    _number("extent", "MPI_Aint", "MPI_Count"),
    _number("bigcount", "MPI_Count", negative="MPI_ERR_COUNT"),
    _number("aint", "MPI_Aint"),
    _number("offset", "MPI_Offset"),
    _number("fint", "MPI_Fint"),
    _number("double", "double"),
    _checked("dest", 'check_destination({0}, {1}, "{0}");'),
    _checked("source", 'check_source({0}, {1}, "{0}");'),
    _checked("root", "check_root({0}, {1});"),
    _checked("tag", 'check_tag({0}, "{0}");'),
    _checked("anytag", 'check_receive_tag({0}, "{0}");'),
    _object("comm", "MPI_Comm", "Comm"),
    _object("type", "MPI_Datatype", "Datatype"),
    _object("committed", "MPI_Datatype", "Datatype"),
    _object("op", "MPI_Op", "Op"),
    _object("group", "MPI_Group", "Group"),
    _object("session", "MPI_Session", "Session"),
    _object("info", "MPI_Info", "Info"),
    _object("errhandler", "MPI_Errhandler", "ErrorHandler"),
    Kind("request", Family.OPAQUE, "MPI_Request"),
    Kind("message", Family.OPAQUE, "MPI_Message"),
    Kind("win", Family.OBJECT, "MPI_Win", object_type="Window", header="mpi/rma/window.hpp"),
    Kind(
        "file",
        Family.OBJECT,
        "MPI_File",
        object_type="File",
        header="mpi/io/file.hpp",
        to_int="file_number({})",
        from_int="file_pointer({})",
    ),
    Kind(
        "stream", Family.OBJECT, "MPIX_Stream", object_type="Stream", header="mpi/stream/stream.hpp"
    ),
    Kind("words", Family.OPAQUE, "char**"),
    Kind("range", Family.OPAQUE, "int"),
    Kind("flag", Family.FLAG, "int"),
    Kind("buffer", Family.ADDRESS, "void"),
    Kind("pointer", Family.ADDRESS, "void"),
    Kind("data", Family.DATA, "void"),
    Kind("string", Family.STRING, "char"),
    Kind("strlen", Family.STRLEN, "int"),
    Kind("status", Family.STATUS, "MPI_Status"),
    Kind("varargs", Family.VARARGS, ""),
]
_BY_NAME = {kind.name: kind for kind in _KINDS}


def kind_named(name: str) -> Kind:
    """Any of MPI's own type names is a kind too."""
    if name.startswith(("MPI_", "MPIX_")):
        return Kind(name, Family.CALLBACK if "_function" in name else Family.OPAQUE, name)
    if name not in _BY_NAME:
        raise ValueError(f"'{name}' is not a kind of parameter")
    return _BY_NAME[name]

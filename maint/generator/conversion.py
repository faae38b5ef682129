"""How an entry point checks each argument and hands it to the implementation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from c_syntax import c_declaration
from kinds import Family
from table import Function, Parameter


@dataclass
class Conversion:
    declaration: str = ""  # in the implementation; empty if it is not passed
    argument: str = ""
    checks: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)  # once every check has passed
    after: list[str] = field(default_factory=list)  # only on success


def local(parameter: Parameter) -> str:
    """The variable that holds the converted argument."""
    return f"the_{parameter.name}"


def _not_null(p: Parameter) -> list[str]:
    return [] if p.optional else [f'check_pointer({p.name}, "{p.name}");']


def _unchanged(p: Parameter, checks: list[str]) -> Conversion:
    return Conversion(c_declaration(p), p.name, checks)


def _referenced(p: Parameter, cpp_type: str) -> Conversion:
    return Conversion(f"{cpp_type}& {p.name}", f"*{p.name}", _not_null(p))


def _output(p: Parameter, cpp_type: str, value: str, initial: str = "") -> Conversion:
    """The implementation fills a local variable, and `value` is then stored."""
    before = [f"{cpp_type} {local(p)}{{{initial}}};"]
    after = [f"*{p.name} = {value};"]
    return Conversion(f"{cpp_type}& {p.name}", local(p), _not_null(p), before, after)


def _value_checks(p: Parameter, function: Function, value: str) -> list[str]:
    if p.raw:
        return []
    if p.kind.negative:
        return [f'check_not_negative({value}, "{p.name}", {p.kind.negative});']
    if p.kind.check:
        comms = [local(other) for other in function.parameters if other.kind.name == "comm"]
        return [p.kind.check.format(p.name, *comms)]
    return []


def _number(p: Parameter, function: Function) -> Conversion:
    cpp_type = "Count" if p.kind.large_type else p.kind.c_type
    if p.direction == "in":
        return Conversion(f"{cpp_type} {p.name}", p.name, _value_checks(p, function, p.name))
    if p.optional or p.raw:
        return _unchanged(p, [])
    if function.large or not p.kind.large_type or p.kind.c_type != "int":
        result = _referenced(p, cpp_type)
    elif p.kind.name == "count":
        result = _output(p, cpp_type, f"int_or_undefined({local(p)})")
    else:
        initial = f"*{p.name}" if p.direction == "inout" else ""
        result = _output(p, cpp_type, f'int_or_fail({local(p)}, "{p.name}")', initial)
    if p.direction == "inout":
        result.checks += _value_checks(p, function, f"*{p.name}")
    return result


def _flag(p: Parameter, _: Function) -> Conversion:
    if p.direction == "in":
        return Conversion(f"bool {p.name}", f"{p.name} != 0")
    before = [f"FlagOutput {local(p)}(*{p.name});"]
    return Conversion(f"bool& {p.name}", f"{local(p)}.value", _not_null(p), before)


def _object(p: Parameter, _: Function) -> Conversion:
    cpp_type = p.kind.object_type
    null = p.kind.from_int.format(f"{cpp_type}::kNullHandle")
    if p.direction == "out":
        given = p.kind.from_int.format(f"give_handle({local(p)}.get())")
        result = _output(p, f"Ref<{cpp_type}>", given)
        result.before.append(f"*{p.name} = {null};")
        return result
    if p.optional:
        passed = f"{'const ' if cpp_type == 'Info' else ''}{cpp_type}*"
        finder = f"optional_object<{cpp_type}>"
    else:
        passed = f"{cpp_type}&"
        finder = "committed_type" if p.kind.name == "committed" else f"object<{cpp_type}>"
    handle, checks = (p.name, []) if p.direction == "in" else (f"*{p.name}", _not_null(p))
    checks.append(f'{passed} {local(p)} = {finder}({p.kind.to_int.format(handle)}, "{p.name}");')
    result = Conversion(f"{passed} {p.name}", local(p), checks)
    if p.direction == "free":
        result.checks.append(f'check_freeable({local(p)}, "{p.name}");')
        result.after += [f"take_handle({local(p)});", f"{handle} = {null};"]
    return result


def _opaque(p: Parameter, _: Function) -> Conversion:
    if p.kind.name == "request" and p.direction == "out":
        return _output(p, "ch3::Request*", f"{local(p)}->handle()")
    return _unchanged(p, [] if p.direction == "in" else _not_null(p))


def _address(p: Parameter, _: Function) -> Conversion:
    if p.kind.name == "pointer" and p.direction == "out":
        return Conversion(f"void*& {p.name}", f"*static_cast<void**>({p.name})", _not_null(p))
    return _unchanged(p, [])


def _data(p: Parameter, _: Function) -> Conversion:
    quoted = ", ".join(f'"{name}"' for name in p.names)
    checks = [f"static constexpr BufferNames {p.name}_names{{{quoted}}};"]
    parts = f"{', '.join(p.names)}, {p.name}_names"
    if p.raw:
        return Conversion(f"const RawBuffer& {p.name}", f"RawBuffer{{{parts}}}", checks)
    checks.append(f"const Buffer {local(p)} = checked_buffer({parts});")
    return Conversion(f"const Buffer& {p.name}", local(p), checks)


def _string(p: Parameter, _: Function) -> Conversion:
    if p.optional:
        return _unchanged(p, [])
    if p.direction == "in":
        return Conversion(f"std::string_view {p.name}", p.name, _not_null(p))
    result = _output(p, "std::string", "")
    result.after = [f"copy_string({local(p)}, {p.name}, {p.length});"]
    return result


def _strlen(p: Parameter, function: Function) -> Conversion:
    text = function.parameters[function.parameters.index(p) - 1].name
    after = [f"*{p.name} = static_cast<int>(std::strlen({text}));"]
    return Conversion(checks=_not_null(p), after=after)


def _status(p: Parameter, _: Function) -> Conversion:
    if p.direction == "out":
        return _unchanged(p, _not_null(p))
    result = _referenced(p, "const MPI_Status" if p.direction == "in" else "MPI_Status")
    result.checks = [f'check_status({p.name}, "{p.name}");']
    return result


def _array(p: Parameter) -> Conversion:
    if p.raw and p.kind.large_type:
        return Conversion(f"Integers {p.name}", f"Integers({p.name})")
    if p.raw:
        return _unchanged(p, [])
    checks = [f'check_array({p.name}, {p.length}, "{p.name}");']
    if p.kind.object_type == "Datatype":
        checks.append(f'const auto {local(p)} = datatypes_of({p.name}, {p.length}, "{p.name}");')
        return Conversion(f"std::span<Datatype* const> {p.name}", local(p), checks)
    view = f"Integers({p.name}, {p.length})"
    if p.kind.negative and p.direction == "in":
        checks.append(f'check_not_negative({view}, "{p.name}", {p.kind.negative});')
    if p.kind.large_type:
        return Conversion(f"Integers {p.name}", view, checks)
    return _unchanged(p, checks)


def _of_tool(p: Parameter) -> Conversion:
    """MPI_T converts nothing, and only a pointer that must be there is checked."""
    is_pointer = p.direction != "in" or p.kind.family is Family.STRING or p.kind.name == "buffer"
    return _unchanged(p, _not_null(p) if is_pointer and not p.length else [])


_CONVERTERS: dict[Family, Callable[[Parameter, Function], Conversion]] = {
    Family.NUMBER: _number,
    Family.FLAG: _flag,
    Family.OBJECT: _object,
    Family.OPAQUE: _opaque,
    Family.ADDRESS: _address,
    Family.CALLBACK: lambda p, _: _unchanged(p, _not_null(p)),
    Family.DATA: _data,
    Family.STRING: _string,
    Family.STRLEN: _strlen,
    Family.STATUS: _status,
    Family.VARARGS: lambda _p, _: Conversion(),
}


def convert(parameter: Parameter, function: Function) -> Conversion:
    family = parameter.kind.family
    if "tool" in function.marks:
        return _of_tool(parameter)
    if parameter.length and family is not Family.STRING:
        return _array(parameter)
    if parameter.raw and family not in (Family.NUMBER, Family.DATA):
        return _unchanged(parameter, [])
    return _CONVERTERS[family](parameter, function)

"""Writes the files that repeat the C headers for Cython, Python and the library's dispatch. It needs pycparser.

With --check it writes nothing, and fails if a file is stale. The comment after a field can state its limits:

    /* priorbox_rule */                     One of that enum's values.
    /* From 0 to 1. */                      A closed range. With "or 0" after it, C also takes 0, for none.
    /* From 1e-9 to 1e9. 0 stands for 2. */ The same, with a default.
"""

import re
import sys
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

PACKAGE = Path(__file__).parent.parent / "src" / "priorbox"
NOTE = "This file is generated from priorbox/priorbox.h by scripts/generate_mirrors.py. Do not edit it."
C_TYPES = {
    "int": "c_int", "size_t": "c_size_t", "float": "c_float", "double": "c_double", "char": "c_char",
    "int32_t": "c_int32", "int64_t": "c_int64", "uint8_t": "c_uint8",
}  # fmt: skip
spell = CGenerator().visit


class Limit(NamedTuple):
    enum: str | None = None
    low: float = 0
    high: float = 0
    takes_zero: bool = False
    default: float | None = None


class Headers:
    def __init__(self):
        text = "".join((PACKAGE / "include" / "priorbox" / name).read_text() for name in ("codes.h", "priorbox.h"))
        text = text.replace("\\\n", "")
        self.lines = text.split("\n")
        code = re.sub(r"/\*.*?\*/", lambda comment: "\n" * comment[0].count("\n"), text, flags=re.S)
        defined = re.findall(r"(?m)^#define (PRIORBOX_\w+) +(\S.*)", code)
        self.constants = {name: eval(value, {}) for name, value in defined}  # Numbers and strings are alike in Python.
        code = re.sub(r'(?m)^#.*|^extern "C" \{$|^\}$|^PRIORBOX_API', "", code)
        nodes = CParser().parse("typedef int size_t, int32_t, int64_t, uint8_t;" + code).ext
        enums = [node.type for node in nodes if isinstance(node.type, c_ast.Enum)]
        self.enums = {enum.name: [entry.name for entry in enum.values.enumerators] for enum in enums}
        structs = [node for node in nodes if isinstance(getattr(node.type, "type", None), c_ast.Struct)]
        self.structs = {node.name: node.type.type.decls or [] for node in structs}
        self.functions = [node for node in nodes if isinstance(node.type, c_ast.FuncDecl)]

    def limits(self, struct):
        found = {}
        for field in self.structs[struct]:
            comment = self.lines[field.coord.line - 1].partition("/* ")[2]
            if (enum := re.match(r"\w*", comment)[0]) in self.enums:
                found[field.name] = Limit(enum, 0, len(self.enums[enum]) - 1)
            elif stated := re.match(r"From (\S+) to (\S+?)(, or 0|\. 0 stands for (\S+))?\.( |$)", comment):
                numbers = (text and (self.constants.get(text) or float(text)) for text in stated.group(1, 2, 4))
                low, high, default = numbers
                found[field.name] = Limit(None, low, high, bool(stated[3]), default)
        return found


def wrapped(text, indent, following=None):
    return fill(text, 120, initial_indent=indent, subsequent_indent=following or indent, break_long_words=False)


def declared(node, indent, ending=" noexcept nogil"):
    """A field, or a function with its arguments on lines of their own."""
    start, bracket, arguments = spell(node).rpartition("(")
    if not bracket:
        return indent + arguments
    return f"{indent}{start}(\n{wrapped(arguments[:-1], indent + '    ')}\n{indent}){ending}"


def declarations(headers):
    """include/priorbox_c.pxd"""
    lines = [f"# {NOTE}", "", "from libc.stdint cimport int32_t, int64_t, uint8_t", ""]
    lines.append('cdef extern from "priorbox/priorbox.h" nogil:')
    kinds = {float: "double", str: "char*"}
    lines += [f"    const {kinds[type(v)]} {name}" for name, v in headers.constants.items() if type(v) in kinds]
    for names in [name for name, value in headers.constants.items() if type(value) is int], *headers.enums.values():
        lines += ["", "    enum:", *(f"        {name}" for name in names)]
    for name, fields in headers.structs.items():
        members = [declared(field, " " * 8) for field in fields] or ["        pass"]
        lines += ["", f"    ctypedef struct {name}:", *members]
    lines += ["", *(declared(function, " " * 4, "") for function in headers.functions)]
    return lines


def checks(headers):
    """_kernels/library/limits.pxd"""
    limited = {name: headers.limits(name) for name in headers.structs if headers.limits(name)}
    lines = [f"# {NOTE}", "", "from priorbox_c cimport (", wrapped(", ".join(limited) + ",", "    "), ")", ""]
    lines.append("cdef extern from *:  # What a field of 0 stands for.")
    for struct, limits in limited.items():
        for name, limit in limits.items():
            constant = f"{struct.split('_')[1]}_{name}".upper()
            lines += [f'    const float USUAL_{constant} "{limit.default}f"'] * (limit.default is not None)
    for struct, limits in limited.items():
        name, kinds = struct.removeprefix("priorbox_"), {f.name: spell(f.type) for f in headers.structs[struct]}
        lines += ["", "", f"cdef inline const char* fault_in_{name}(const {struct}* s) noexcept nogil:"]
        for field, limit in limits.items():
            kind, allowed = kinds[field], f"a {limit.enum}" if limit.enum else f"from {limit.low:g} to {limit.high:g}"
            low, high = (f"<float>{end}" if kind == "float" else int(end) for end in (limit.low, limit.high))
            test = f"{low} <= s.{field} <= {high}" + f" or s.{field} == 0" * limit.takes_zero
            lines += [
                f"    if not ({test}):",
                f'        return "{field} must be {allowed}{", or 0" * limit.takes_zero}"',
            ]
        lines.append("    return NULL")
    return lines


def class_name(struct):
    return struct.removeprefix("priorbox_").title().replace("_", "")


def ctype(node, headers):
    if isinstance(node, c_ast.ArrayDecl):
        return f"{ctype(node.type, headers)} * {headers.constants.get(spell(node.dim), spell(node.dim))}"
    if isinstance(node, c_ast.PtrDecl):
        return {"c_char": "c_char_p", "Void": "c_void_p"}.get(inner := ctype(node.type, headers), f"POINTER({inner})")
    return C_TYPES.get(node.type.names[0]) or class_name(node.type.names[0])


def python_mirror(headers):
    """_abi.py"""
    lines = [f'"""{NOTE}"""', "", "# fmt: off", "from ctypes import ("]
    lines += [
        f"    {name}," for name in sorted(["POINTER", "Structure", "c_char_p", "c_void_p", "sizeof", *C_TYPES.values()])
    ]
    lines += [")", "from enum import IntEnum", "from typing import Any, NamedTuple", ""]
    for name, value in headers.constants.items():
        lines.append(f"{name.removeprefix('PRIORBOX_')} = {value!r}" + "  # noqa: E501" * (len(repr(value)) > 100))
    lines += ["", "", "class Code(IntEnum):"]
    lines += [f"    {name.removeprefix('PRIORBOX_')} = {k}" for k, name in enumerate(headers.enums["priorbox_code"])]
    lines += [
        "", "", "class Limit(NamedTuple):", "    enum: str | None", "    low: float", "    high: float",
        "    takes_zero: bool", "    default: float | None",
        "", "", "class Sized(Structure):", "    def __init__(self, **values: Any) -> None:",
        "        super().__init__(sizeof(self), **values)",
    ]  # fmt: skip
    for struct, fields in headers.structs.items():
        if fields and "(" not in spell(fields[0]):
            base = "Sized" if fields[0].name == "struct_size" else "Structure"
            lines += ["", "", f"class {class_name(struct)}({base}):", "    _fields_ = ("]
            lines += [*(f'        ("{field.name}", {ctype(field.type, headers)}),' for field in fields), "    )"]
    for struct in "priorbox_detect_settings", "priorbox_match_settings":
        lines += ["", "", f"{struct.split('_')[1].upper()}_LIMITS = {{"]
        lines += [*(f'    "{name}": Limit{tuple(limit)},' for name, limit in headers.limits(struct).items()), "}"]
    return lines


def type_of(node):
    """As C spells it, without any name that it declares."""
    if isinstance(node, c_ast.PtrDecl):
        return f"{type_of(node.type)} *".replace("* *", "**")
    return " ".join([*node.quals, *node.type.names])


def forwarders(headers):
    """_library/forwarders.h"""
    lines = [f"/* {NOTE} */"]
    for function in headers.functions:
        parameters, name = function.type.args.params, function.name.removeprefix("priorbox_")
        typed = [type_of(parameter.type) for parameter in parameters]
        names = [f"a{k}" for k in range(len(parameters))]
        listed = ", ".join(f"{kind} {own}".replace("* ", "*") for kind, own in zip(typed, names, strict=True))
        maker = "a0" if re.search(r"priorbox_(handle|workspace) \*$", typed[0]) else "NULL"
        call = f"of({maker}).{'' if name == 'create' else 'call.'}{name}({', '.join(names)});"
        result = type_of(function.type.type)
        lines += ["", wrapped(f"{result} {function.name}({listed}) {{", "", "        ")]
        lines += [f"    {'return ' * (result != 'void')}{call}", "}"]
    return lines


def main():
    headers, stale = Headers(), []
    for write in declarations, checks, python_mirror, forwarders:
        path, text = PACKAGE / write.__doc__, "\n".join(write(headers)) + "\n"
        if not path.exists() or path.read_text() != text:
            stale.append(write.__doc__)
            if "--check" not in sys.argv:
                path.write_text(text)
    if stale and "--check" in sys.argv:
        sys.exit(f"stale: {', '.join(stale)}; run scripts/generate_mirrors.py")


if __name__ == "__main__":
    main()

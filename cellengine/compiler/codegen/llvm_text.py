"""The code generator: writes a module of the intermediate form as LLVM's text.

It never writes a fast-math flag, so LLVM may neither reorder nor fuse floating-point arithmetic.
"""

import re
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from cellengine.compiler.codegen.ir import (
    NEXT_MODULE,
    BasicBlock,
    ConstantData,
    Function,
    Instruction,
    LoopHints,
    MachineType,
    Module,
    Operand,
    Parameter,
    Undefined,
)

_TESTS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_EFFECTS = {
    "any": "",
    "none": " willreturn memory(none)",
    "hidden": " memory(inaccessiblemem: readwrite)",
    "allocates": " willreturn memory(inaccessiblemem: readwrite)",
}


def llvm_text(module: Module) -> str:
    """The same module always gives the same text."""
    writer = _ModuleWriter(module)
    functions = [_FunctionWriter(writer, function).text() for function in module.functions]
    data = [
        f'{name} = private unnamed_addr constant [{len(content)} x i8] c"{_escaped(content)}", align 16'
        for content, name in writer.data.items()
    ]
    notes = [f"{name} = {text}" for text, name in writer.notes.items()]
    linked = [
        f"declare {_types(each.results)} @{each.name}({', '.join(_type(p.type) for p in each.parameters)})"
        for each in module.linked
    ]
    text = "\n".join([*data, *writer.declarations.values(), *linked, *functions, *notes, ""])
    return NEXT_MODULE.join([text, *module.linked.values()])


def _escaped(content: bytes) -> str:
    return "\\" + content.hex("\\") if content else ""


@cache
def _type(type: MachineType) -> str:
    if type.lanes > 1:
        return f"<{type.lanes} x {_type(type.vector(1))}>"
    if type.kind == "float":
        return "float" if type.bits == 32 else "double"
    return "ptr" if type.kind == "pointer" else f"i{type.bits}"


def _types(types: Sequence[MachineType]) -> str:
    """What a function with these results returns."""
    if len(types) < 2:
        return _type(types[0]) if types else "void"
    return f"{{{', '.join(map(_type, types))}}}"


def _suffix(type: MachineType) -> str:
    return f"{f'v{type.lanes}' if type.lanes > 1 else ''}{type.kind[0]}{type.bits}"


def _literal(type: MachineType, value: Any) -> str:
    if type.lanes > 1:
        return f"splat ({_type(type.vector(1))} {_literal(type.vector(1), value)})"
    if type.kind == "float":
        return "0x" + struct.pack(">d", value).hex()
    if type.kind == "pointer":
        return f"inttoptr (i64 {value} to ptr)" if value else "null"
    return str(value)


def _conversion(source: MachineType, to: MachineType, signed: bool) -> str:
    if source.kind != to.kind:
        sign = "s" if signed else "u"
        return f"fpto{sign}i" if to.kind == "int" else f"{sign}itofp"
    if to.kind == "float":
        return "fpext" if to.bits > source.bits else "fptrunc"
    return "trunc" if to.bits < source.bits else "sext" if signed else "zext"


class _ModuleWriter:
    """Names what the functions share: each other, constant data, declarations and metadata."""

    def __init__(self, module: Module) -> None:
        self.symbols = {
            function: f"@{function.name}"
            if function.exported
            else f"@{re.sub(r'[^A-Za-z0-9_]', '_', function.name)}.{number}"
            for number, function in enumerate([*module.functions, *module.linked])
        }
        self.data: dict[bytes, str] = {}
        self.declarations: dict[str, str] = {}
        self.notes: dict[str, str] = {}

    def note(self, text: str) -> str:
        return self.notes.setdefault(text, f"!{len(self.notes)}")

    def region(self, name: str) -> str:
        root = self.note('!{!"memory"}')
        kind = self.note(f'!{{!"{_escaped(name.encode())}", {root}, i64 0}}')
        return self.note(f"!{{{kind}, {kind}, i64 0}}")

    def loop(self, hints: LoopHints | None) -> str:
        if hints is None:
            return ""
        parts = [] if hints.unroll else [self.note('!{!"llvm.loop.unroll.disable"}')]
        if hints.lanes:
            parts.append(self.note(f'!{{!"llvm.loop.vectorize.width", i32 {hints.lanes}}}'))
        itself = f"!{len(self.notes)}"
        return f", !llvm.loop {self.note('distinct !{' + ', '.join([itself, *parts]) + '}')}"


class _FunctionWriter:
    def __init__(self, module: _ModuleWriter, function: Function) -> None:
        self._module, self._function = module, function
        self._names: dict[Operand, str] = {}
        self._typed_names: dict[Operand, str] = {}
        self._labels = {block: f"b{number}" for number, block in enumerate(function.blocks)}
        self._lines: list[str] = []

    def text(self) -> str:
        function = self._function
        parameters = ", ".join(map(self._parameter, function.parameters))
        attributes = {None: "", True: " alwaysinline", False: " noinline"}[function.inline]
        attributes += " cold" if function.cold else ""
        attributes += f' "prefer-vector-width"="{function.vector_bits}"' if function.vector_bits else ""
        head = f"{'' if function.exported else 'internal '}{_types(function.results)}"
        self._lines.append(
            f"define {head} {self._module.symbols[function]}({parameters}) nounwind{attributes} {{"
        )
        for block in function.blocks:
            self._block(block)
        return "\n".join([*self._lines, "}"])

    def _parameter(self, parameter: Parameter) -> str:
        facts = " noalias" if parameter.unaliased else ""
        facts += f" align 8 dereferenceable({parameter.readable})" if parameter.readable else ""
        return f"{_type(parameter.type)}{facts} {self._name(parameter)}"

    def _name(self, operand: Operand) -> str:
        if (name := self._names.get(operand)) is None:
            if operand.constant is not None:
                name = _literal(operand.type, operand.constant)
            elif isinstance(operand, ConstantData):
                name = self._module.data.setdefault(operand.content, f"@data.{len(self._module.data)}")
            else:
                name = "undef" if isinstance(operand, Undefined) else f"%v{len(self._names)}"
            self._names[operand] = name
        return name

    def _typed(self, operand: Operand) -> str:
        if (text := self._typed_names.get(operand)) is None:
            text = self._typed_names[operand] = f"{_type(operand.type)} {self._name(operand)}"
        return text

    def _list(self, operands: Iterable[Operand]) -> str:
        return ", ".join(map(self._typed, operands))

    def _label(self, block: BasicBlock) -> str:
        return f"label %{self._labels[block]}"

    def _temporary(self, type: MachineType, text: str) -> str:
        name = self._name(Operand(type))
        self._lines.append(f"  {name} = {text}")
        return name

    def _block(self, block: BasicBlock) -> None:
        if block.end is None:
            raise TypeError(f"a block of {self._function.name} has no end")
        lines = self._lines
        lines.append(f"{self._labels[block]}:")
        for phi in block.phis:
            sources = ", ".join(f"[{self._name(value)}, %{self._labels[at]}]" for at, value in phi.sources)
            lines.append(f"  {self._name(phi)} = phi {_type(phi.type)} {sources}")
        for instruction in block.instructions:
            text, results = self._instruction(instruction), instruction[1]
            if len(results) < 2:
                lines.append(f"  {self._name(results[0])} = {text}" if results else f"  {text}")
                continue
            whole, types = self._temporary(results[0].type, text), _types([each.type for each in results])
            for number, result in enumerate(results):
                lines.append(f"  {self._name(result)} = extractvalue {types} {whole}, {number}")
        lines.append(f"  {self._end(block.end)}")

    def _declared(self, name: str, result: str, arguments: Sequence[str]) -> str:
        """A call of a function from outside the module. Each argument is a type and a value."""
        types = ", ".join(re.match(r"<[^>]*>|\S+", each)[0] for each in arguments)  # type: ignore[index]
        self._module.declarations[name] = f"declare {result} @{name}({types})"
        return f"call {result} @{name}({', '.join(arguments)})"

    def _access(self, options: dict[str, Any]) -> str:
        text = f", align {options['align']}" if options["align"] else ""
        text += f", !tbaa {self._module.region(options['region'])}" if options["region"] else ""
        return text + (
            f", !range {self._module.note(f'!{{i64 0, i64 {2**62}}}')}" if options.get("natural") else ""
        )

    def _instruction(self, instruction: Instruction) -> str:
        opcode, results, operands, options = instruction
        typed = list(map(self._typed, operands))
        real = bool(operands) and operands[0].type.kind == "float"
        pair = f"{typed[0]}, {self._name(operands[1])}" if len(operands) == 2 else ""
        result = _type(results[0].type) if len(results) == 1 else _types([each.type for each in results])
        match opcode:
            case "add" | "sub" | "mul" | "and" | "or" | "xor":
                return f"f{opcode} {pair}" if real else f"{opcode}{' nsw' if options['fits'] else ''} {pair}"
            case "compare":
                test = _TESTS[options["test"]]
                if real:
                    return f"fcmp {'u' if options['if_nan'] else 'o'}{test} {pair}"
                return (
                    f"icmp {'' if test in ('eq', 'ne') else 's' if options['signed'] else 'u'}{test} {pair}"
                )
            case "offset":
                inside = " inbounds" if options["inside"] else ""
                return f"getelementptr{inside} [{options['size']} x i8], {typed[0]}, {typed[1]}"
            case "load":
                return f"load{' volatile' * options['volatile']} {result}, {typed[0]}{self._access(options)}"
            case "store":
                return (
                    f"store{' volatile' * options['volatile']} {typed[1]}, {typed[0]}{self._access(options)}"
                )
            case "convert":
                to = results[0].type
                text = f"{_conversion(operands[0].type, to, options['signed'])} {typed[0]} to {result}"
                # A float that does not fit would otherwise make all that depends on it undefined.
                return f"freeze {result} {self._temporary(to, text)}" if real and to.kind == "int" else text
            case "select":
                return f"select {', '.join(typed)}"
            case "div" | "rem":
                return f"{'f' if real else 's' if options['signed'] else 'u'}{opcode} {pair}"
            case "negate":
                return f"fneg {typed[0]}"
            case "shift_left":
                return f"shl {pair}"
            case "shift_right":
                return f"{'a' if options['signed'] else 'l'}shr {pair}"
            case "reinterpret":
                kinds = operands[0].type.kind, results[0].type.kind
                way = (
                    "ptrtoint"
                    if kinds[0] == "pointer"
                    else "inttoptr"
                    if kinds[1] == "pointer"
                    else "bitcast"
                )
                return f"{way} {typed[0]} to {result}"
            case "intrinsic":
                more = ["i1 false"] if options["name"] in ("ctlz", "cttz") else []
                return self._declared(
                    f"llvm.{options['name']}.{_suffix(results[0].type)}", result, typed + more
                )
            case "overflowing":
                name = f"llvm.s{options['name']}.with.overflow.{_suffix(results[0].type)}"
                return self._declared(name, result, typed)
            case "extract" | "insert":
                return f"{opcode}element {', '.join(typed)}"
            case "shuffle":
                lanes = ", ".join(f"i32 {lane}" for lane in options["lanes"])
                return f"shufflevector {', '.join(typed)}, <{len(options['lanes'])} x i32> <{lanes}>"
            case "reserve":
                align = f", align {options['align']}" if options["align"] else ""
                element, count = _type(options["element"]), options["count"]
                return f"alloca {element if count == 1 else f'[{count} x {element}]'}{align}"
            case "copy_bytes":
                return self._declared("llvm.memmove.p0.p0.i64", "void", [*typed, "i1 false"])
            case "prefetch":
                return self._declared("llvm.prefetch.p0", "void", [*typed, "i32 0", "i32 3", "i32 1"])
            case "barrier":
                return self._declared("llvm.sideeffect", "void", [])
            case "call":
                return f"call {result} {self._module.symbols[options['to']]}({', '.join(typed)})"
            case "call_c":
                result = f"noalias {result}" if options["effects"] == "allocates" else result
                facts = f" nounwind{' cold' * options['cold']}{_EFFECTS[options['effects']]}"
                if options["name"]:
                    # Under its real name, LLVM would replace a C function with its own idea of it.
                    return self._declared(f"cellengine_{options['name']}", result, typed) + facts
                return f"call {result} {self._name(operands[0])}({', '.join(typed[1:])}){facts}"
        raise TypeError(f"there is no instruction {opcode}")

    def _end(self, instruction: Instruction) -> str:
        opcode, _, operands, options = instruction
        if opcode == "jump":
            return f"br {self._label(options['target'])}{self._module.loop(options['loop'])}"
        if opcode == "branch":
            text = f"br {self._typed(operands[0])}, {', '.join(map(self._label, options['targets']))}"
            if options["likely"] is not None:
                weights = "i32 1048575, i32 1" if options["likely"] else "i32 1, i32 1048575"
                text += ", !prof " + self._module.note('!{!"branch_weights", ' + weights + "}")
            return text + self._module.loop(options["loop"])
        if opcode == "switch":
            type = _type(operands[0].type)
            cases = " ".join(f"{type} {case}, {self._label(to)}" for case, to in options["cases"].items())
            return f"switch {self._typed(operands[0])}, {self._label(options['otherwise'])} [{cases}]"
        if opcode == "unreachable":
            return opcode
        if len(operands) < 2:
            return f"ret {self._list(operands) or 'void'}"
        types, whole = _types(self._function.results), "poison"
        for number, operand in enumerate(operands):
            whole = self._temporary(
                operand.type, f"insertvalue {types} {whole}, {self._typed(operand)}, {number}"
            )
        return f"ret {types} {whole}"

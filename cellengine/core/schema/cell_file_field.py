"""Reads one field of a cell file: a bare default, or an object with a type and options."""

import dataclasses
import json
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import pydantic

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.names import check_field_name, normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import read_exact, read_number
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, ITEM_TYPES, TYPES, Field
from cellengine.core.schema.field_value import read_element, read_value
from cellengine.core.schema.json_ids import Pattern, parse_pattern
from cellengine.core.schema.option_value import Name, read_options
from cellengine.core.schema.reference import REFERENCE_TYPES, FieldReference


def former_names(check: Callable[[str], None]) -> Any:
    """The annotation of a `was`: one name or a list, each of which `check` accepts."""

    def validate(was: str | list[str]) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(map(normal, [was] if isinstance(was, str) else was)))
        for name in names:
            try:
                check(name)
            except CellEngineError:
                raise ValueError(
                    f"Nothing can have been called {show(name)}: give the old name alone"
                ) from None
        return names

    return Annotated[str | list[str], pydantic.AfterValidator(validate)]


def _patterns(ids: str | list[str]) -> tuple[Pattern, ...]:
    return tuple(map(parse_pattern, [ids] if isinstance(ids, str) else ids))


_Length = Annotated[int, pydantic.Field(ge=1)]
FIELD_KEYS = {
    "type": Node,
    "default": Node,
    "min": Node,
    "max": Node,
    "values": Annotated[tuple[Name, ...], pydantic.Field(min_length=1)],
    "shape": Annotated[tuple[_Length, ...], pydantic.Field(max_length=limits.ARRAY_DIMENSIONS)],
    "table": Name,
    "of": Node,
    "capacity": _Length,
    "polygon": bool,
    "was": former_names(check_field_name),
    "transient": bool,
    "timed": bool,
    "since": str,
    "ids": Annotated[str | list[str], pydantic.AfterValidator(_patterns)],
    "$doc": str,
}
ITEM_KEYS = {key: FIELD_KEYS[key] for key in ("type", "min", "max", "values", "shape", "table")}
"""What a list's "of" may say about its items."""
_FIRST_VALUES = {"collider.shape": ("circle", "box")}
"""What the standard enums that have grown had in release 0.1.0, which a game's file may repeat."""
_USUAL_NAMES = {
    **dict.fromkeys(("int", "integer"), "i32"),
    **dict.fromkeys(("float", "number", "real"), "f32"),
    **dict.fromkeys(("string", "text"), "str"),
    **dict.fromkeys(("dict", "object"), "json"),
    **dict.fromkeys(("array", "vec", "vector", "sequence"), "list"),
    **{
        f"{word}{kind[1:]}": kind
        for kind in TYPES[1:11]
        for word in ("int", "uint", "float")
        if word[0] == kind[0]
    },
    **dict.fromkeys(("ref", "reference", "table", "key"), "row"),
    "double": "f64",
    "byte": "u8",
}


def read_field(
    cell: str, name: str, node: Node, standard: Field | None, room: int, report: Report
) -> Field | None:
    """The field, or None once its problems are reported. It may have at most `room` elements.

    Over a standard field, whatever is not written stays as it was.
    """
    path, before = f"{cell}.{name}", report.count
    if standard and standard.polygon:
        if isinstance(node, MappingNode) and "type" not in node.entries:
            return _changed_polygon(standard, node, room, report)
        standard = None  # The game had a field of this name first.
    try:
        if isinstance(node, MappingNode) and (
            "type" in node.entries or (standard and node.entries.keys() & FIELD_KEYS)
        ):
            if not _is_usual(node):
                from cellengine.core.schema.list_spelling import refuse_near_miss

                refuse_near_miss(node)
            options = read_options(node.listing("shape"), FIELD_KEYS, report, path, "option")
            kind = (
                standard.type if standard and "type" not in options else _read_type(options["type"], report)
            )
            if kind == "list" and "of" in options:
                options["of"] = _read_item(Field(cell, name, "bool"), options["of"], room, report)
            if report.count > before:
                return None
            return _build(standard or Field(cell, name, "bool"), kind, options, node, bool(standard), room)
        if standard:
            field = standard
        elif isinstance(node, Scalar) and not node.null:
            field = Field(cell, name, _bare_type(node))
        else:
            raise _untyped(node)
        # An older game may have had a field of this name, which its hashes covered.
        return dataclasses.replace(field, default=read_value(node, field), since="")
    except CellEngineError as failure:
        report.absorb(failure, node.line, path)
        return None


def _changed_polygon(standard: Field, node: MappingNode, room: int, report: Report) -> Field | None:
    keys = {key: FIELD_KEYS[key] for key in ("capacity", "default", "$doc")}
    options = read_options(node, keys, report, standard.path, "option")
    try:
        _check_options("list", {"of": standard.item, "capacity": standard.capacity, **options}, node, room)
        field = dataclasses.replace(standard, capacity=options.get("capacity", standard.capacity))
        default = read_value(options["default"], field) if "default" in options else field.default
        return dataclasses.replace(field, default=default, doc=options.get("$doc", field.doc))
    except CellEngineError as failure:
        report.absorb(failure, node.line, standard.path)
        return None


def _is_usual(node: MappingNode) -> bool:
    """Whether it has only known options and a known type, and nothing of a list."""
    kind, keys = node.entries.get("type"), node.entries.keys()
    known = isinstance(kind, Scalar) and kind.text in TYPES and kind.text != "list"
    return known and keys <= FIELD_KEYS.keys() - {"of", "capacity"}


def _read_item(base: Field, node: Node, room: int, report: Report) -> Field | None:
    """A list's "of": the name of a type, or an object with a type and its options."""
    if isinstance(node, Items):
        fix = 'For pairs, write "of": {"type": "i16", "shape": [2]}.'
        raise error('"of" is a list, where one type belongs', fix, line=node.line)
    table = (
        node if isinstance(node, MappingNode) else MappingNode(node.line, {"type": node}, {"type": node.line})
    )
    if "type" not in table.entries:
        kind = "enum" if "values" in table.entries else "i16"
        raise error('"of" has no "type"', f'Add one: "of": {{"type": "{kind}", ...}}.', line=node.line)
    before = report.count
    options = read_options(table.listing("shape"), ITEM_KEYS, report, base.path, "option")
    if (kind := _read_type(table.entries["type"], report)) not in ITEM_TYPES + REFERENCE_TYPES:
        fix = 'Give the items a "shape", or make the whole field "json".'
        raise error(f"a list's items cannot be {kind}, since they have a fixed size", fix, line=node.line)
    if kind == "enum" and table is not node:
        fix = 'Write "of": {"type": "enum", "values": ["sword", "shield"]}.'
        raise error('an enum needs "values"', fix, line=node.line)
    return None if report.count > before else _build(base, kind, options, table, False, room)


def _bare_type(node: Scalar) -> Literal["str", "bool", "f32"]:
    return "str" if node.quoted else "bool" if node.text in ("true", "false") else "f32"


def _read_type(node: Node, report: Report) -> str:
    text = node.text if isinstance(node, Scalar) else "..."
    if text in TYPES + REFERENCE_TYPES:
        return text
    usual = _USUAL_NAMES.get(text.lower())
    fix = f'Did you mean "{usual}"?' if usual else report.suggest(text, TYPES, "types")
    raise error(f"type {show(text)} is unknown", fix, line=node.line)


def _untyped(node: Node) -> CellEngineError:
    if isinstance(node, Scalar):
        return error(
            "null does not say what type the field has",
            'Write {"type": "entity"} for an entity, {"type": "json"} for any data, or "" for text.',
        )
    if isinstance(node, Items):
        first = node.items[0] if node.items else None
        typed = isinstance(first, Scalar) and not first.null
        kind: str = _bare_type(first) if isinstance(first, Scalar) and typed else "i32"
        bounded = json.dumps({"type": "list", "of": kind, "capacity": max(8, len(node.items))})
        fix = f'Write {bounded} for a list, or {{"type": "json", "default": [...]}} for one of any length'
        if typed:
            array = {"type": kind, "shape": [len(node.items)]}
            fix += f', or {json.dumps(array)[:-1]}, "default": [...]}} for an array'
        return error("a bare list does not say what type the field has", fix + ".")
    if node.entries.keys() & FIELD_KEYS.keys():
        kind = "enum" if "values" in node.entries else "list" if "of" in node.entries else "f32"
        return error('the field has no "type"', f'Add one: {{"type": "{kind}", ...}}.')
    return error(
        'the field is an object with no "type", but a cell is flat',
        'Make each part a field of its own, or write {"type": "json", "default": {...}}.',
    )


def _build(
    base: Field, kind: str, options: dict[str, Any], table: MappingNode, standard: bool, room: int
) -> Field:
    refers = _reference(kind, options, table) or (base.refers if "type" not in options else None)
    kind = "str" if refers else kind
    if standard and kind == base.type == "enum":
        options = {"values": base.values, **options}
        if options["values"] == _FIRST_VALUES.get(base.path):
            options["values"] = base.values
    _check_options(kind, options, table, room)
    if standard:
        _check_replacement(base, kind, options, table)
    listing = {"item": options["of"], "capacity": options["capacity"]} if kind == "list" else {}
    listing["polygon"] = options.get("polygon", False)
    plain = Field(base.cell, base.name, kind, values=options.get("values", ()), **listing)
    low, high = (_bound(plain, options.get(key), getattr(base, key)) for key in ("min", "max"))
    if low is not None and high is not None and low > high:
        raise error(f"min, {low}, is above max, {high}", "Swap or correct them.")
    field = dataclasses.replace(
        plain,
        default=None,
        shape=options.get("shape", base.shape),
        refers=refers,
        min=low,
        max=high,
        was=options.get("was", ()),
        transient=options.get("transient", base.transient),
        doc=options.get("$doc", base.doc),
        timed=options.get("timed", base.timed),
        ids=options.get("ids", base.ids),
        since=options.get("since", ""),
    )
    if "default" in options:
        return dataclasses.replace(field, default=read_value(options["default"], field))
    return dataclasses.replace(field, default=base.default) if standard else field


def _reference(kind: str, options: dict[str, Any], table: MappingNode) -> FieldReference | None:
    if (kind == "row") != ("table" in options):
        cause = 'a row needs "table"' if kind == "row" else f'"table" is for a row, and the type is {kind}'
        fix = 'Write {"type": "row", "table": "items"}. For a list of rows, that goes in "of".'
        raise error(cause, fix, line=table.line)
    return FieldReference(kind, normal(options.get("table", ""))) if kind in REFERENCE_TYPES else None


def _check_options(kind: str, options: dict[str, Any], table: MappingNode, room: int) -> None:
    if kind == "enum" and "values" not in options:
        raise error('an enum needs "values"', 'Write {"type": "enum", "values": ["idle", "busy"]}.')
    number = kind in INTEGER_TYPES + FLOAT_TYPES
    for key, applies, to_what in (
        ("values", kind == "enum", "an enum"),
        ("timed", kind == "enum", "an enum"),
        ("ids", kind == "json", "json"),
        ("polygon", kind == "list" and options["of"].shape == (2,) and options["of"].is_number, "pairs"),
        ("min", number, "a number"),
        ("max", number, "a number"),
        ("shape", kind in ITEM_TYPES, "a type of fixed size"),
    ):
        if key in options and not applies:
            raise error(
                f'"{key}" is for {to_what}, and the type is {kind}',
                "Remove it, or change the type.",
                line=table.lines[key],
            )
    if options.get("timed") and options.get("shape"):
        raise error("an array cannot be timed", "Make each element a field.", line=table.lines["timed"])
    seen = set()
    for value in map(normal, options.get("values", ())):
        if value in seen:
            raise error(f"the value {show(value)} is listed twice", "Remove one.", line=table.lines["values"])
        seen.add(value)
    key = "capacity" if kind == "list" else "shape"
    size = options[key] * options["of"].size if kind == "list" else math.prod(options.get(key, ()))
    if options.get(key) and size > room:
        raise error(
            f"its {key} takes the cell past the limit of {limits.CELL_ELEMENTS:,} elements "
            f"({limits.RESOURCE_ELEMENTS:,} for a resource)",
            'Make it smaller, or use the type "json".',
            line=table.lines[key],
        )


def _check_replacement(standard: Field, kind: str, options: dict[str, Any], table: MappingNode) -> None:
    """Refuse a change to a standard field that the standard systems could not work with."""
    family = next(
        (types for types in (FLOAT_TYPES, INTEGER_TYPES) if standard.type in types), (standard.type,)
    )
    if kind not in family:
        raise error(
            f"the standard field is {standard.type}, and cannot become {kind}",
            f"Use {' or '.join(family)}, or add a field of another name.",
            line=table.lines["type"],
        )
    if kind == "enum" and options["values"] != standard.values:
        raise error(
            "the values of a standard enum cannot change, because the engine acts on each by its place",
            'Remove "values". To start from another one give "default", and for your own add another field.',
            line=table.lines["values"],
        )
    for key in ("shape", "transient") if standard.cell == "node" else ("shape",):
        if options.get(key):
            raise error(f'this standard field cannot take "{key}"', "Remove it.", line=table.lines[key])


def _bound(plain: Field, node: Node | None, inherited: float | None) -> float | None:
    if node is None:
        return inherited
    value = read_element(node, plain)
    if value != value:
        raise error("NaN cannot be a min or a max", "Give a number.", line=node.line)
    # A float's bound is kept as written, so that messages show 0.1 and not what f32 makes of it.
    return read_exact(node) if plain.type in INTEGER_TYPES else read_number(node)

"""Reads written options whose types are Python annotations, and has pydantic validate them."""

import contextlib
import dataclasses
import enum
import functools
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pydantic

from cellengine.core.errors import CellEngineError, error
from cellengine.core.parsing import scalars
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.schema.color import Color
from cellengine.core.schema.field import Field
from cellengine.core.schema.field_value import read_element

Name = Annotated[str, pydantic.Field(min_length=1)]

_ANY_COLOR = Field("", "", "color")


def read_options(
    table: MappingNode, annotations: Mapping[str, Any], report: Report, within: str = "", noun: str = "key"
) -> dict[str, Any]:
    """The entries of `table` that are valid; the rest are reported. `Node` takes an entry as it is."""
    options = {}
    for key, node in table.entries.items():
        if key not in annotations:
            report.unknown_key(table, key, annotations, within or None, noun)
            continue
        try:
            options[key] = node if annotations[key] is Node else _read(node, annotations[key], report)
        except CellEngineError as failure:
            report.absorb(failure, node.line, f"{within}.{key}" if within else key)
    return options


def _read(node: Node, annotation: Any, report: Report) -> Any:
    try:
        adapter = _adapter(annotation)
        return adapter.validate_python(_convert(node, annotation, report))
    except (pydantic.PydanticUserError, NameError):
        raise error(
            f"a file cannot give a value of the type {getattr(annotation, '__name__', annotation)}",
            "Annotate it as a number, bool, str, Color or Literal, or a list, tuple or dict of those.",
        ) from None
    except pydantic.ValidationError as failure:
        # Each member of a union objects in turn, and the first objection says enough.
        first = failure.errors(include_url=False)[0]
        for step in first["loc"]:
            if isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
                node = node.items[step]
            elif isinstance(node, MappingNode) and step in node.entries:
                node = node.entries[str(step)]
        reason = first["msg"].removeprefix("Value error, ").replace(" after validation", "")
        reason = reason.replace("Tuple", "List").replace("valid tuple", "valid list")
        if first["type"] == "missing":
            lacking = first["loc"][-1]
            reason = f'It lacks "{lacking}"' if isinstance(lacking, str) else "It is too short"
        raise error(f"{describe(node)} does not fit", f"{reason}.", line=node.line) from None


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    try:
        hash(annotation)
    except TypeError:
        return pydantic.TypeAdapter(annotation)
    return _cached_adapter(annotation)


@functools.lru_cache(maxsize=256)
def _cached_adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(annotation)


def _convert(node: Node, annotation: Any, report: Report) -> Any:
    """Plain data in which each scalar is of the type that `annotation` wants in its place."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return _convert(node, arguments[0], report)
    if origin in (Union, types.UnionType):
        return _convert_union(node, arguments, report)
    if origin is Literal:
        return _choose(node, arguments, report)
    if isinstance(origin, enum.EnumMeta):
        return _choose(node, [member.value for member in origin.__members__.values()], report)  # type: ignore[var-annotated]
    if origin is Color:
        return read_element(node, _ANY_COLOR)
    if origin in _SCALARS:
        return _SCALARS[origin](node)
    if isinstance(node, Items):
        each = arguments if origin is tuple and ... not in arguments else tuple(_members(origin).values())
        rest = arguments[0] if arguments and not each else Any
        return [
            _convert(item, each[index] if index < len(each) else rest, report)
            for index, item in enumerate(node.items)
        ]
    if isinstance(node, MappingNode):
        return _convert_table(node, origin, arguments, report)
    return scalars.read_untyped(node)


_SCALARS: dict[Any, Any] = {
    str: scalars.read_text,
    bool: scalars.read_bool,
    int: scalars.read_whole,
    float: scalars.read_number,
    Any: scalars.read_untyped,
}


def _convert_table(
    table: MappingNode, origin: Any, arguments: tuple[Any, ...], report: Report
) -> dict[Any, Any]:
    scalars.refuse_bare_keys(table)
    members = _members(origin)
    key_type, value_type = arguments if len(arguments) == 2 and origin is not tuple else (str, Any)
    converted = {}
    for text, node in table.entries.items():
        line = table.lines[text]
        if members and text not in members:
            raise error(f'key "{text[:60]}" is unknown', report.suggest(text, members, "keys"), line=line)
        key = _convert(Scalar(line, text), key_type, report)
        if key in converted:
            raise error(f"duplicate key {key}", "Remove one of the two.", line=line)
        converted[key] = _convert(node, members.get(text, value_type), report)
    return converted


def _members(origin: Any) -> dict[str, Any]:
    """The annotated members of a model, a dataclass, a TypedDict or a named tuple."""
    if isinstance(origin, type) and issubclass(origin, pydantic.BaseModel):
        return {field.alias or name: field.annotation for name, field in origin.model_fields.items()}
    if dataclasses.is_dataclass(origin) or hasattr(origin, "_fields") or hasattr(origin, "__total__"):
        return typing.get_type_hints(origin)
    return {}


def _convert_union(node: Node, members: tuple[Any, ...], report: Report) -> Any:
    if type(None) in members and is_null(node):
        scalars.refuse_comment(node)
        return None
    choices = [member for member in members if member is not type(None)]
    if len(choices) == 1:
        return _convert(node, choices[0], report)
    with contextlib.suppress(CellEngineError):
        if isinstance(node, Scalar) and type(guess := scalars.read_untyped(node)) in choices:
            return guess
    for choice in choices:
        with contextlib.suppress(CellEngineError, pydantic.ValidationError):
            value = _convert(node, choice, report)
            _adapter(choice).validate_python(value)
            return value
    # Nothing fits: let the member that is most like what was written say why.
    alike = [choice for choice in choices if _is_scalar(choice) == isinstance(node, Scalar)]
    return _convert(node, (alike or choices)[0], report)


def _is_scalar(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _is_scalar(get_args(annotation)[0])
    return get_origin(annotation) is Literal or (isinstance(annotation, type) and annotation in _SCALARS)


def _choose(node: Node, choices: typing.Sequence[Any], report: Report) -> Any:
    for choice in choices:
        with contextlib.suppress(CellEngineError):
            value = _SCALARS.get(type(choice), scalars.read_untyped)(node)
            if value == choice or (isinstance(choice, str) and normal(str(value)) == normal(choice)):
                return choice
    scalars.refuse_comment(node)
    text = node.text if isinstance(node, Scalar) else ""
    fix = report.suggest(text, [str(choice) for choice in choices], "choices")
    raise error(f"{describe(node)} is not one of the choices", fix, line=node.line)

"""Reads written options whose types are Python annotations, and has pydantic validate them.

Pydantic cannot be given the file's text as it is. Only the wanted type says whether `1.10` or `no` is text,
and only the tree knows each line and what YAML mistook for a comment. So each scalar is converted here first.
"""

import contextlib
import dataclasses
import enum
import functools
import itertools
import re
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pydantic

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.parsing import scalars
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.schema.color import Color
from cellengine.core.schema.field import Field
from cellengine.core.schema.field_value import read_element

Name = Annotated[str, pydantic.Field(min_length=1)]
_TEXT_OR_MESSAGE = pydantic.WithJsonSchema(
    {"anyOf": [{"type": "string"}, {"type": "object", "required": ["tr"]}]}
)
Words = Annotated[str, _TEXT_OR_MESSAGE]
"""Text that a player reads, which may be written `{tr: key}`."""

Keys = tuple[str, ...]

_SCALARS: dict[Any, Any] = {
    str: scalars.read_text,
    bool: scalars.read_bool,
    int: scalars.read_whole,
    float: scalars.read_number,
    Color: functools.partial(read_element, field=Field("", "", "color")),
    Any: scalars.read_untyped,
}
_OWN_PARSERS = (pydantic.BeforeValidator, pydantic.WrapValidator, pydantic.PlainValidator)
"""Validators that run before pydantic's own parsing. They may accept text such as "3 m/s" for a number, so
such text is passed to them and not refused here.
"""
_OWN_PARSER = pydantic.BeforeValidator(lambda value: value)
_WRONG = object()
"""Stands for a value whose mistake has been noted, so that pydantic can go on to check the rest."""
_MOST_PROBLEMS = 100
_cached_adapter = functools.lru_cache(maxsize=256)(pydantic.TypeAdapter)


def read_options(
    table: MappingNode, annotations: Mapping[str, Any], report: Report, within: str = "", noun: str = "key"
) -> dict[str, Any]:
    """Read and validate a mapping's entries. Returns the valid ones, and reports the rest. An entry annotated
    as `Node` is returned unconverted.
    """
    options = {}
    for key, node in table.entries.items():
        if key not in annotations:
            report.unknown_key(table, key, annotations, within or None, noun)
            continue
        reader = _OptionReader(report)
        value = node if annotations[key] is Node else reader.read(node, annotations[key])
        for path, problem in sorted(reader.problems.items(), key=lambda each: each[1].line or node.line):
            field = ".".join(part[:60] for part in (key, *path))
            report.add(problem.line or node.line, problem.cause, problem.fix, f"{within}.{field}".lstrip("."))
        if not reader.problems:
            options[key] = value
    return options


class _OptionReader:
    """Reads one option. `problems` has the first mistake at each path of keys inside it."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.problems: dict[Keys, Problem] = {}

    def read(self, node: Node, annotation: Any) -> Any:
        try:
            return _adapter(annotation).validate_python(self.convert(node, annotation))
        except (pydantic.PydanticUserError, NameError):
            self.problems[()] = Problem(
                f"a file cannot give a value of the type {getattr(annotation, '__name__', annotation)}",
                "Annotate it as a number, bool, str, Color or Literal, or a list, tuple or dict of those.",
            )
        except pydantic.ValidationError as failure:
            branches: dict[Node, Any] = {}
            for each in failure.errors(include_url=False)[:_MOST_PROBLEMS]:
                self._note(node, each, branches)
        except Exception:
            if not self.problems:  # Otherwise a model's own validator has tripped over _WRONG.
                raise
        return None

    def _note(self, node: Node, found: Any, branches: dict[Node, Any]) -> None:
        """Give one of pydantic's errors its line and path."""
        path, steps = list[str](), found["loc"]
        missing = found["type"] == "missing"
        for step in steps[:-1] if missing else steps:
            if isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
                node = node.items[step]
            elif isinstance(node, MappingNode) and str(step) in node.entries:
                node, path = node.entries[str(step)], [*path, str(step)]
            elif branches.setdefault(node, step) != step:
                return  # Each member of a union objects in turn, and the first says enough.
        reason = found["msg"].removeprefix("Value error, ").replace(" after validation", "")
        reason = reason.replace("Tuple", "List").replace("valid tuple", "valid list")
        if missing and isinstance(steps[-1], str):
            reason, path = f'It lacks "{steps[-1]}"', [*path, steps[-1]]
        elif missing:
            reason = "It is too short"
        if isinstance(node, MappingNode) and found["type"] in ("value_error", "assertion_error"):
            # A model's validator has no field, so take the first that its message names.
            named = [word for word in re.findall(r"\w+", reason) if word in node.entries]
            problem = Problem(reason.rstrip("."), line=node.lines[named[0]] if named else node.line)
            self.problems.setdefault((*path, *named[:1]), problem)
        elif found["input"] is not _WRONG:
            problem = Problem(f"{describe(node)} does not fit", f"{reason.rstrip('.')}.", line=node.line)
            self.problems.setdefault(tuple(path), problem)

    def convert(self, node: Node, annotation: Any, path: Keys = ()) -> Any:
        """Plain data in which each scalar has the type that is wanted in its place, or is _WRONG."""
        if len(self.problems) < _MOST_PROBLEMS and path not in self.problems:
            try:
                return self._convert(node, annotation, path)
            except CellEngineError as failure:
                self.problems[path] = failure.problems[0]
        return _WRONG

    def _convert(self, node: Node, annotation: Any, path: Keys) -> Any:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Annotated:
            if isinstance(node, MappingNode) and "tr" in node.entries and _TEXT_OR_MESSAGE in arguments:
                return read_element(node, Field("", "", "str"))
            if any(isinstance(each, _OWN_PARSERS) for each in arguments):
                trial = _OptionReader(self.report)
                value = trial.convert(node, arguments[0])
                return scalars.read_untyped(node) if trial.problems else value
            return self._convert(node, arguments[0], path)
        if origin in (Union, types.UnionType):
            return self._convert_union(node, arguments, path)
        if origin is Literal:
            return _choose(node, arguments, self.report)
        if isinstance(origin, enum.EnumMeta):
            return _choose(node, [member.value for member in origin.__members__.values()], self.report)  # type: ignore[var-annotated]
        if origin in _SCALARS:
            return _SCALARS[origin](node)
        members = _members(origin)
        if isinstance(origin, type) and issubclass(origin, pydantic.RootModel):
            return self._convert(node, members["root"], path)
        if isinstance(node, Items):
            each = arguments if origin is tuple and ... not in arguments else tuple(members.values())
            wanted = itertools.chain(each, itertools.repeat(arguments[0] if arguments and not each else Any))
            return [self.convert(item, kind, path) for item, kind in zip(node.items, wanted, strict=False)]
        if not isinstance(node, MappingNode):
            return scalars.read_untyped(node)
        scalars.refuse_bare_keys(node)
        key_type, value_type = arguments if len(arguments) == 2 and origin is not tuple else (str, Any)
        closed = members and getattr(origin, "model_config", {}).get("extra", "forbid") == "forbid"
        converted = {}
        for text, entry in node.entries.items():
            if len(self.problems) >= _MOST_PROBLEMS:
                return _WRONG
            line, inner = node.lines[text], (*path, text)
            if closed and text not in members:
                fix = self.report.suggest(text, members, "keys")
                self.problems[inner] = Problem(f"key {show(text)} is unknown", fix, line=line)
            elif (key := self._convert(Scalar(line, text), key_type, inner)) in converted:
                raise error(f"duplicate key {key}", "Remove one of the two.", line=line)
            else:
                converted[key] = self.convert(entry, members.get(text, value_type), inner)
        return converted

    def _convert_union(self, node: Node, members: tuple[Any, ...], path: Keys) -> Any:
        if type(None) in members and is_null(node):
            scalars.refuse_comment(node)
            return None
        choices = [member for member in members if member is not type(None)]
        if len(choices) == 1:
            return self._convert(node, choices[0], path)
        with contextlib.suppress(CellEngineError):
            if isinstance(node, Scalar) and type(guess := scalars.read_untyped(node)) in choices:
                return guess
        for choice in choices:
            trial = _OptionReader(self.report)
            with contextlib.suppress(pydantic.ValidationError):
                _adapter(choice).validate_python(value := trial.convert(node, choice))
                if not trial.problems:
                    return value
        # No member of the union fits, so report the error from the one most like what was written.
        alike = [choice for choice in choices if _is_scalar(choice) == isinstance(node, Scalar)]
        return self._convert(node, (alike or choices)[0], path)


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    try:
        hash(annotation)
    except TypeError:
        return pydantic.TypeAdapter(annotation)
    return _cached_adapter(annotation)


def _members(origin: Any) -> dict[str, Any]:
    """The annotation for each key that a model, a dataclass, a TypedDict or a named tuple takes."""
    if not (isinstance(origin, type) and issubclass(origin, pydantic.BaseModel)):
        has_members = (
            dataclasses.is_dataclass(origin) or hasattr(origin, "_fields") or hasattr(origin, "__total__")
        )
        return (
            typing.get_type_hints(origin, include_extras=not hasattr(origin, "__total__"))
            if has_members
            else {}
        )
    members, config = dict[str, Any](), origin.model_config
    validators = [each.info for each in origin.__pydantic_decorators__.field_validators.values()]
    for name, field in origin.model_fields.items():
        own = any(each.mode != "after" and {name, "*"} & {*each.fields} for each in validators)
        annotation: Any = Annotated[field.annotation, _OWN_PARSER if own else None, *field.metadata]
        alias = field.validation_alias or name
        for key in getattr(alias, "choices", [alias]):
            members |= {key: annotation} if isinstance(key, str) else {key.path[0]: Any}
        if config.get("populate_by_name") or config.get("validate_by_name"):
            members[name] = annotation
    return members


def _is_scalar(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _is_scalar(get_args(annotation)[0])
    return get_origin(annotation) is Literal or annotation in (str, bool, int, float, Any)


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

"""Checks the parameters that a world is given, like those in game.yaml, and puts them in its definitions."""

import copy
import dataclasses
import enum
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
import pydantic

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar
from cellengine.core.schedule.definition import Definition, parameter_types
from cellengine.core.schedule.schedule import Systems
from cellengine.core.schema.color import Color
from cellengine.core.schema.option_value import read_options
from cellengine.core.store.parameters import NO_PARAMETERS, WorldParameters

_EXAMPLE = 'Write parameters={"System": {"name": 1}}.'
_NUMBER = "$number"


def with_parameters(systems: Systems, parameters: Any) -> tuple[Systems, WorldParameters]:
    """The systems with these values, and the values as the world keeps them. Raises CellEngineError."""
    if not isinstance(parameters, Mapping):
        raise error(f"parameters={show(parameters)} is not a dict", _EXAMPLE)
    definitions = {definition.key: definition for definition, _ in systems}
    problems, given, hashed = list[Problem](), dict[str, Any](), []
    for key in sorted(parameters, key=str):
        values = parameters[key]
        if key not in definitions:
            problems.append(Problem(f"system {show(key)} is not in this game", _advice(key, definitions)))
        elif not isinstance(values, Mapping):
            problems.append(Problem(f"{show(values)} is not a dict of parameters", _EXAMPLE, field=key))
        elif values:
            old = definitions[key]
            given[key] = {
                str(name): _plain(values[name], f"{key}.{name}") for name in sorted(values, key=str)
            }
            checked = _checked(old, given[key], problems)
            hashed += [
                (key, name, _hashed(value, given[key][name]))
                for name, value in checked.items()
                if old.phase == "tick" and not _is_usual(old, name, value)
            ]
            # A copy keeps what the definition has worked out from the class's code.
            _ = old.attribute_rules, old.salt
            definitions[key] = copy.copy(old)
            vars(definitions[key])["parameters"] = {**old.parameters, **checked}
    if problems:
        raise CellEngineError(*problems)
    kept = WorldParameters(given, orjson.dumps(hashed) if hashed else b"") if given else NO_PARAMETERS
    return [(definitions[definition.key], programs) for definition, programs in systems], kept


def as_given(plain: Any) -> Any:
    """A copy of what a world keeps, with every number as a number."""
    if isinstance(plain, dict):
        if (text := _number_in(plain)) is not None:
            return int(text) if text[-1].isdigit() else float(text)
        return {key: as_given(value) for key, value in plain.items()}
    return list(map(as_given, plain)) if isinstance(plain, list) else plain


def _advice(key: Any, definitions: Mapping[str, Definition]) -> str:
    system, _, name = str(key).rpartition(".")
    owners = [
        other
        for other, definition in definitions.items()
        if system in ("", other) and name in parameter_types(definition.system, (), (), lambda *_: None)
    ]
    if owners:
        return f'Write parameters={{"{owners[0]}": {{"{name}": ...}}}}.'
    return suggest(key, definitions, "systems")


def _checked(definition: Definition, plain: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    def complain(member: str, cause: str, fix: str) -> None:
        cause = cause.replace("game.yaml sets it", "it is given a value")
        problems.append(Problem(cause, fix, field=f"{definition.key}.{member}"))

    taken, found = {*definition.resources, *definition.services}, list[Problem]()
    types = parameter_types(definition.system, plain, taken, complain)
    values = read_options(_table(plain), types, Report("", found), definition.key, "parameter")
    problems += [dataclasses.replace(each, file=None, line=None) for each in found]
    return values


def _is_usual(definition: Definition, name: str, value: Any) -> bool:
    """Whether the system has this value anyway. A class may write 150 for a float."""
    usual = definition.parameters.get(name, getattr(definition.system, name, ...))
    if type(value) is float and type(usual) is int:
        usual = float(usual)
    try:
        return type(usual) is type(value) and orjson.dumps(_plain(usual, "")) == orjson.dumps(
            _plain(value, "")
        )
    except CellEngineError:
        return False


def _hashed(value: Any, plain: Any) -> Any:
    """The checked value where that is plain data, so that 3 and 3.0 for a float give one hash."""
    try:
        return _plain(value, "")
    except CellEngineError:
        return plain


def _plain(value: Any, field: str, depth: int = 0) -> Any:
    """A value as JSON data. Raises CellEngineError if game.yaml could not hold it."""
    if depth > limits.NESTING:
        raise error(f"it is nested more than {limits.NESTING} deep", "Flatten it.", field=field)
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, Color):
        value = str(value)
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, pydantic.BaseModel):
        value = value.model_dump(by_alias=True)
    elif dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.init}
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int) and value.bit_length() < 1024:
        return int(value) if value.bit_length() < 64 else {_NUMBER: str(int(value))}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {_NUMBER: str(float(value))}
    if isinstance(value, Mapping):
        return {
            str(_plain(key, field, depth + 1)): _plain(item, field, depth + 1) for key, item in value.items()
        }
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [_plain(item, field, depth + 1) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    fix = "Give numbers, text, lists and dicts, which a save can hold. Pass any other object as a service."
    raise error(f"{show(value)} cannot be a parameter", fix, field=field)


def _number_in(plain: dict[str, Any]) -> str | None:
    text = plain.get(_NUMBER)
    return text if len(plain) == 1 and isinstance(text, str) else None


def _table(plain: dict[str, Any]) -> MappingNode:
    return MappingNode(1, {key: _node(value) for key, value in plain.items()}, dict.fromkeys(plain, 1))


def _node(plain: Any) -> Node:
    """Plain data as if it had been read from a JSON file."""
    if isinstance(plain, dict):
        return _table(plain) if (text := _number_in(plain)) is None else Scalar(1, text, json=True)
    if isinstance(plain, list):
        return Items(1, list(map(_node, plain)))
    if isinstance(plain, str):
        return Scalar(1, plain, quoted=True, json=True)
    return Scalar(1, orjson.dumps(plain).decode(), json=True)

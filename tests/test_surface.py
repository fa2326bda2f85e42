"""The public surface is permanent. docs/api.md declares it, and standard_cells.txt the standard cells.

A failure here means that something was removed, changed or added. Undo the first two. Declare the third, or
start its name with an underscore.
"""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import cellengine.systems
import typer.main

from cellengine.addons.networking.region import Candidates
from cellengine.app.loop.metrics import Metrics
from cellengine.core.schedule.report import SystemReport
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.store.hierarchy import Transforms
from cellengine.draw.assets.clip import Clip
from cellengine.net.replica.replica import PredictionStats
from cellengine.tools.cli.commands import app

API = Path(__file__).parent.parent / "docs/api.md"
MODULES = ["cellengine", "cellengine.draw", "cellengine.net", "cellengine.hosting"]
RESULTS = [Candidates, Cell, Clip, Field, Metrics, PredictionStats, SystemReport, Transforms]
"""Dataclasses that public calls return. Only their fields are public."""
PROTOCOLS = {"__bool__", "__contains__", "__enter__", "__getitem__", "__iter__", "__len__"}


def declared(*headings):
    """The entries in the blocks of these sections. An indented line holds members of the line above it."""
    sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", API.read_text("utf-8"), re.M | re.S))
    text = "".join(re.findall(r"^```text\n(.*?)^```", "".join(map(sections.get, headings)), re.M | re.S))
    entries, owner = set(), ""
    for line in re.sub(r",\n +", ", ", re.sub(r" +# .*", "", text)).splitlines():
        if not line.startswith(" "):
            owner = line.partition("(")[0]
            entries.add(line)
        else:
            members = [line.strip()] if "(" in line else line.strip().split(", ")
            entries |= {f"{owner}.{member}" for member in members}
    return entries - {""}


class Shown(str):
    __repr__ = str.__str__


def signature(function):
    def plain(parameter):
        default = parameter.default
        if type(default) is object:
            default = Shown("...")
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(each) for each in parameters if each.name != "self"])).replace(
        "'", '"'
    )


def members(kind):
    found = {}
    for base in reversed([base for base in kind.__mro__ if base.__module__.startswith("cellengine.")]):
        for node in ast.walk(ast.parse(inspect.getsource(base))):
            is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_stored and ast.unparse(node.value) == "self":
                found[node.attr] = None
        found |= dict.fromkeys(inspect.get_annotations(base))
        found |= {name: getattr(value, "__func__", value) for name, value in vars(base).items()}
    for name, value in found.items():
        if name in PROTOCOLS:
            yield name
        elif not name.startswith("_"):
            yield name + (signature(value) if inspect.isfunction(value) else "")


def python_surface(constructors):
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path + (signature(value) if inspect.isfunction(value) or path in constructors else "")
            if inspect.isclass(value):
                yield from (f"{path}.{member}" for member in members(value))
    for kind in RESULTS:
        yield kind.__name__
        names = [field.name for field in dataclasses.fields(kind)]
        yield from (f"{kind.__name__}.{name}" for name in names if not name.startswith("_"))


def command_line():
    root = typer.main.get_command(app)
    commands = [("", root)]
    for name, command in commands:
        commands += [
            (f"{name} {key}".strip(), each) for key, each in getattr(command, "commands", {}).items()
        ]
        arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(filter(None, ["cellengine", name, *arguments]))
        yield usage
        for option in command.params:
            if option.param_type_name == "option":
                for flag in option.opts + option.secondary_opts:
                    yield f"{usage}.{flag}" + ("" if option.is_flag else f" {option.metavar or 'CHOICE'}")


def standard_systems():
    for found in pkgutil.iter_modules(cellengine.systems.__path__, "cellengine.systems."):
        for name, kind in vars(importlib.import_module(found.name)).items():
            if (
                inspect.isclass(kind)
                and issubclass(kind, cellengine.System)
                and kind.__module__ == found.name
            ):
                given = {*kind.services, *kind.resources}
                taken = [
                    each for each in inspect.get_annotations(kind) if each not in given and each[0] != "_"
                ]
                yield name + (f"({', '.join(taken)})" if taken else "")


def test_the_python_surface_is_as_declared():
    entries = declared("Games and worlds", "Running", "Drawing", "Networking", "Results")
    constructors = {entry.partition("(")[0] for entry in entries if "(" in entry}
    assert set(python_surface(constructors)) == entries


def test_the_command_line_is_as_declared():
    assert set(command_line()) == declared("The command line")


def test_the_standard_systems_are_as_declared():
    assert set(standard_systems()) == declared("Standard systems")


def standard_cells(game):
    for name, cell in sorted(game.cells.items()):
        yield f"{cell.kind} {name}"
        for key, field in sorted(cell.fields.items()):
            options = {each: getattr(field, each) for each in ("shape", "values", "min", "max", "transient")}
            given = [
                f"{each}={value}"
                for each, value in options.items()
                if value not in (None, ()) and value is not False
            ]
            default = field.default.text.decode() if field.type == "json" else repr(field.default)
            yield " ".join([f"    {name}.{key}", field.type, default, *given])


EVERY_FEATURE = """
name: every
states: [one]
systems: [Collide]
input: {players: 2, pointer: true}
net: {replicate: {transform: [x]}, avatar: hero}
instances: {town: {}}
"""


def test_the_standard_cells_are_as_declared(write_game):
    prefabs = {"prefabs/hero.yaml": "pool: {limit: 1}\ncells: {transform: {}}"}
    game = cellengine.load(write_game({"game.yaml": EVERY_FEATURE, **prefabs}))
    pinned = Path(__file__).with_name("standard_cells.txt").read_text("utf-8")
    assert list(standard_cells(game)) == pinned.splitlines()

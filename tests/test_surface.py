"""The public surface is documented, and what a release documented is permanent.

docs/api/ is made from the docstrings. docs/api.md declares the command line and the standard systems,
standard_cells.txt the standard cells. released_api.md is the API page of 0.1.0, and is never edited.
"""

import ast
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main

import cellengine
from cellengine.core.schedule.system import BaseSystem
from cellengine.tools.cli.commands import app

ROOT = Path(__file__).parent.parent
API, RELEASED = ROOT / "docs/api.md", ROOT / "tests/released_api.md"
reference = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/tooling/reference.py")))


@pytest.fixture(scope="module")
def package():
    return reference.load()


@pytest.fixture(scope="module")
def documented(package):
    """Each name and member in the reference, by its public path."""
    found = {path: item for items in reference.contents(package).values() for path, item in items.items()}
    for path, item in list(found.items()):
        if item.is_class:
            found |= {f"{path}.{member.name}": member for member in reference.members(item)}
    return found


def declared(page, *headings):
    """The entries in the blocks of these sections. An indented line holds members of the line above it."""
    sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", page.read_text("utf-8"), re.M | re.S))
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


def exported(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{module.__name__}.{name}", value
        if inspect.ismodule(value):
            yield from exported(value)


def member_names(kind):
    """All that a class defines or assigns to `self`, found without the reference's own reader."""
    for base in kind.__mro__:
        if base.__module__.startswith("cellengine."):
            yield from [*vars(base), *inspect.get_annotations(base)]
            for node in ast.walk(ast.parse(inspect.getsource(base))):
                is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                if is_stored and ast.unparse(node.value) == "self":
                    yield node.attr


def test_the_reference_is_up_to_date(package):
    written = {path.name: path.read_text("utf-8") for path in reference.FOLDER.glob("*.md")}
    assert written == reference.render(package), "Run: python3 dev.py docs"


def test_every_public_name_and_member_has_a_docstring(documented):
    assert [path for path, item in documented.items() if not reference.docstring(item)] == []


def test_all_that_looks_public_is_in_the_reference_or_marked_internal(documented):
    missing = set()
    for path, value in exported(cellengine):
        assert path in documented, "Add it to PAGES in docs/tooling/reference.py."
        if inspect.isclass(value):
            known = documented[path].all_members
            internal = {name for name, member in known.items() if reference.is_internal(member)}
            missing |= {f"{path}.{name}" for name in set(member_names(value)) - internal if name[0] != "_"}
    assert missing - documented.keys() == set()


def parameters(text):
    """From a signature such as `(a, *, b=1)`: each parameter's name, kind and default, in order."""
    names = {"inf": float("inf"), "Color": cellengine.Color}
    found = inspect.signature(eval(f"lambda {text[1:-1]}: None", names)).parameters.values()
    return [each for each in found if each.name != "self"]


def accepts_every_call_of(old, function):
    """Whether a function has the old parameters as they were, and only optional ones besides."""
    new = [
        each.replace(annotation=each.empty, default=... if type(each.default) is object else each.default)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    positional = [each for each in old if each.kind <= each.VAR_POSITIONAL]
    added = [each for each in new if each not in old]
    optional = all(each.default is not each.empty or each.kind == each.VAR_KEYWORD for each in added)
    return new[: len(positional)] == positional and all(each in new for each in old) and optional


@pytest.mark.parametrize(
    ("function", "accepts"),
    [
        (lambda a, b=1, new=2, *, c=3, newer=4: None, True),
        (lambda a, new=2, b=1, *, c=3: None, False),
        (lambda a, b=2, *, c=3: None, False),
        (lambda a, b=1, *, renamed=3: None, False),
        (lambda a, b=1, *, c=3, required: None, False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(function, accepts):
    assert accepts_every_call_of(parameters("(a, b=1, *, c=3)"), function) == accepts


def test_every_released_name_and_signature_is_still_there(documented):
    broken = []
    for entry in declared(RELEASED, "Games and worlds", "Running", "Drawing", "Networking", "Results"):
        path, bracket, rest = re.sub(r"^(?=Cell\b|Field\b)", "cellengine.plugin.", entry).partition("(")
        item = documented.get(path)
        if item is None or (bracket and item.is_class and item.name not in reference.CONSTRUCTORS):
            broken.append(entry)
        elif bracket:
            function = pkgutil.resolve_name(item.canonical_path)
            if not accepts_every_call_of(parameters(bracket + rest), function):
                broken.append(entry)
    assert broken == []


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
    for path in [*ROOT.glob("systems/*.py"), *ROOT.glob("cellengine/addons/*/systems/*.py")]:
        parts = path.relative_to(ROOT).with_suffix("").parts
        module = importlib.import_module("cellengine." + ".".join(parts).removeprefix("cellengine."))
        for name, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, BaseSystem) and kind.__module__ == module.__name__:
                given = {*kind.services, *kind.resources}
                taken = [
                    each for each in inspect.get_annotations(kind) if each not in given and each[0] != "_"
                ]
                yield name + (f"({', '.join(taken)})" if taken else "")


def test_the_command_line_is_as_declared():
    assert set(command_line()) == declared(API, "The command line")


def test_every_released_command_and_flag_is_still_there():
    def without_placeholders(entries):
        return {re.sub(r" \[?[A-Z]+\]?", "", entry) for entry in entries}

    assert without_placeholders(declared(RELEASED, "The command line")) <= without_placeholders(
        command_line()
    )


def test_the_standard_systems_are_as_declared():
    assert set(standard_systems()) == declared(API, "Standard systems")
    today = {
        name: set(parameters) for name, *parameters in map(re.compile(r"\w+").findall, standard_systems())
    }
    for name, *parameters in map(re.compile(r"\w+").findall, declared(RELEASED, "Standard systems")):
        assert today[name] >= set(parameters)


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

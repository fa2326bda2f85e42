"""Finds, imports and orders the plugins that game.yaml lists."""

import importlib.util
import os
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.discover import find_named
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.python_source import class_location
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import read_text
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.plugin.code import import_module
from cellengine.core.plugin.members import misspelt, subclasses_in, unusable
from cellengine.core.plugin.plugin import OVERRIDES, Plugin, Plugins, subfolder
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.query import names

_CONTENTS = ("plugin.py", "cells", "prefabs", "systems", "assets", "tables", OVERRIDES)


@dataclass
class _Listed:
    """An item of the list. A standard plugin has no `folder`."""

    name: str
    line: int
    folder: Path | None = None
    import_name: str = ""
    kind: type[Plugin] = Plugin


def add_listed(plugins: Plugins, game: Path, document: MappingNode, report: Report) -> None:
    """Add the plugins of game.yaml's list, which runs each `plugin.py`. Mistakes go to `report`."""
    listed: dict[str, _Listed] = {}
    nodes = report.items(document.listing("plugins").entries.get("plugins"), "[../weather]", "plugins")
    before = len(report.problems)
    for node in nodes:
        try:
            item = _find(read_text(node), node.line, game, plugins)
            if item and listed.setdefault(item.name, item) is not item:
                fix = "Remove one. If they are different plugins, rename a folder."
                raise error(f"a plugin called {show(item.name)} is listed already", fix)
        except CellEngineError as failure:
            report.absorb(failure, node.line, "plugins")
    if len(report.problems) > before:
        return
    # All are registered before any is imported, since one may import another.
    for item in listed.values():
        if item.folder:
            plugins.modules[item.name] = plugins.package.add_plugin(item.name, item.folder, item.import_name)
    for item in listed.values():
        modules = plugins.modules.get(item.name, {})
        item.kind = _class_of(item.folder, modules, report) if item.folder else plugins.optional[item.name]()
    waiting = list(listed.values()) if len(report.problems) == before else []
    for item in waiting:  # A standard plugin comes with whatever requires it.
        for name in names(item.kind.requires):
            if name in plugins.optional and name not in listed:
                listed[name] = _Listed(name, item.line, kind=plugins.optional[name]())
                waiting.append(listed[name])
    # Standard plugins find each other by name, so a folder may have such a name only in a game without them.
    if any(item.folder is None for item in listed.values()):
        for item in (each for each in listed.values() if each.folder and each.name in plugins.optional):
            report.add(
                item.line, f"a standard plugin is called {show(item.name)}", "Rename the folder.", "plugins"
            )
    if len(report.problems) == before:
        for item in _in_order(listed, [plugin.name for plugin in plugins], report):
            plugins.listed.append(plugins.add(item.name, item.kind, item.folder))


def _find(written: str, line: int, game: Path, plugins: Plugins) -> _Listed | None:
    """None for a plugin that every game has. Runs no code. Raises CellEngineError."""
    always_on = [plugin.name for plugin in plugins]
    if written in (*always_on, *plugins.optional):
        return None if written in always_on else _Listed(written, line)
    path = written.replace("\\", "/")
    is_path = "/" in path or path.startswith(".")
    folder = game / os.path.expanduser(path) if is_path else _package_folder(written)
    if folder is None or not os.path.isdir(folder):
        what = "there is no such folder" if is_path else "it is not a standard plugin or an installed package"
        fix = _suggestion(path, game, [*plugins.optional, *always_on])
        raise error(f"plugin {show(written)} is missing: {what}", fix)
    if not _is_plugin(folder):
        inner = [each.name for each in _plugins_in(folder)]
        fix = (
            f"Did you mean {show(path.rstrip('/') + ('/' if is_path else '.') + inner[0])}?" if inner else ""
        )
        raise error(f"{show(written)} is not a plugin: it has none of {', '.join(_CONTENTS)}", fix)
    if find_named(folder, ["game.yaml", "game.yml"]):
        raise error(f"{show(written)} is a game", "Move what is shared to a folder that has no game.yaml.")
    last = Path(os.path.abspath(folder)).name if is_path else written.rpartition(".")[2]
    name = normal(last).replace(".", "_")
    if name in (*always_on, "cellengine"):
        owner = "the engine" if name == "cellengine" else "a standard plugin"
        raise error(f"{owner} is called {show(name)}", "Rename the folder.")
    return _Listed(name, line, folder.resolve(), name.replace("-", "_") if is_path else written)


def _package_folder(name: str) -> Path | None:
    """Looks up only the first part of a dotted name, because looking up more would import that package."""
    first, *rest = name.split(".")
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(first)
        places = [Path(place, *rest) for place in (spec and spec.submodule_search_locations) or ()]
        return next(filter(os.path.isdir, places), None)
    return None


def _is_plugin(folder: Path) -> bool:
    with suppress(CellEngineError):
        return bool(find_named(folder, _CONTENTS))
    return False


def _plugins_in(folder: Path) -> list[Path]:
    found = (each.parent for name in _CONTENTS for each in folder.glob(f"*/{name}"))
    return sorted({each for each in found if not (each / "game.yaml").exists()})


def _suggestion(written: str, game: Path, standard: list[str]) -> str:
    """The plugin with the closest name among the standard, nearby and installed ones."""
    if "," in written:
        return f"Put a list in brackets: [{written}]."
    if written.lower().endswith("/plugin.py"):
        return f"Give its folder: {written.rpartition('/')[0]}."
    packages = (each.name for each in pkgutil.iter_modules() if each.ispkg)
    ways = {name: name for name in packages if (folder := _package_folder(name)) and _is_plugin(folder)}
    beside, _, last = written.rstrip("/").rpartition("/")
    for parent in ("..", "../plugins", ".", "plugins", "mods", beside or "."):
        ways |= {each.name: f"{parent}/{each.name}" for each in _plugins_in(game / parent)}
    ways |= {name: name for name in standard}
    for name, way in ways.items():
        if suggest(last, ways, "plugins") == f'Did you mean "{name}"?':
            return f'Did you mean "{way}"?'
    return "Install it, or give its folder relative to game.yaml, as in ../weather."


def _class_of(folder: Path, modules: Mapping[str, Path], report: Report) -> type[Plugin]:
    """The class that a folder's plugin.py defines. Without that file it is `Plugin` itself."""
    file, problems = subfolder(folder, "plugin.py"), report.problems
    if (name := next((name for name, path in modules.items() if path == file), None)) is None:
        return Plugin
    if isinstance(module := import_module(name, modules), Problem):
        problems += [] if module in problems else [module]
        return Plugin
    own = subclasses_in(modules, Plugin)
    own = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    if not own:
        fix = "Define a subclass of cellengine.Plugin, or remove the file: a plugin works without it."
        problems.append(Problem("the file defines no plugin", fix, str(file)))
    elif len(own) > 1:
        cause = f"the file defines {len(own)} plugins: {', '.join(each.__name__ for each in own)}"
        problems.append(Problem(cause, "Merge them, or give each a folder.", *class_location(own[1], "")))
    for base, classes in (Plugin, own), (Hooks, subclasses_in(modules, Hooks)):
        for each in classes:
            problems += unusable(each, base)
            report.warnings += misspelt(each, base, modules)
    return own[0] if own else Plugin


def _in_order(listed: Mapping[str, _Listed], always_on: list[str], report: Report) -> list[_Listed]:
    """The order of the list, except that each plugin comes after those that it requires."""
    ordered: dict[str, _Listed] = {}

    def visit(item: _Listed, chain: list[str]) -> None:
        for name in names(item.kind.requires):
            if name in chain:
                cycle = " -> ".join([*chain[chain.index(name) :], name])
                fix = 'Take one of them out of "requires".'
                report.add(item.line, f"plugins require each other: {cycle}", fix, "plugins")
            elif name in listed and name not in ordered:
                visit(listed[name], [*chain, name])
            elif name not in (*listed, *always_on):
                cause = f"plugin {show(item.name)} requires {show(name)}, which is not listed"
                fix = "Add its name or its folder to plugins."
                if (meant := Path(name).name.lower()) in listed:
                    fix = f'In requires, write "{meant}".'
                report.add(item.line, cause, fix, "plugins")
        ordered[item.name] = item

    for item in listed.values():
        if item.name not in ordered:
            visit(item, [item.name])
    return list(ordered.values())

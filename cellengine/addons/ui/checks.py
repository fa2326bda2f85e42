"""Finds the mistakes in a game's widgets and theme, each with its file and line."""

import ast
import inspect
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from cellengine.addons.input.bindings import KEYS, PAD
from cellengine.addons.ui.model.cells import CONTROLS, WIDGETS, kind_of
from cellengine.addons.ui.model.expressions import expression
from cellengine.addons.ui.model.inference import BindingTypes, Known
from cellengine.addons.ui.model.reading import fitted
from cellengine.addons.ui.model.registry import OWN_ACTIONS, InterfaceRegistry
from cellengine.addons.ui.model.spec import Given, WidgetSpec, prefab_specs
from cellengine.addons.ui.model.theme import COLORS, MEASURES, Theme
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field
from cellengine.draw.assets import BaseAssets
from cellengine.draw.text.markup import parse_markup

_NUMBERS = (*INTEGER_TYPES, *FLOAT_TYPES)
_BOUND_TYPES = {"toggle": ("bool",), "slider": _NUMBERS, "bar": _NUMBERS, "text_field": ("str",)}
_COLOR_FIX = 'Write one such as "#ff8040", or a name from the theme\'s colors.'


def check_interface(draft: GameDraft, registry: InterfaceRegistry, net: Any) -> list[Problem]:
    """Report the mistakes that keep a game from loading, and return the warnings that are for `check`."""
    _check_section(draft, registry)
    theme = None
    try:
        theme = registry.theme
    except CellEngineError as failure:
        place: dict[str, Any] = {"file": draft.report.file, "line": _line(draft, "theme")}
        draft.report.problems += [
            each if each.file else Problem(each.cause, each.fix, field="ui.theme", **place)
            for each in failure.problems
        ]
    for file in theme.files if theme else ():
        for path, key, value, line in file.mentions:
            if key in COLORS and theme and theme.color(value) is None:
                fix = suggest(value, theme.colors, "theme's colors") if value[0] != "#" else _COLOR_FIX
                draft.report.problems.append(
                    Problem(f"{show(value)} is not a colour", fix, file.file, line, path)
                )
    checker = _WidgetChecker(draft, registry, theme, BindingTypes(draft, registry, net))
    for name in draft.prefabs:
        if any(map(kind_of, (prefab := draft.prefabs[name]).nodes)):
            checker.check_prefab(prefab)
    draft.report.problems += checker.problems
    return list(checker.warnings)


def _line(draft: GameDraft, key: str) -> int | None:
    section = draft.document.entries.get("ui")
    return section.lines.get(key) if isinstance(section, MappingNode) else None


def _check_section(draft: GameDraft, registry: InterfaceRegistry) -> None:
    report = draft.report
    for key, names in (("screens", registry.screens), ("keys", registry.keys.values())):
        for name in names:
            with report.catching(_line(draft, key), f"ui.{key}"):
                _require_screen(draft, name)
    for button in registry.keys:
        with report.catching(_line(draft, "keys"), "ui.keys"):
            _require_button(button)


def _require_screen(draft: GameDraft, name: str) -> None:
    if name not in draft.prefabs:
        draft.catalog.find(name, draft.report)  # If this finds it, it has a mistake of its own.
    elif not any(map(kind_of, draft.prefabs[name].nodes)):
        raise error(f"prefab {show(name)} has no widget", "Give it a panel or a dialog, say.")


def _require_button(name: str) -> None:
    if name not in KEYS and name not in PAD:
        raise error(f"{show(name)} is no key or gamepad button", suggest(name, (*KEYS, *PAD), "keys"))


def _place(prefab: Prefab, node: int, path: str) -> tuple[str, int | None, str]:
    places = prefab.places[node] if prefab.places else {}
    found = places.get(path) or places.get(path.partition(".")[0])
    return (*found, path) if found else (prefab.file, None, path)


class _WidgetChecker:
    def __init__(
        self, draft: GameDraft, registry: InterfaceRegistry, theme: Theme | None, types: BindingTypes
    ) -> None:
        self._draft, self._registry, self._theme, self._types = draft, registry, theme, types
        # A prefab's mistake is found again in each that nests it.
        self.problems: dict[Problem, None] = {}
        self.warnings: dict[Problem, None] = {}

    def check_prefab(self, prefab: Prefab) -> None:
        def failed(node: int, name: str, failure: CellEngineError) -> None:
            place = _place(prefab, node, f"{kind_of(prefab.nodes[node])}.{name}".rstrip("."))
            self.problems |= {Problem(each.cause, each.fix, *place): None for each in failure.problems}

        specs = prefab_specs(prefab, self._draft.cells, lambda node: partial(failed, node))
        for node, spec in specs.items():
            if len(kinds := [cell for cell in prefab.nodes[node] if cell in WIDGETS]) > 1:
                failed(
                    node,
                    "",
                    error(
                        f"the node is both a {kinds[0]} and a {kinds[1]}", "Make one a child of the other."
                    ),
                )
            screens = (*self._registry.screens, *self._registry.keys.values())
            if "transform" in prefab.nodes[node] and (spec.parent or prefab.name in screens):
                cause = (
                    f"a transform does not move a widget {'inside another' if spec.parent else 'of a screen'}"
                )
                fix, place = "Give the widget an anchor, or x and y.", _place(prefab, node, "transform")
                self.warnings[Problem(cause, fix, *place)] = None
            names = self._types.names_in(spec)
            for name, value in spec.values.items():
                if not (value or (value is not None and name in MEASURES)):
                    continue
                self._types.doubts = []
                try:
                    self._check_field(spec, name, value, names)
                except CellEngineError as failure:
                    failed(node, name, failure)
                except ValueError as failure:
                    failed(node, name, error(f"{show(value)} does not fit", f"{failure}."))
                place = _place(prefab, node, f"{spec.kind}.{name}")
                self.warnings |= {Problem(cause, fix, *place): None for cause, fix in self._types.doubts}

    def _check_field(self, spec: WidgetSpec, name: str, value: Any, names: dict[str, Known]) -> None:
        theme, types = self._theme, self._types
        if name in spec.bindings:
            known = types.of(spec.bindings[name].tree, names)
            if name == "bind":
                self._check_bound(spec, known, names)
            if name == "items" and not spec.children:
                raise error(
                    "the list has no child to repeat for each item", "Give it a label as a child, say."
                )
        for each in spec.templates[name].expressions if name in spec.templates else ():
            types.of(each.tree, names)
        if name in ("text", "tooltip", "placeholder") and "{" not in value:
            parse_markup(value)
        if name in MEASURES:
            MEASURES[name](value)
        elif name == "style" and theme:
            for style in (each for each in value.split() if each not in theme.names):
                raise error(f"the theme has no style {show(style)}", suggest(style, theme.names, "styles"))
        elif name == "color" and theme and "{" not in value and theme.color(value) is None:
            raise error(f"{show(value)} is not a colour", _COLOR_FIX)
        elif name == "key":
            list(map(_require_button, value.split()))
        elif name == "open":
            _require_screen(self._draft, value)
        elif name in ("emit", "drop"):
            self._event_fields(spec, name)
        elif name in ("fields", "drop_fields"):
            fields = self._event_fields(spec, "emit" if name == "fields" else "drop", quiet=True)
            for key, given in spec.given.get(name, {}).items() if fields is not None else ():
                if fields is not None and key not in fields:
                    raise error(f"the event has no field {show(key)}", suggest(key, fields, "fields"))
                self._check_value(given, fields and fields[key], names)
        elif name == "set":
            for target, given in spec.given.get("set", {}).items():
                self._check_value(given, types.writable(expression(target), names), names)
        elif name == "do":
            self._check_actions(spec, names)

    def _event_fields(self, spec: WidgetSpec, key: str, *, quiet: bool = False) -> Any:
        event = spec.values[key]
        if not event:
            raise error("there is no event for these fields", f'Name one with "{key}".')
        if event in self._draft.cell_files.broken or (quiet and event not in self._draft.cells):
            return None
        return find_cell(self._draft.cells, event, "event").fields

    def _check_bound(self, spec: WidgetSpec, known: Known, names: dict[str, Known]) -> None:
        if spec.kind in CONTROLS and spec.kind != "slot":
            self._types.writable(spec.bindings["bind"], names)
        field, wanted = known.field, _BOUND_TYPES.get(spec.kind)
        if field is not None and wanted and field.type != "json" and (known.many or field.type not in wanted):
            cause = (
                f"a {spec.kind} cannot show {field.path}, which is {'a list' if known.many else field.type}"
            )
            raise error(cause, f"Bind it to a {'number' if wanted is _NUMBERS else wanted[0]}.")

    def _check_value(self, given: Given, field: Field | None, names: dict[str, Known]) -> None:
        for each in given.expressions:
            self._types.of(each.tree, names)
        if field is not None and not given.expressions:
            nothing: Any = None
            field.check(fitted(given.read(nothing), field))

    def _check_actions(self, spec: WidgetSpec, names: dict[str, Known]) -> None:
        added = self._registry.actions
        for name, arguments in spec.actions:
            if name not in added and name not in OWN_ACTIONS:
                raise error(
                    f"action {show(name)} is unknown", suggest(name, [*OWN_ACTIONS, *added], "actions")
                )
            if not (
                _takes(added[name], len(arguments)) if name in added else OWN_ACTIONS[name] == len(arguments)
            ):
                raise error(f"action {show(name)} does not take {len(arguments)} arguments")
            for each in arguments:
                self._types.of(each.tree, names)
                if name == "tap" and isinstance(each.tree, ast.Constant):
                    _require_input_action(self._draft, str(each.tree.value))


def _require_input_action(draft: GameDraft, name: str) -> None:
    fields = draft.cells["input"].fields if "input" in draft.cells else {}
    if name not in (actions := [each for each in fields if f"{each}_pressed" in fields]):
        raise error(f"input has no action {show(name)}", suggest(name, actions, "actions"))


def _takes(action: Any, count: int) -> bool:
    try:
        inspect.signature(action).bind(None, *[None] * count)
    except TypeError:
        return False
    return True


def check_pictures(check: Check, registry: InterfaceRegistry, assets: BaseAssets) -> None:
    """For `cellengine check`: the textures, skins, fonts and sounds that are named."""
    for kind in ("image", "button", "slot"):
        for node in check.nodes(kind):
            if (texture := node.cells[kind].get("texture")) and "{" not in texture:
                with check.catching(f"{kind}.texture", node):
                    assets.image(texture)
    for kind, key in itertools.product(WIDGETS, ("text", "tooltip")):
        for node in check.nodes(kind):
            with check.catching(f"{kind}.{key}", node):
                text = node.cells[kind].get(key, "")
                for look in set(parse_markup(text)[1]) if "{" not in text else ():
                    if look.icon:
                        assets.image(look.icon)
                    if look.font:
                        assets.font(look.font)
    for file, path, key, value, line in _mentions(registry):
        try:
            if key.endswith("skin"):
                assets.image(value)
            elif key == "font":
                assets.font(value)
            elif key == "sound" and ".wav" in assets.readers:
                assets.find(value, (".wav", ".ogg", ".mp3", ".flac"), "sound")
        except CellEngineError as failure:
            check.problems += failure.located(file=file, line=line, field=path).problems


def _mentions(registry: InterfaceRegistry) -> Iterator[tuple[str, str, str, str, int]]:
    try:
        files = registry.theme.files
    except CellEngineError:
        return  # It was reported as the game loaded.
    yield from ((file.file, *mention) for file in files for mention in file.mentions)

"""Finds entries of game.yaml under which a system would miss something without a word."""

import ast
import difflib
import inspect
import re
from collections.abc import Iterator, Sequence

from cellengine.core.errors import Problem, show
from cellengine.core.game.data import GameData
from cellengine.core.parsing.python_source import function_node, own_classes
from cellengine.core.schedule.definition import Definition
from cellengine.core.schema.cell import INPUT, STATE

_NEAR_MISS = 0.8


def oversights(data: GameData, definitions: Sequence[Definition]) -> Iterator[Problem]:
    """Each keeps the game from loading."""
    ticking = [definition for definition in definitions if definition.phase == "tick"]
    yield from _missed_presses(data, ticking)
    yield from _missed_timers(ticking)
    yield from _misspelt_states(data)


def _uses(definition: Definition, attributes: set[str]) -> Iterator[tuple[str, str, int]]:
    """Each of these attributes that the class reads from anything but itself, with the file and line."""
    members = (member for base in own_classes(definition.system) for member in vars(base).values())
    for function in filter(inspect.isfunction, members):
        for node in ast.walk(function_node(function) or ast.Pass()):
            if (
                isinstance(node, ast.Attribute)
                and node.attr in attributes
                and isinstance(node.ctx, ast.Load)
                and ast.unparse(node.value) != "self"
            ):
                yield node.attr, function.__code__.co_filename, node.lineno


def _missed_presses(data: GameData, definitions: Sequence[Definition]) -> Iterator[Problem]:
    controls = data.config.input.controls if data.config.input else {}
    actions = [name for name, kind in controls.items() if kind == "action"]
    edges = {action + edge for action in actions for edge in ("_pressed", "_released")}
    for each in definitions:
        for edge, file, line in _uses(each, edges) if each.every > 1 and INPUT in each.resources else ():
            cause = f"{edge} lasts one tick, and {each.name} has every: {each.every}, so it would miss some"
            fix = 'Remove "every", or emit an event from a system that runs every tick, and read that.'
            yield Problem(cause, fix, file, line)


def _missed_timers(definitions: Sequence[Definition]) -> Iterator[Problem]:
    period = next((each.every for each in definitions if each.name == "RunTimers"), None)
    for each in definitions:
        if period not in (None, each.every) and "event_timer" in each.terms.readable:
            for _, file, line in _uses(each, {"fired"}):
                cause = (
                    f"fired lasts for one run of RunTimers, which has every: {period}, "
                    f"so with every: {each.every} {each.name} would miss some or see them twice"
                )
                yield Problem(cause, 'Give both the same "every", or read the event timer_fired.', file, line)


def _misspelt_states(data: GameData) -> Iterator[Problem]:
    """Without a list of states, a misspelt one is a state of its own, which no code ever asks for."""
    states = () if data.config.states_listed else data.config.states
    for state in states[1:]:
        close = [other for other in states if _one_slip_apart(state, other)]
        if close and not _is_asked_for(data, state):
            entry = next(
                each for each in (*data.config.every_system, *data.config.draw) if state in each.states
            )
            cause = f"no system asks for the state {show(state)}, which is much like {show(close[0])}"
            fix = 'Correct the one that is misspelt, or list both under "states".'
            yield Problem(cause, fix, entry.file, entry.line, "states")


def _one_slip_apart(a: str, b: str) -> bool:
    """As "playng" is from "playing", but not "replaying", nor "level_a" from "level_b"."""
    words = [re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]", name) for name in (a, b)]
    differing = [(x, y) for x, y in zip(*words, strict=False) if x != y]
    if len(words[0]) != len(words[1]) or len(differing) != 1:
        return False
    x, y = differing[0]
    return abs(len(x) - len(y)) <= 1 and difflib.SequenceMatcher(None, x, y).ratio() >= _NEAR_MISS


def _is_asked_for(data: GameData, state: str) -> bool:
    """By a system's code or parameters, or by data such as a button's prefab."""
    word = re.compile(rf"(?<!\w){re.escape(state)}(?!\w)")
    code = (path.read_text("utf-8", "replace") for path in (data.folder / "systems").rglob("*.py"))
    values = (
        [prefab.nodes for prefab in data.prefabs.values()],
        [
            (field.default, field.values)
            for cell in data.cells.values()
            if cell.name != STATE
            for field in cell.fields.values()
        ],
        [entry.parameters for entry in data.config.every_system],
    )
    return any(map(word.search, (*code, repr(values))))

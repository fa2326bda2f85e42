"""Finds a state that is probably a misspelling of another."""

import difflib
import re
from collections.abc import Iterator, Sequence

from cellengine.addons.states import STATE
from cellengine.core.errors import Problem, show
from cellengine.core.game.data import GameData

_NEAR_MISS = 0.8


def misspelt_states(data: GameData, states: Sequence[str]) -> Iterator[Problem]:
    """Without a `states` list, a misspelling makes a new state. The sign is that no code ever names it."""
    for state in states[1:]:
        close = [other for other in states if _one_slip_apart(state, other)]
        if close and not _is_asked_for(data, state):
            entry = next(
                each
                for each in (*data.config.every_system, *data.config.draw)
                if state in each.options.get("states", ())
            )
            cause = f"no system asks for the state {show(state)}, which is much like {show(close[0])}"
            fix = 'Correct the one that is misspelt, or list both under "states".'
            yield Problem(cause, fix, entry.file, entry.line, "states")


def _one_slip_apart(a: str, b: str) -> bool:
    """True for "playng" and "playing". False for "replaying" and "playing", or "level_a" and "level_b"."""
    words = [re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]", name) for name in (a, b)]
    differing = [(x, y) for x, y in zip(*words, strict=False) if x != y]
    if len(words[0]) != len(words[1]) or len(differing) != 1:
        return False
    x, y = differing[0]
    return abs(len(x) - len(y)) <= 1 and difflib.SequenceMatcher(None, x, y).ratio() >= _NEAR_MISS


def _is_asked_for(data: GameData, state: str) -> bool:
    """Whether a system's code or parameters name the state, or data does, such as a button's prefab."""
    word = re.compile(rf"(?<!\w){re.escape(state)}(?!\w)")
    files = (path for home in (data.folder / "systems", *data.plugin_folders) for path in home.rglob("*.py"))
    code = (path.read_text("utf-8", "replace") for path in files)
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

"""An inspection snapshot as text. Nothing here recurses, so a tree may be of any depth."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from cellengine.app.inspection.values import Plain
from cellengine.core.errors import printable

_DEEPEST = 32
"""Lines are indented no further, or a long chain would print its length squared."""
_WIDEST_VALUE = 100


def _walk(roots: list[Plain]) -> Iterator[tuple[Plain, int, bool]]:
    """Each node before its children, with its depth and whether it is the last of its siblings."""
    waiting = [(node, 0, node is roots[-1]) for node in reversed(roots)]
    while waiting:
        node, depth, last = waiting.pop()
        yield node, depth, last
        children = node["children"]
        waiting += [(child, depth + 1, child is children[-1]) for child in reversed(children)]


def json_pieces(snapshot: Plain) -> Iterator[str]:
    """ASCII, with a line for each entity."""
    encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
    yield f'{{"tick":{snapshot["tick"]},"systems":{encode(snapshot["systems"])},"entities":['
    opened = 0
    for node, depth, _ in _walk(snapshot["entities"]):
        own = encode({key: value for key, value in node.items() if key != "children"})
        yield f'{"]}" * (opened - depth)}{"," * (opened > depth)}\n{own[:-1]},"children":['
        opened = depth + 1
    yield "]}" * (opened + 1) + "\n"


def tree_lines(snapshot: Plain, *, ascii_only: bool = False) -> Iterator[str]:
    branch, end, trunk = ("|- ", "`- ", "|  ") if ascii_only else ("├─ ", "└─ ", "│  ")
    margins: list[str] = []
    for node, depth, last in _walk(snapshot["entities"]):
        margin = ""
        if depth:
            del margins[depth - 1 :]
            margin = "".join(margins[:_DEEPEST]) + (end if last else branch)
            margins.append("   " if last else trunk)
        yield margin + (f"(depth {depth}) " if depth > _DEEPEST else "") + printable(_summary(node))
    for system, attributes in snapshot["systems"].items():
        for name, value in attributes.items():
            yield printable(f"{system}.{name} = {textwrap.shorten(json.dumps(value), _WIDEST_VALUE)}")


def _summary(node: Plain) -> str:
    parts = [f"{node['name']} #{node['id']}".lstrip(), f"[{', '.join(node['cells'])}]"]
    if "transform" in node["cells"]:
        parts += [f"{space} {_place(node[space])}" for space in ("local", "world")]
    if node["systems"]:
        parts.append(f"systems: {', '.join(node['systems'])}")
    return "  ".join(parts)


def _place(place: Plain) -> str:
    text = f"({', '.join(_number(place[axis]) for axis in 'xyz')})"
    if (rotation := _number(place["rotation"])) != "0":
        text += f" rotation {rotation}"
    if (scale := ", ".join(map(_number, place["scale"]))) != "1, 1":
        text += f" scale ({scale})"
    return text


def _number(value: Any) -> str:
    return value if isinstance(value, str) else f"{round(value, 3) + 0.0:.10g}"

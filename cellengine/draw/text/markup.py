"""The tags that give part of a text a colour or a font, or put an icon in it."""

import re
from typing import NamedTuple

from cellengine.core.errors import error, show
from cellengine.core.schema.color import Color, parse_color

ICON = "\N{OBJECT REPLACEMENT CHARACTER}"
"""What stands for an icon in the text that is laid out."""
_TAG = re.compile(r"\[\[|\[(color|font|icon)=([^\[\]\n]+)\]|\[/(color|font)\]")
_DIRECTION = re.compile("[\u202a-\u202e\u2066-\u2069]")
_END_EMBEDDING, _END_ISOLATE = "\u202c", "\u2069"


class Look(NamedTuple):
    """What the tags say of one character. What is empty is the text's own."""

    color: Color | None = None
    font: str = ""
    icon: str = ""


def escape_markup(text: str) -> str:
    """A text that shows as it is inside one that has `markup`. Use it on all that a player has typed.

    It also ends the direction controls that the text leaves open, which would reverse what follows it.
    """
    ends: list[str] = []
    isolates: list[int] = []
    for control in _DIRECTION.findall(text):
        if control == _END_ISOLATE:
            if isolates:
                del ends[isolates.pop() :]
        elif control != _END_EMBEDDING:
            isolates += [len(ends)] if (is_isolate := control >= "\u2066") else []
            ends.append(_END_ISOLATE if is_isolate else _END_EMBEDDING)
        elif ends[-1:] == [control]:
            ends.pop()
    return text.replace("[", "[[") + "".join(reversed(ends))


def seal_markup(text: str) -> str:
    """The same markup, with its lone brackets escaped so that what follows cannot make a tag of one."""
    return re.sub(rf"{_TAG.pattern}|\[", lambda found: "[[" if found[0] == "[" else found[0], text)


def parse_markup(text: str) -> tuple[str, list[Look]]:
    """The text without its tags, and each character's look. Other brackets stay. Raises CellEngineError."""
    pieces: list[str] = []
    looks: list[Look] = []
    colors: list[Color | None] = [None]
    fonts, end = [""], 0

    def add(piece: str, icon: str = "") -> None:
        pieces.append(piece)
        looks.extend([Look(colors[-1], fonts[-1], icon)] * len(piece))

    for tag in _TAG.finditer(text):
        add(text[end : tag.start()])
        (name, value, closed), end = tag.groups(), tag.end()
        if name == "color":
            if (color := parse_color(value)) is None:
                raise error(f"{show(tag[0])} has no colour", "Write one such as [color=#ffd040].")
            colors.append(color)
        elif name == "font":
            fonts.append(value)
        elif name == "icon":
            add(ICON, value)
        elif closed is None:
            add("[")
        elif len(opened := colors if closed == "color" else fonts) > 1:
            opened.pop()
    add(text[end:])
    return "".join(pieces), looks

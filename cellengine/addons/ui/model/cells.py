"""The widgets' cells, and the marks that prefabs with widgets get."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from cellengine.addons.ui import COMMAND, WAITING
from cellengine.core.prefab.template import Node, Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field

ANCHORS = {
    f"{row}_{column}".strip("_") or "center": (x, y)
    for row, y in (("top", 0.0), ("", 0.5), ("bottom", 1.0))
    for column, x in (("left", 0.0), ("", 0.5), ("right", 1.0))
}
"""The point of its parent at which each anchor puts the same point of a widget."""
ALIGNMENTS = ("start", "center", "end", "stretch")
JUSTIFICATIONS = ("start", "center", "end", "space_between", "space_around", "space_evenly")
MOST_ENTITIES = 32
"""How many entities one command may name."""
COMMAND_LENGTH = 3500
"""The most bytes of text in a command, which leaves room in a network message of the default size."""

Fields = Mapping[str, tuple[str, str, Mapping[str, Any]]]


def _of(kind: str, doc: str, **options: Any) -> tuple[str, str, Mapping[str, Any]]:
    return kind, doc, options


def _one_of(doc: str, *values: str) -> tuple[str, str, Mapping[str, Any]]:
    return _of("enum", doc, values=("auto", *values))


_EVERY: Fields = {
    "shown": _of("str", "A condition. While it is false the widget is not there, and takes no room."),
    "enabled": _of("str", "A condition. While it is false, nothing in the widget can be used."),
    "tooltip": _of("str", "Text that is shown under the pointer or the focus."),
    "style": _of("str", "Names of the theme's styles, with spaces between them."),
    "color": _of("str", "A colour, or the name of one in the theme. It may have {bindings}."),
    "width": _of("json", "Pixels, or a share of the parent such as 50%."),
    "height": _of("json", "Pixels, or a share of the parent such as 50%."),
    "margin": _of("json", "Room around it: one number, [vertical, horizontal], or four from the top."),
    "padding": _of("json", "Room inside it, written like margin."),
    "grow": _of("f32", "Its share of the parent's spare room.", min=0, max=1e6),
    "anchor": _one_of("Takes it out of the flow, and pins it to a point of its parent.", *ANCHORS, "fill"),
    "x": _of("f32", "Pixels to move it to the right.", min=-1e6, max=1e6),
    "y": _of("f32", "Pixels to move it down.", min=-1e6, max=1e6),
    "order": _of("u32", "Its place among its siblings. A prefab sets it, and 0 comes last."),
}
_BOX: Fields = {
    "gap": _of("json", "Pixels between its children."),
    "direction": _one_of("The way in which its children follow each other.", "row", "column"),
    "align": _one_of("Where its children are across that direction.", *ALIGNMENTS),
    "justify": _one_of("Where its children are along that direction.", *JUSTIFICATIONS),
}
_WRAP: Fields = {"wrap": _of("bool", "Whether children that do not fit go on in another line.")}
_TEXT: Fields = {
    "text": _of("str", "Its text. A prefab's may have markup and {bindings}; a system's is shown as it is."),
    "template": _of("str", "The text as the prefab gave it. Only while the two are equal is it interpreted."),
    "size": _of("f32", "The size of its text, or 0 for the theme's.", min=0, max=512),
}
_CONTROL: Fields = {
    "emit": _of("str", "The event that it emits when it is used."),
    "fields": _of("json", "That event's fields. Text may have {bindings}."),
    "set": _of("json", "Fields to write when it is used, each with its value."),
    "do": _of("str", "Actions on the player's side, such as close, with ; between them."),
    "open": _of("str", "A prefab to open as a screen, on the player's side."),
    "key": _of("str", "Keys and gamepad buttons that use it, with spaces between them."),
    "focus": _of("bool", "Whether it takes the focus when it appears."),
}
_BIND: Fields = {"bind": _of("str", "The field that it shows.")}
_TEXTURE: Fields = {"texture": _of("str", "The name of a picture. It may have {bindings}.")}
_SELECTED: Fields = {"selected": _of("str", "A condition under which it has the theme's selected look.")}
_RANGE: Fields = {
    "min": _of("json", "A number or a binding. By default the bound field's min, or 0."),
    "max": _of("json", "A number or a binding. By default the bound field's max, or 1."),
}
_ITEMS: Fields = {
    "items": _of("str", "A binding to a list. The children are repeated for each item."),
    "each": _of("str", "Another name for item, by which an inner list can use it."),
    "follow": _of("bool", "Whether it stays scrolled to its end as rows are added."),
}
_KINDS: Mapping[str, tuple[str, Fields]] = {
    "panel": ("A box with a background.", {**_BOX, **_WRAP}),
    "row": ("Puts its children side by side.", {**_BOX, **_WRAP}),
    "column": ("Puts its children one below another.", {**_BOX, **_WRAP}),
    "dialog": (
        "A panel that takes all input while it is shown.",
        {
            **_BOX,
            "pause": _of("bool", "Whether the loop is paused while it is shown."),
            "closable": _of("bool", "Whether the back key closes it, if the player opened it.", default=True),
            "hides": _of("enum", "What is not drawn below it.", values=("nothing", "dialogs", "screens")),
        },
    ),
    "label": (
        "Text.",
        {
            **_TEXT,
            **_BIND,
            "align": _one_of("Where its lines are.", "left", "center", "right"),
            "reveal": _of(
                "f32", "How many letters of a new text appear in a second, or 0 for all at once.", min=0
            ),
        },
    ),
    "image": ("A picture.", _TEXTURE),
    "bar": ("Shows a number as a length.", {**_TEXT, **_BIND, **_RANGE}),
    "button": ("Does something when it is pressed.", {**_BOX, **_TEXT, **_TEXTURE, **_CONTROL, **_SELECTED}),
    "toggle": ("Switches a bool.", {**_TEXT, **_BIND, **_CONTROL}),
    "slider": (
        "Sets a number.",
        {
            **_TEXT,
            **_BIND,
            **_RANGE,
            **_CONTROL,
            "step": _of("f64", "Its values are this far apart. 0 allows any.", min=0, max=1e18),
        },
    ),
    "choice": (
        "Chooses one of several values.",
        {
            **_TEXT,
            **_BIND,
            **_CONTROL,
            "options": _of("json", "A list, values with their texts, or a binding. By default an enum's."),
        },
    ),
    "text_field": (
        "A line of text that the player types.",
        {
            "size": _TEXT["size"],
            **_BIND,
            **_CONTROL,
            "placeholder": _of("str", "Shown while it is empty."),
            "limit": _of("u16", "The most characters that it takes.", default=64, min=1, max=800),
            "clear": _of("bool", "Whether it is emptied after Enter."),
        },
    ),
    "list": ("Scrolls its children, or repeats them for each item.", {**_BOX, **_ITEMS}),
    "grid": (
        "A list with several columns.",
        {
            **_BOX,
            **_ITEMS,
            "columns": _of("u16", "How many children are in a row.", default=4, min=1, max=256),
        },
    ),
    "slot": (
        "A button whose contents can be dragged to another slot.",
        {
            **_BOX,
            **_TEXT,
            **_TEXTURE,
            **_CONTROL,
            **_SELECTED,
            "bind": _of("str", "What it holds. By default the item of its row."),
            "drag": _of(
                "str", "The condition under which it can be dragged. By default, if it is not empty."
            ),
            "accepts": _of("str", "The condition under which it takes what is dragged. By default always."),
            "drop": _of(
                "str", "The event that a drop emits. With none, the two slots' contents are swapped."
            ),
            "drop_fields": _of("json", "That event's fields."),
        },
    ),
}
WIDGETS = tuple(_KINDS)
CONTROLS = frozenset(kind for kind, (_, fields) in _KINDS.items() if "emit" in fields)
"""The kinds of widget that the player can use."""


def widget_cells() -> Iterator[Cell]:
    for kind, (doc, own) in _KINDS.items():
        listed = {**own, **_EVERY}.items()
        fields = {name: Field(kind, name, type_, doc=text, **more) for name, (type_, text, more) in listed}
        yield Cell(kind, fields, doc=doc)
    entities = Field(
        COMMAND, "entities", "list", item=Field(COMMAND, "entities", "entity"), capacity=MOST_ENTITIES
    )
    parts = Field(COMMAND, "player", "u16"), Field(COMMAND, "data", "str"), entities
    doc = "What a player did to a widget. The plugin reads it, and emits the widget's own event."
    yield Cell(COMMAND, {each.name: each for each in parts}, "event", doc=doc)
    doc = "The plugin's own: what players did to widgets whose conditions an earlier event may yet change."
    yield Cell(WAITING, {"commands": Field(WAITING, "commands", "json", [])}, "resource", doc=doc)


def kind_of(node: Node) -> str | None:
    """The widget that a prefab's node is, if any."""
    return next((cell for cell in node if cell in _KINDS), None)


def with_marks(prefab: Prefab) -> Prefab:
    """A prefab in which each widget has its `order` and its `template`.

    Entities have no order of their own, and nothing else tells an author's text from a player's.
    """
    if not any(map(kind_of, prefab.nodes)):
        return prefab
    return replace(prefab, nodes=tuple(_marked(node, index) for index, node in enumerate(prefab.nodes)))


def _marked(node: Node, index: int) -> Node:
    if (kind := kind_of(node)) is None:
        return node
    text = {"template": node[kind]["text"]} if "text" in node[kind] else {}
    return {**node, kind: {"order": index, **node[kind], **text}}

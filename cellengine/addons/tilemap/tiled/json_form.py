"""Puts a JSON map, tileset or template into the form of its XML twin, so that one reader serves both."""

import re
from pathlib import Path

from cellengine.addons.tilemap.tiled.element import RESAVE, Element
from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.parsing.json_reader import parse_json
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null

_TILES = re.compile(r'("data"\s*+:\s*+)\[([0-9,\s]*+)\]')
_COLOR = re.compile(r"#[0-9a-fA-F]{8}")
_LAYERS = {"tilelayer": "layer", "objectgroup": "objectgroup", "imagelayer": "imagelayer", "group": "group"}
_LISTS = {"layers": "layer", "tilesets": "tileset", "tiles": "tile", "objects": "object", "chunks": "chunk"}
_TABLES = ("tileoffset", "objectgroup", "object", "tileset", "text", "grid")
_IMAGE = {"image": "source", "imagewidth": "width", "imageheight": "height", "transparentcolor": "trans"}


def parse_json_form(text: str, path: Path, tag: str) -> Element:
    """Parse a JSON file into Elements. `tag` is what it should hold, for old files that do not say. Raises
    CellEngineError.
    """
    problems: list[Problem] = []
    # A layer's tiles become one text, on as many lines as before: a node for each would be slow and large.
    text = _TILES.sub(lambda m: f'{m[1]}"{" ".join(m[2].split())}"' + "\n" * m[2].count("\n"), text)
    root = parse_json(text, Report(str(path), problems))
    if problems:
        raise CellEngineError(*problems)
    element = _element(tag, root, path)
    element.tag = element.attributes.pop("type", tag)
    return element


def _element(tag: str, node: Node, path: Path) -> Element:
    table = _table(node, tag)
    element = Element(tag, path, table.line)
    attributes, children = element.attributes, element.children
    for key, value in table.entries.items():
        if is_null(value):
            continue
        if key == "properties":
            children.append(_properties(value, table.entries.get("propertytypes"), path))
        elif key == "tiles" and isinstance(value, MappingNode):
            children += _numbered_tiles(table, path)
        elif key in _LISTS:
            children += [_element(_LISTS[key], item, path) for item in _items(value, key)]
        elif key == "animation":
            frames = [_element("frame", item, path) for item in _items(value, key)]
            children.append(Element(key, path, value.line, children=frames))
        elif key in ("polygon", "polyline"):
            corners = [_element("point", item, path) for item in _items(value, key)]
            points = " ".join(f"{corner.number('x')},{corner.number('y')}" for corner in corners)
            children.append(Element(key, path, value.line, {"points": points}))
        elif key in _TABLES and tag != "text":
            children.append(_element(key, value, path))
        elif key == "data" and isinstance(value, Items):
            attributes[key] = ",".join(map(_tile, value.items))
        elif isinstance(value, Scalar):
            attributes[key] = value.text
        else:
            # Keep an unknown list or mapping as placeholder text, which is an error only if the reader asks
            # for this key.
            attributes[key] = f"({describe(value)})"
    if "tileproperties" in table.entries and "tiles" not in table.entries:
        children += _numbered_tiles(table, path)
    _rearrange(element, table)
    return element


def _tile(node: Node) -> str:
    """One tile of a JSON list, as CSV text. Some exporters write tiles as floats, or in quotes."""
    return (
        node.text if isinstance(node, Scalar) and node.text.isdigit() else describe(node).removesuffix(".0")
    )


def _rearrange(element: Element, table: MappingNode) -> None:
    """Move into child elements what JSON keeps in keys."""
    attributes, path = element.attributes, element.file
    if element.tag == "layer":
        kind = attributes.pop("type", "tilelayer")
        if kind not in _LAYERS:
            raise error(f"the layer type {show(kind)} is not supported", RESAVE, line=table.lines["type"])
        element.tag = _LAYERS[kind]
    if element.tag == "layer" and ("data" in attributes or "chunks" in table.entries):
        how = {"encoding": attributes.get("encoding") or "csv", "compression": element.get("compression", "")}
        line, chunks = table.lines.get("data", table.line), list(element.all("chunk"))
        element.children.append(Element("data", path, line, how, chunks, attributes.pop("data", "")))
    elif element.tag in ("chunk", "text"):
        element.text = attributes.pop("data" if element.tag == "chunk" else "text", "")
    elif element.tag == "object":
        shapes = [shape for shape in ("ellipse", "point", "capsule") if element.flag(shape)]
        element.children += [Element(shape, path, table.line) for shape in shapes]
    if attributes.get("image"):
        image = {name: attributes[key] for key, name in _IMAGE.items() if key in attributes}
        element.children.append(Element("image", path, table.lines["image"], image))


def _numbered_tiles(tileset: MappingNode, path: Path) -> list[Element]:
    """Tile elements from the format before Tiled 1.2, where tiles and their properties were
    mappings by id.
    """
    tiles, properties, types = (
        _table(tileset.entries[key], key).entries if key in tileset.entries else {}
        for key in ("tiles", "tileproperties", "tilepropertytypes")
    )
    elements = []
    for number in {**tiles, **properties}:
        tile = _element("tile", tiles.get(number, MappingNode(tileset.line, {}, {})), path)
        tile.attributes["id"] = number
        if number in properties:
            tile.children.append(_properties(properties[number], types.get(number), path))
        elements.append(tile)
    return elements


def _properties(node: Node, types: Node | None, path: Path) -> Element:
    """A properties element, from a list or from a mapping. Class members, and files before Tiled 1.2, use a
    mapping.
    """
    if isinstance(node, MappingNode):
        kinds = types.entries if isinstance(types, MappingNode) else {}
        children = [_property(name, kinds.get(name), value, path) for name, value in node.entries.items()]
    else:
        children = [_listed(item, path) for item in _items(node, "properties")]
    return Element("properties", path, node.line, children=children)


def _listed(node: Node, path: Path) -> Element:
    entries = _table(node, "property").entries
    name = entries.get("name", Scalar(node.line, ""))
    value = entries.get("value", Scalar(node.line, "", True))
    if not isinstance(name, Scalar):
        raise error(f"a property's name is {describe(name)}", RESAVE, line=name.line)
    return _property(name.text, entries.get("type"), value, path)


def _property(name: str, kind: Node | None, value: Node, path: Path) -> Element:
    element = Element("property", path, value.line, {"name": name})
    if isinstance(value, MappingNode):
        element.attributes["type"], element.children = "class", [_properties(value, None, path)]
    elif isinstance(value, Items):
        element.attributes["type"], element.children = "list", [_listed(item, path) for item in value.items]
        for item in element.children:
            item.tag = "item"
    else:
        element.attributes["type"] = kind.text if isinstance(kind, Scalar) else _guess_type(value)
        element.attributes["value"] = "" if value.null else value.text
    return element


def _guess_type(value: Scalar) -> str:
    """Guess a property's type from its value, since JSON does not give the types of a class's members."""
    if value.quoted or value.null:
        return "color" if _COLOR.fullmatch(value.text) else "string"
    if value.text in ("true", "false"):
        return "bool"
    return "int" if value.text.lstrip("-").isdigit() and len(value.text) < 16 else "float"


def _table(node: Node, what: str) -> MappingNode:
    if not isinstance(node, MappingNode):
        raise error(f"expected a mapping, but found {describe(node)}", RESAVE, line=node.line, field=what)
    return node


def _items(node: Node, what: str) -> list[Node]:
    if not isinstance(node, Items):
        raise error(f"expected a list, but found {describe(node)}", RESAVE, line=node.line, field=what)
    return node.items

"""Reads a written value for a field: the field's type says what the text means, then whether it fits."""

from collections.abc import Callable
from typing import Any

from cellengine.core.errors import MisfitError, error
from cellengine.core.parsing import scalars
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.schema.field import FLOAT_TYPES, NO_ENTITY, Field


def read_value(node: Node, field: Field, read_entity: Callable[[Node], int] | None = None) -> Any:
    """Read a field's value in checked form. `read_entity` converts a path in an entity field. Raises
    CellEngineError.
    """

    if field.item:
        return _read_list(node, field, read_entity)

    def nested(node: Node, depth: int) -> Any:
        if isinstance(node, Items) and depth < len(field.shape):
            return [nested(item, depth + 1) for item in node.items]
        if read_entity and field.type == "entity" and not is_null(node):
            return read_entity(node)
        element = read_element(node, field)
        # Return a colour as text, so that it fills an array field. A tuple would be taken for a row of the
        # array.
        return str(element) if field.type == "color" and field.shape else element

    value = nested(node, 0)
    return field.check(value) if field.shape else value


def _read_list(node: Node, field: Field, read_entity: Callable[[Node], int] | None) -> Any:
    if is_null(node):
        return ()
    if not isinstance(node, Items):
        fix = "Write its items in square brackets, or [] for none."
        raise error(f"expected a list, but found {describe(node)}", fix, line=node.line)
    if len(node.items) > field.capacity and not field.polygon:
        cause = f"{len(node.items):,} items are given, and the list holds at most {field.capacity:,}"
        raise error(cause, 'Remove some, or raise its "capacity".', line=node.line)
    for item in node.items:
        parts = [item]
        for length in field.element.shape:
            if not all(isinstance(part, Items) and len(part.items) == length for part in parts):
                cause = f"an item does not have the shape {list(field.element.shape)}"
                raise error(cause, f"Write each as a list of {length}.", line=item.line)
            parts = [each for part in parts if isinstance(part, Items) for each in part.items]
        if isinstance(item, Items) and not field.element.shape and field.element.type != "color":
            fix = 'Give one value, or give the items a shape: "of": {"type": ..., "shape": [2]}.'
            raise error(f"expected one {field.element.type} value, but found a list", fix, line=item.line)
    items = tuple(read_value(item, field.element, read_entity) for item in node.items)
    try:
        return field.check(items) if field.polygon else items
    except MisfitError as failure:
        raise failure.located(line=node.line) from None


def read_element(node: Node, field: Field) -> Any:
    """Like `read_value`, for one element."""
    try:
        return field.check_element(_meaning(node, field))
    except MisfitError as failure:
        raise failure.located(line=node.line) from None


def _meaning(node: Node, field: Field) -> Any:
    kind = field.type
    if kind == "json":
        return scalars.read_untyped(node)
    if isinstance(node, Items) and kind == "color":
        return list(map(_channel, node.items))
    if isinstance(node, MappingNode) and kind == "str" and "tr" in node.entries:
        return _message(node)
    if field.refers and isinstance(node, Scalar):
        scalars.refuse_comment(node)
        return "" if node.null else normal(node.text)
    if isinstance(node, Items | MappingNode):
        fix = "Give one value."
        if isinstance(node, Items) and not field.shape:
            fix = 'Give one value, or give the field a "shape".'
        raise error(f"expected one {kind} value, but found {describe(node)}", fix, line=node.line)
    if kind in FLOAT_TYPES:
        return scalars.read_number(node)
    if kind == "enum" and (text := scalars.read_text(node)) not in field.codes:
        return next((value for value in field.values if normal(value) == normal(text)), text)
    if kind in ("str", "enum", "color"):
        return scalars.read_text(node)
    if kind == "bool":
        return scalars.read_bool(node)
    return _no_entity(node) if kind == "entity" else scalars.read_exact(node)


def _message(node: MappingNode) -> str:
    """`{tr: key, name: argument}`."""
    from cellengine.core.schema.message import tr

    arguments = {
        name: _message(each)
        if isinstance(each, MappingNode) and "tr" in each.entries
        else scalars.read_untyped(each)
        for name, each in node.entries.items()
        if name != "tr"
    }
    return tr(normal(scalars.read_text(node.entries["tr"])), **arguments)


def _channel(node: Node) -> int:
    """Read one colour channel. Floats are refused: the author of 1.0 means full strength, but would get 1 of
    255.
    """
    if isinstance(number := scalars.read_number(node), float):
        fix = 'Write whole numbers from 0 to 255, with no point: [255, 0, 0] is red. Or write "#rrggbb".'
        raise error(f"this is not a colour: a channel cannot be the float {number}", fix, line=node.line)
    return number


def _no_entity(node: Scalar) -> int:
    scalars.refuse_comment(node)
    if not node.null and node.text not in (str(NO_ENTITY), "-1"):
        raise error(
            f"an entity field starts empty, so it cannot default to {describe(node)}",
            "Leave the default out. A prefab can set the field to a path.",
            line=node.line,
        )
    return NO_ENTITY

"""What a networked game declares: `net`, `instances`, their cells, and its systems' sides."""

from typing import Literal

from cellengine.core.schedule.definition import Definition

Side = Literal["server", "client", "shared"]


def side_of(definition: Definition) -> Side:
    """Where a system of a networked game runs."""
    side: Side = definition.options.get("side", "server")
    return side

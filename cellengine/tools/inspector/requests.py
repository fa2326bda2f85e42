"""What a page may send, checked before any of it reaches the game's thread."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cellengine.core.errors import error
from cellengine.core.schema.field import MAX_ID

Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Count = Annotated[int, Field(ge=0, le=MAX_ID)]
Name = Annotated[str, Field(max_length=1000)]
Place = Annotated[float, Field(ge=-1e12, le=1e12)]
Side = Annotated[int, Field(ge=1, le=16384)]


class PageRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


class TreeRequest(PageRequest):
    name: Name = ""
    cell: Name = ""
    expanded: Annotated[list[Id], Field(max_length=10_000)] = []
    start: Count = 0
    count: Annotated[int, Field(ge=0, le=300)] = 0
    reveal: bool = False
    """Open the selected entity's ancestors, and move to its line."""


class FieldName(PageRequest):
    entity: Id
    cell: Name
    field: Name


class LookRequest(PageRequest):
    reloads: int = -1
    """That of the catalogue that the page has."""
    tree: TreeRequest = TreeRequest()
    selected: Id = 0
    watched: FieldName | None = None
    panels: Annotated[
        list[Literal["entity", "resources", "systems", "events", "pools", "memory"]], Field(max_length=6)
    ] = []
    times_since: Count = 0
    events_since: Count = 0
    valid_from: Count = 0
    """As the status last gave it. If ticks have been discarded since, all times and events are sent."""
    revision: int = -1
    """That of the list of unsaved changes that the page has."""


class Viewpoint(PageRequest):
    """The projected point in the middle of the picture, and the page's pixels to each projected one."""

    x: Place
    y: Place
    scale: Annotated[float, Field(ge=1e-4, le=1e4)]


class PictureRequest(PageRequest):
    width: Side
    height: Side
    density: Annotated[float, Field(ge=0.1, le=4)] = 1.0
    eye: Viewpoint | None = None
    """None looks through the game's cameras."""
    follow: bool = False
    selected: Id = 0
    overlays: Annotated[list[Name], Field(max_length=16)] = []


class Pick(PageRequest):
    shot: PictureRequest
    x: Place
    y: Place


class Edit(FieldName):
    box: Count = 0
    text: str
    join: bool = False
    """Whether it goes on from the last edit, as a held arrow key does, and is undone with it."""


class Attribute(PageRequest):
    system: Name
    name: Name
    text: Annotated[str, Field(max_length=20_000)]


class DragStep(PageRequest):
    """The selected entity of `shot` has been dragged by so many of the page's pixels."""

    shot: PictureRequest
    dx: Place
    dy: Place
    snap: bool = False
    phase: Literal["move", "drop", "cancel"] = "move"


class WriteRequest(PageRequest):
    what: Literal["values", "level", "selection", "world"]
    preview: bool = False
    name: Name = ""
    entity: Id = 0
    revision: int = -1
    rows: Annotated[list[Count], Field(max_length=10_000)] = []
    places: Annotated[list[Count], Field(max_length=10_000)] = []
    """For each of `rows` in the list of changes, which of its places."""


class PageCommand(PageRequest):
    """Each verb reads the fields that it needs."""

    do: Name
    entity: Id = 0
    name: Name | None = None
    tick: Count = 0
    speed: Annotated[float, Field(ge=0, le=16)] = 1.0
    eye: Viewpoint | None = None


R = TypeVar("R", bound=PageRequest)


def checked(kind: type[R], given: dict[str, Any]) -> R:
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        first = failure.errors()[0]
        raise error(first["msg"], field=".".join(map(str, first["loc"]))[:200]) from None

"""Finds what is wrong with the assets that prefabs name, which a run would meet only on drawing."""

from contextlib import suppress
from dataclasses import replace

from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.plugin.check import Check, PrefabNode
from cellengine.draw.assets import BaseAssets
from cellengine.draw.assets.atlas import Atlas
from cellengine.draw.assets.mentions import FIELDS, Mention, failures, mentions
from cellengine.draw.window_config import CURSORS, WindowConfig

_PIVOT_TOLERANCE = 0.01


def check_assets(check: Check, assets: BaseAssets) -> None:
    """A wrong name is reported at each line that has it, and a damaged file once, under its own name."""
    named = mentions(check.prefabs)
    failed: dict[Mention, list[Problem]] = {}
    for mention, problem in failures(assets, named):
        failed.setdefault(mention, []).append(problem)
    for mention in (each for each in named if each not in failed):
        try:
            if mention.cell == "material":
                assets.material(mention.name).sources(check.cells)
            elif mention.cell != "text" and (found := _frame(assets, mention)):
                check.warnings += [_in_game(check, each) for each in found[0].warnings()]
        except CellEngineError as failure:
            failed[mention] = [*failure.problems]
    for cell, field in FIELDS:
        for node in check.nodes(cell):
            for problem in failed.get(Mention(cell, field, node.cells[cell].get(field, "")), ()):
                if problem.file:
                    check.problems.append(_in_game(check, problem))
                else:
                    check.error(problem.cause, problem.fix, f"{cell}.{field}", node)
    for cell, check_node in ("animation", _check_animation), ("text", _check_text), ("sprite", _check_pivot):
        for node in check.nodes(cell):
            with suppress(CellEngineError):  # What does not load has been reported above.
                check_node(check, assets, node)


def check_material(check: Check, assets: BaseAssets, name: str, field: str, node: PrefabNode) -> None:
    """Report what is wrong with a material that a plugin's cell names."""
    try:
        assets.material(name).sources(check.cells)
    except CellEngineError as failure:
        for problem in failure.problems:
            if not problem.file:
                check.error(problem.cause, problem.fix, field, node)
            elif (found := _in_game(check, problem)) not in check.problems:
                check.problems.append(found)


def check_window(check: Check, assets: BaseAssets, window: WindowConfig) -> None:
    for key, name in ("icon", window.icon), ("cursor", "" if window.cursor in CURSORS else window.cursor):
        if name:
            with check.catching(f"window.{key}"):
                assets.image(name)


def _check_animation(check: Check, assets: BaseAssets, node: PrefabNode) -> None:
    check.needs("Animate", "the animation will not play", "animation.clip", node, "at the end")
    if "sprite" not in node.cells:
        check.warn("the animation has no sprite to play on", 'Add "sprite: {}".', "animation.clip", node)


def _check_text(check: Check, assets: BaseAssets, node: PrefabNode) -> None:
    text = check.values(node, "text")
    if text["markup"]:
        with check.catching("text.value", node):
            assets.text_size(text["value"], markup=True)
    if text["value"] and (
        lacking := assets.typesetter.missing_characters(assets.shown(text["value"]), text["font"])
    ):
        cause = f"no font of the game has {show(lacking)}, so how it looks depends on the player's machine"
        check.warn(cause, "Put a font that has it in assets/.", "text.value", node)


def _check_pivot(check: Check, assets: BaseAssets, node: PrefabNode) -> None:
    sprite, clip = node.cells["sprite"], node.cells.get("animation", {}).get("clip")
    texture = Mention("sprite", "texture", sprite.get("texture", ""))
    picture = Mention("animation", "clip", clip) if clip else texture
    if {"anchor_x", "anchor_y"}.isdisjoint(sprite) and (found := _frame(assets, picture)):
        x, y = found[0].frame(found[1]).pivot or (0.5, 0.5)
        if max(abs(x - 0.5), abs(y - 0.5)) > _PIVOT_TOLERANCE:
            cause = f"the pivot of {show(picture.name)} is not applied"
            fix = f'To use it, give the sprite "anchor_x: {x:g}" and "anchor_y: {y:g}".'
            check.warn(cause, fix, f"{picture.cell}.{picture.field}", node)


def _frame(assets: BaseAssets, mention: Mention) -> tuple[Atlas, str] | None:
    """The atlas and frame name of a texture, or of a clip's first frame. None if it is not in an atlas."""
    name = assets.clip(mention.name).frames[0] if mention.cell == "animation" else mention.name
    file, part = assets.split(name) or (None, "")
    return (file, part) if isinstance(file, Atlas) else None


def _in_game(check: Check, problem: Problem) -> Problem:
    """The problem with its file relative to the current folder, as `check` prints it, and not
    to the game's.
    """
    return replace(problem, file=str(check.folder / (problem.file or "")))

"""The flags of `cellengine run`."""

from pathlib import Path
from typing import Annotated

import typer

from cellengine.core import limits
from cellengine.tools.cli.invoke import (
    AutosaveFlag,
    FullscreenFlag,
    GameFolder,
    LoadFlag,
    NoVsyncFlag,
    RendererFlag,
    finish,
)
from cellengine.tools.cli.run import run_game
from cellengine.tools.cli.run_options import DEFAULT_RENDERER, RunOptions


def run(
    game: GameFolder,
    headless: Annotated[
        bool, typer.Option("--headless", help="Open no window, and tick as fast as possible.")
    ] = False,
    ticks: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Stop after N more ticks. Default: run on.")
    ] = None,
    load: LoadFlag = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save here when the run ends.")] = None,
    screenshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a picture of the world when the run ends.")
    ] = None,
    movie: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an animated .gif or .webp of the run.")
    ] = None,
    renderer: RendererFlag = DEFAULT_RENDERER,
    fullscreen: FullscreenFlag = False,
    no_vsync: NoVsyncFlag = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="At the end, list what each system and each frame cost.")
    ] = False,
    autosave: AutosaveFlag = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record the run, for cellengine replay.")
    ] = None,
    hash_every: Annotated[
        int | None,
        typer.Option(
            min=1, max=limits.REPLAY_HASH_EVERY, metavar="N", help="Record a hash every N ticks. Default: 1."
        ),
    ] = None,
    saves: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for quick saves. Default: GAME/saves.")
    ] = None,
    inspect: Annotated[
        bool, typer.Option("--inspect", help="Serve the inspector, and print its address.")
    ] = False,
    inspect_port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Its port. Default: any free one.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Reload the game's files as they are edited.")
    ] = False,
    instance: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this instance's start, tick rate and systems.")
    ] = None,
) -> None:
    """Run a game, in a window or headless.

    Ctrl-C, SIGTERM or closing the window ends the run after the current tick, and still writes the save
    and the pictures. In a window, F6 pauses, F7 steps one tick, F2, F3 and F4 halve, reset and double the
    speed, and F11 switches full screen. F1, F8, F10 and F12 show links to parents, wireframes, markers and
    colliders.

    With --inspect or --watch, a headless run keeps to the game's tick rate.
    """
    options = RunOptions(
        headless=headless,
        ticks=ticks,
        load=load,
        save=save,
        screenshot=screenshot,
        movie=movie,
        renderer=renderer,
        fullscreen=fullscreen,
        vsync=not no_vsync,
        profile=profile,
        autosave=autosave,
        record=record,
        hash_every=hash_every,
        saves=saves,
        watch=watch,
        instance=instance,
        inspect=inspect,
        inspect_port=inspect_port,
    )
    finish(lambda: run_game(game, options))

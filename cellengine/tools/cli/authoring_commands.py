"""`cellengine new` and `cellengine types`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cellengine.core.errors import Problem
from cellengine.tools.cli.invoke import GameFolder, finish
from cellengine.tools.cli.terminal import print_problems, say
from cellengine.tools.new.new_game import TEMPLATES, new_game
from cellengine.tools.types.generated import generate


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    template: Annotated[str, typer.Option(metavar="NAME", help=f"{' or '.join(TEMPLATES)}.")] = TEMPLATES[0],
) -> None:
    """Write a small playable game, with a test and what an editor needs. Nothing is overwritten."""

    def work() -> int:
        new_game(folder, template)
        say(f"Wrote {folder}. Play it with: cellengine run {shlex.quote(str(folder))}")
        return 0

    finish(work)


def types(game: GameFolder) -> None:
    """Write a game's cells as Python types, and JSON Schemas for its files, for editors."""

    def work() -> int:
        problems: list[Problem] = []
        with redirect_stdout(sys.stderr):
            written = list(generate(game, problems))
        for line in [f"Wrote {path}" for path in written] or ["Everything is up to date."]:
            say(line)
        print_problems(problems)
        return 1 if problems else 0

    finish(work)

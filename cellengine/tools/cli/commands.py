"""The commands, their flags and their exit statuses."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from cellengine.core.version import __version__
from cellengine.tools.cli.authoring_commands import new, types
from cellengine.tools.cli.check import check_game
from cellengine.tools.cli.diff import EXAMPLES, diff_saves
from cellengine.tools.cli.inspect_command import inspect
from cellengine.tools.cli.invoke import GameFolder, finish
from cellengine.tools.cli.join_command import join
from cellengine.tools.cli.preview import preview_file
from cellengine.tools.cli.replay import replay_file
from cellengine.tools.cli.run_command import run
from cellengine.tools.cli.serve.command import serve
from cellengine.tools.cli.store_command import DatabaseFlag, store

# Plain help and errors: rich would wrap them in boxes, and dress up a game's traceback.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    """Run the command that `sys.argv` names, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="cellengine")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cellengine {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Make, check, run and serve games."""


app.command()(run)
app.command()(inspect)
app.command()(new)
app.command()(types)
app.command()(serve)
app.command()(join)
app.add_typer(store, name="store")


@app.command()
def replay(
    game: GameFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What run --record wrote.")],
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the world as it ends, or first differs.")
    ] = None,
) -> None:
    """Run a recording again, headless, and compare its hashes.

    Exits with 0 if every hash matches, 1 if one differs, and 2 if it cannot be checked or a system raises.
    """
    finish(lambda: replay_file(game, file, save), on_failure=2)


@app.command()
def check(
    game: GameFolder,
    database: Annotated[
        str | None, typer.Argument(metavar="[DATABASE]", help="For --store, in place of --cluster.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, for editors.")] = False,
    stored: Annotated[
        bool, typer.Option("--store", help="Also check the stored players and worlds, and change nothing.")
    ] = False,
    cluster: DatabaseFlag = None,
) -> None:
    """Report every problem in a game, and how each system will run."""
    if database is not None and (cluster is not None or not stored):
        raise typer.BadParameter("it goes after --store, and without --cluster.", param_hint="DATABASE")
    finish(
        lambda: check_game(
            game, as_json=as_json, stored=stored or bool(cluster), database=database or cluster
        )
    )


@app.command()
def preview(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An image, a JSON atlas or a Tiled map.")],
    screenshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a PNG at 1:1, and open no window.")
    ] = None,
) -> None:
    """Show an image, an atlas's frames or a whole map. Escape closes the window."""
    finish(lambda: preview_file(file, screenshot))


@app.command()
def diff(
    game: GameFolder,
    first: Annotated[Path, typer.Argument(metavar="A", help="A save of the game.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every entity, not the first {EXAMPLES} of each difference.")
    ] = False,
) -> None:
    """Name the entities, cells and fields in which two saves differ.

    Exits with 0 if they hold the same world, 1 if they differ, and 2 if they cannot be compared.
    """
    finish(lambda: diff_saves(game, first, second, everything=everything), on_failure=2)

"""The flags of `cellengine store`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellengine.tools.cli.invoke import GameFolder, finish

if TYPE_CHECKING:
    from cellengine.tools.cli.store import StoreCommands

store = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Look after a server's database: its players and worlds.",
)

DatabaseFlag = Annotated[
    str | None,
    typer.Option(
        "--cluster", metavar="DATABASE", help="A SQLite file or a redis:// URL. Default: the one serve uses."
    ),
]
_Player = Annotated[str, typer.Argument(metavar="NAME", help="A player's name.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
_Instance = Annotated[
    str | None, typer.Argument(metavar="[INSTANCE]", help="It may be left out if the game names none.")
]


def _run(
    game: Path, cluster: str | None, work: "Callable[[StoreCommands], None]", *, create: bool = False
) -> None:
    from cellengine.tools.cli.store import run_command

    finish(lambda: run_command(game, cluster, work, create=create))


@store.command("list")
def list_players(game: GameFolder, cluster: DatabaseFlag = None, as_json: _Json = False) -> None:
    """List the players, and where each is."""
    _run(game, cluster, lambda commands: commands.list_players(as_json=as_json))


@store.command()
def show(game: GameFolder, name: _Player, cluster: DatabaseFlag = None, as_json: _Json = False) -> None:
    """Print a player's avatar and all below it, as it was last stored."""
    _run(game, cluster, lambda commands: commands.show(name, as_json=as_json))


@store.command()
def export(
    game: GameFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A player's name, or with --world a world's.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A new file. Default: standard output.")
    ] = None,
    world: Annotated[bool, typer.Option("--world", help="Write that world's checkpoint, as a save.")] = False,
    cluster: DatabaseFlag = None,
) -> None:
    """Write a player's record, as JSON that world.import_ takes."""
    _run(game, cluster, lambda commands: commands.export(name, file, world=world))


@store.command()
def delete(
    game: GameFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A player's name, or with --world a world's.")],
    world: Annotated[bool, typer.Option("--world", help="Delete a world that was set aside.")] = False,
    cluster: DatabaseFlag = None,
) -> None:
    """Delete a player who is offline, with their account, for good."""
    _run(game, cluster, lambda commands: commands.delete_world(name) if world else commands.delete(name))


@store.command()
def unclaim(game: GameFolder, name: _Player, cluster: DatabaseFlag = None) -> None:
    """Free a name whose key or password was lost. The player is kept, for the next login to claim."""
    _run(game, cluster, lambda commands: commands.unclaim(name))


@store.command()
def worlds(game: GameFolder, cluster: DatabaseFlag = None, as_json: _Json = False) -> None:
    """List the instances' checkpoints, and those that were set aside."""
    _run(game, cluster, lambda commands: commands.list_worlds(as_json=as_json))


@store.command()
def reset(
    game: GameFolder,
    instance: _Instance = None,
    load: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from this save instead.")] = None,
    cluster: DatabaseFlag = None,
) -> None:
    """Have a stopped instance begin again from its start prefab. Its world is set aside, and players stay."""
    _run(game, cluster, lambda commands: commands.reset(instance, load))


@store.command()
def backup(
    game: GameFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")],
    cluster: DatabaseFlag = None,
) -> None:
    """Copy every world, player and account as they are at one moment. Servers may be running."""
    _run(game, cluster, lambda commands: commands.back_up(file))


@store.command()
def restore(
    game: GameFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What store backup wrote.")],
    cluster: DatabaseFlag = None,
) -> None:
    """Replace all that is stored with a backup, after backing it up too. No server may be running."""
    _run(game, cluster, lambda commands: commands.restore(file), create=True)

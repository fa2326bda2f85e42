"""`cellengine join`: play on a server, in a window or headless."""

import ssl
import sys
from contextlib import ExitStack
from pathlib import Path

from cellengine.addons.networking.plugin import instance_configs
from cellengine.core.errors import CellEngineError, Problem, error, printable
from cellengine.core.store.events import Events
from cellengine.draw.assets.mentions import preload
from cellengine.draw.renderer import find_backend
from cellengine.hosting import Host
from cellengine.net.client.client import connect
from cellengine.net.server.server import Server
from cellengine.standard.api import World, load
from cellengine.tools.cli.invoke import DEFAULT_RENDERER
from cellengine.tools.cli.join_flags import JoinOptions
from cellengine.tools.cli.outputs import output_problems
from cellengine.tools.cli.signals import stop_on_signals
from cellengine.tools.cli.terminal import count, say

LOCAL = "local"


def join_game(options: JoinOptions) -> int:
    """Return the exit status, which is 1 if the server or the network ended the game."""
    picture = ".png" if options.renderer == DEFAULT_RENDERER else find_backend(options.renderer).suffix
    game, url = load(options.game), options.url
    problems = list(output_problems(screenshot=options.screenshot, picture=picture, game=game))
    if options.headless and (options.fullscreen or options.no_vsync):
        problems.append(
            Problem("--fullscreen and --no-vsync are for a window", "Leave them or --headless out.")
        )
    if options.tls_ca is not None and not url.lower().startswith("wss:"):
        problems.append(Problem("--tls-ca is for TLS, and this URL has none", "Start it with wss://."))
    if problems:
        raise CellEngineError(*problems)
    tls = _trusting(options.tls_ca)
    with ExitStack() as stack:
        # Do everything slow before the player enters the world.
        window = None
        server: Server | Host | None = None
        if not options.headless:
            settings = {"window": True, "fullscreen": options.fullscreen, "vsync": not options.no_vsync}
            window = stack.enter_context(game.open_renderer(options.renderer, **settings))
            preload(game.assets, game.prefabs)
        if url == LOCAL:
            server = Host(game) if instance_configs(game) else Server(game.new_world())
            stack.callback(server.close)
            client = server.connect_local(options.name, options.credentials)
        else:
            client = connect(game, url, options.name, options.credentials, tls=tls)
        with client:
            print(printable(f"Joined {game.name} as player {client.player}."), flush=True)
            if instance_configs(game):
                _report_travel(client.world)
            rates = [each.tick_rate for each in instance_configs(game).values()]
            loop = client.make_loop(server.step if server else None, max(rates, default=game.tick_rate))
            loop.debug = True
            request = stack.enter_context(stop_on_signals(loop.stop))
            loop.run_in_real_time(options.ticks, window)
            reason = client.reason
        if options.screenshot is not None:
            renderer = window or stack.enter_context(game.open_renderer(options.renderer))
            renderer.render(client.world.draw())
            renderer.screenshot(options.screenshot)
            say(f"Wrote {options.screenshot}")
    entities = count(len(client.world), "entity", "entities")
    traffic = f"received {count(client.bytes_received, 'byte')} and sent {client.bytes_sent:,}"
    say(f"{game.name}: {traffic}; {entities} at the server's tick {client.server_tick}.")
    if reason is not None:
        print(f"Disconnected: {reason}.", file=sys.stderr)
        return 1
    cut_short = options.ticks is not None and loop.ticks_run < options.ticks
    return 128 + request.signal if request.signal is not None and cut_short else 0


def _report_travel(world: World) -> None:
    def entered(events: Events) -> None:
        for each in events:
            print(printable(f"Entered {each.instance}."), flush=True)

    def refused(events: Events) -> None:
        for each in events:
            print(printable(f"Could not go to {each.to}: {each.reason}."), flush=True)

    world.subscribe("instance_entered", entered)
    world.subscribe("transfer_refused", refused)


def _trusting(certificate: Path | None) -> ssl.SSLContext | None:
    try:
        return None if certificate is None else ssl.create_default_context(cafile=certificate)
    except OSError as failure:
        cause = f"--tls-ca cannot be used: {failure.strerror}"
        raise error(cause, "Give a PEM certificate.", file=str(certificate)) from None

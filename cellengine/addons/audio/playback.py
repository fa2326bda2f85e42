"""Follows a world, and tells a mixer what is to be heard."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from cellengine.addons.audio import EVENT
from cellengine.addons.audio.clock import SoundClock
from cellengine.addons.audio.config import MASTER, MUSIC, config_of
from cellengine.addons.audio.effects import Effects
from cellengine.addons.audio.library import SoundLibrary
from cellengine.addons.audio.mixer import Mixer, Voice
from cellengine.addons.audio.repeats import REMEMBERED_TICKS, HeardTicks, PredictedSounds
from cellengine.addons.audio.sources import Sources
from cellengine.core.hooks import Observer
from cellengine.core.store.event_bus import EventBatch, Inbox
from cellengine.draw.plugin import assets_of

_MUSIC_FADE = 0.6


class SoundPlayback(Observer):
    """It hears each tick once. While ticks are run again, what is playing goes on undisturbed.

    `volumes` are the player's own, by bus. A subclass says where the mix goes.
    """

    def __init__(self, world: Any, volumes: Mapping[str, float]) -> None:
        self._world, self._volumes, self._game = world, volumes, world.game
        self._config, self._library = config_of(world), SoundLibrary(assets_of(world.game))
        self.mixer = Mixer(self._config.voices)
        self._effects, self._sources = Effects(world, self.mixer), Sources(world, self.mixer)
        self._heard, self._predicted = HeardTicks(), PredictedSounds()
        self._inbox = self._open_inbox()
        """Not a subscription, whose events would come only after `after_tick`."""
        (clock,) = world.hooks.of(SoundClock)
        self._pending = [self._heard.new_in(clock.take_early())]
        self._voices: list[Voice] = []
        """Those that events have started."""
        self._music: tuple[str, Voice | None] = "", None
        """The clip that the player's side wants in place of the world's music, and its voice."""
        self._newest = self._updated_at = world.tick
        """The latest tick that has been heard, and the tick of the last update."""
        self._pauses, self._replaced = (False, False), True
        world.hooks.add(self)

    def close(self) -> None:
        self._world.hooks.remove(self)
        self._inbox.bus.close(self._inbox)
        self._library.close()

    # For subclasses

    @property
    def audible(self) -> bool:
        """Whether anything takes the mix. Voices that nothing plays would never end."""
        return True

    @property
    def time_stands_still(self) -> bool:
        return False

    def tick_heard(self) -> None:
        """The mixer has been told of a new tick."""

    def game_changed(self) -> None:
        """There is a new library."""

    # For the player's side

    def play(self, fields: Mapping[str, NDArray[Any]]) -> None:
        """Play rows of `play_sound`'s fields that are no part of the world, and so outlast a load."""
        if self.audible:
            self._effects.play(fields, self._config, self._library)
            self.send()

    def play_music(self, clip: str) -> None:
        """Loop this in place of the world's music, until it is empty."""
        if clip != (before := self._music)[0]:
            if before[1] is not None:
                before[1].fade_out(_MUSIC_FADE)
            self._music = clip, None
            self._update()

    def send(self) -> None:
        self.mixer.send(self._gain)

    def _gain(self, bus: str) -> float:
        own = self._config.bus(bus).volume * self._volumes.get(bus, 1.0)
        return own if bus == MASTER else own * self._gain(MASTER)

    def frame(self) -> None:
        """Catch up with whatever has happened outside a new tick."""
        if self._world.tick < self._newest and not self._world.is_replica:
            # A rollback is over by the next frame, so the player is to live through these ticks again.
            self._newest, self._heard = self._world.tick, HeardTicks()
        stale = self._replaced or self._pending or self._world.tick != self._updated_at
        if stale or self._lacks_music or self.time_stands_still != self._pauses[0]:
            self._update()

    def loaded(self) -> None:
        """The world is at another time altogether."""
        self._newest = self._updated_at = self._world.tick
        self._heard = HeardTicks()
        self._stop()

    # The world's hooks

    def before_tick(self) -> None:
        """On a client, what has come since the last tick is the server's."""
        if self._inbox.count and self._world.is_replica:
            self._pending.append(self._predicted.new_in(self._take_events(), self._game.tick_rate))

    def before_systems(self) -> None:
        """On a client, the shared systems have just run."""
        if self._inbox.count and self._world.is_replica:
            self._pending.append(batch := self._take_events())
            self._predicted.add(batch)

    def after_tick(self) -> None:
        is_replica = self._world.is_replica  # A client runs a tick again without hooks or events.
        if self._inbox.count:
            batch = self._take_events()
            self._pending.append(batch if is_replica else self._heard.new_in(batch))
        if self._world.tick > self._newest or is_replica:
            self._newest = self._world.tick
            self._update()
            self.tick_heard()

    def resume(self) -> None:
        self._replaced, world = True, self._world
        if world.game is not self._game and world.hooks.of(SoundClock):
            self._inbox.bus.close(self._inbox)
            self._library.close()
            self._game, self._config, self._inbox = world.game, config_of(world), self._open_inbox()
            self._library = SoundLibrary(assets_of(world.game))
            self.mixer.limit = min(self._config.voices, self.mixer.most_voices)
            self.game_changed()

    def after_replace(self) -> None:
        self.resume()
        if not self._world.hooks.of(SoundClock):  # An edit has taken the plugin out of the game.
            self._world.hooks.remove(self)
        elif self._world.tick < self._newest - REMEMBERED_TICKS:
            self.loaded()

    def after_reset(self) -> None:
        self.loaded()
        self._inbox.replace(None)
        self._pending = [self._heard.new_in(each.opening.peek()) for each in self._world.hooks.of(SoundClock)]

    def _open_inbox(self) -> Inbox:
        inbox = Inbox(self._world.store.cells[EVENT], "the audio plugin")
        self._world.store.event_bus.open(inbox)
        return inbox

    def _take_events(self) -> EventBatch:
        batch = self._inbox.peek()
        self._inbox.replace(None)
        return batch

    def _stop(self) -> None:
        self._sources.stop()
        for voice in self._voices:
            voice.stopped = True
        self._replaced = True

    @property
    def _lacks_music(self) -> bool:
        """As when it is new, or a sound card has just been plugged in."""
        clip, voice = self._music
        return (voice is None or voice.ended) and self.audible and self._library.get(clip) is not None

    def _start_music(self) -> None:
        clip, _ = self._music
        if (file := self._library.get(clip)) is not None:
            voice = Voice(file, MUSIC, (True, 1 << 16, True, 1.0), 1, 1, 1)
            voice.loop_start = 0
            self._music = clip, voice if self._library.start(self.mixer, clip, voice) else None

    def _update(self) -> None:
        world, config, batches, self._pending = self._world, self._config, self._pending, []
        ticks, self._updated_at = max(world.tick - self._updated_at, 0), world.tick
        before, self._pauses = self._pauses, (self.time_stands_still, config.in_pause_state(world))
        self._voices = [each for each in self._voices if not each.ended]
        if not self.audible:
            self._stop()
            return self.send()
        paused = any(self._pauses)
        # A pause holds the sounds that it finds. One that begins during it, as a menu's does, plays.
        if not paused or any(now > was for now, was in zip(self._pauses, before, strict=True)):
            for voice in self._voices:
                voice.held = paused and config.bus(voice.bus).pauses
        seconds = ticks / world.game.tick_rate
        if self._lacks_music:
            self._start_music()
        no_music = bool(self._music[0])
        self._sources.update(
            config, self._library, seconds, paused=paused, no_music=no_music, replaced=self._replaced
        )
        self._replaced = False
        for batch in filter(len, batches):
            self._voices += self._effects.play(batch.columns, config, self._library)
        self.send()

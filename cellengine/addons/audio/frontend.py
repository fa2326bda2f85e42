"""Sound's part of the player's side: it opens the sound card with the window, and keeps the volumes."""

from typing import TYPE_CHECKING

from cellengine.draw.frontend import Frontend
from cellengine.draw.player_side import PlayerSide

if TYPE_CHECKING:
    from cellengine.addons.audio.playback import SoundPlayback


class AudioFrontend(Frontend):
    def __init__(self, side: PlayerSide) -> None:
        self._world = side.world
        self.volumes: dict[str, float] = {}
        """The player's own, by bus."""
        self.playbacks: list[SoundPlayback] = []
        """The sound card's, and each recording's."""
        self.music = ""
        """The clip that plays in place of the world's music."""
        self._live: SoundPlayback | None = None

    def open(self) -> None:
        # A game with no window never loads the decoders or the mixer.
        from cellengine.addons.audio.device import chosen_backends
        from cellengine.addons.audio.live import LivePlayback

        if self._live is None and chosen_backends():
            self._live = LivePlayback(self._world, self.volumes)
            self.playbacks.append(self._live)
            self._live.play_music(self.music)

    def frame(self, seconds: float) -> None:
        for playback in self.playbacks:
            playback.frame()

    def loaded(self) -> None:
        for playback in self.playbacks:
            playback.loaded()

    def close(self) -> None:
        if (live := self._live) is not None:
            self._live = None
            self.playbacks.remove(live)
            live.close()

"""Sound: the standard plugin `audio`. It only listens to a world, and mixes in native code."""

EVENT, CELL = "play_sound", "sound"
SUFFIXES = (".wav", ".ogg", ".mp3", ".flac")
RATE = 48_000
"""The frames per second of the mix. A frame is a left and a right sample."""

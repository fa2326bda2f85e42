"""The script that makes the examples' sounds, and its synthesizer."""

import runpy

import numpy as np
import pytest


@pytest.fixture
def synthesizer(examples):
    return runpy.run_path(str(examples / "sound_making.py"))


def test_a_sequence_plays_each_note_at_its_pitch_for_its_steps(synthesizer):
    track = synthesizer["sequence"]("A4 - . | Bb2+C#5 .", synthesizer["sine"], 0.5)
    spectra = np.abs(np.fft.rfft(track.reshape(5, -1))) / (len(track) / 10)
    assert [(2 * np.flatnonzero(each > 0.55)).tolist() for each in spectra] == [
        [440],
        [440],
        [],
        [116, 554],
        [],
    ]


def test_what_rings_past_the_end_of_a_loop_is_heard_at_its_start(synthesizer):
    loop = synthesizer["looped"](np.ones(48_000), 1)
    assert loop.tolist() == [2] * 16_000 + [1] * 16_000

"""The native search of masks, beside numpy's."""

import numpy as np
import pytest

from cellengine.core.store.mask_kernels import scan


@pytest.mark.parametrize("wanted", [(0x81, 0, 0x10), (0x01, 0x06, 0), (0x81, 0x06, 0x11)])
def test_scan_agrees_with_numpy(wanted):
    words, masks = np.random.default_rng(1).integers(0, 256, (3, 512), np.uint8), (0x81, 0x06, 0x10)
    expected = np.all([word[:448] & m == w for word, m, w in zip(words, masks, wanted, strict=True)], axis=0)
    flags, slots = np.full(512, 9, np.uint8), expected.nonzero()[0]
    found = scan(*words, *(int.from_bytes(bytes(each), "little") for each in (masks, wanted)), 448, flags)
    assert found == ((len(slots), slots[0], slots[-1] + 1) if len(slots) else (0, 0, 0))
    assert flags.tolist() == [*expected, *[9] * 64]

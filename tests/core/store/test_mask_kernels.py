"""The native search of masks, beside numpy's."""

import numpy as np
import pytest

from cellengine.core.store.mask_kernels import scan


@pytest.mark.parametrize("some", [(0, 0, 0, 0), (0x40, 0, 0, 0x03)])
@pytest.mark.parametrize("wanted", [(0x81, 0, 0x10, 0), (0x01, 0x06, 0, 0x80), (0x81, 0x06, 0x11, 0), None])
def test_scan_agrees_with_numpy(wanted, some):
    words = np.random.default_rng(1).integers(0, 256, (4, 4096), np.uint8)
    masks, wanted = ((0x81, 0x06, 0x10, 0x80), wanted) if wanted else [(0, 0, 0, 0)] * 2
    words[:, :1500] = words[:, 2900:] = 0
    mask, want, any_of = (np.uint8(each)[:, None] for each in (masks, wanted, some))
    expected = ((words & mask == want).all(0) & ((words & any_of).any(0) | (not any(some))))[:4032]
    flags, slots = np.full(4096, 9, np.uint8), expected.nonzero()[0]
    tests = tuple(int.from_bytes(bytes(each), "little") for each in (masks, wanted, some))
    found = scan(tuple(words), tests, flags[:4032])
    assert found[:3] == ((len(slots), slots[0], slots[-1] + 1) if len(slots) else (0, 0, 0))
    assert found[3] == flags.ctypes.data
    assert flags.tolist() == [*expected, *[9] * 64]

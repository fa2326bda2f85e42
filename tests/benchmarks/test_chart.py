from xml.etree import ElementTree

import pytest

from benchmarks.chart import HEADLINES, chart
from benchmarks.harness import Row

SVG = "{http://www.w3.org/2000/svg}"


def measured(**times):
    return [Row(name, 1, times.get(peer, 1), peer, "ms") for name, peers in HEADLINES for peer in peers]


def test_a_win_and_a_loss_of_one_size_mirror_each_other():
    picture = ElementTree.fromstring(chart(measured(Mesa=20, **{"the C loop": 0.05})))
    words = [each.text for each in picture.iter(f"{SVG}text")]
    assert words[12:17] == ["the C loop", "20x slower", "Flocking in random order", "Mesa", "20x faster"]
    loss, win = [each.attrib for each in picture.iter(f"{SVG}rect")][4:6]
    assert win["width"] == loss["width"] != "0.0"
    assert float(loss["x"]) + float(loss["width"]) == pytest.approx(float(win["x"]))


def test_a_missing_peer_is_not_passed_over():
    with pytest.raises(ValueError, match="beside EnTT, which this run did not measure"):
        chart(measured(EnTT=None))

"""Looking has a bounded share of the game's thread."""

import pytest

from cellengine.tools.inspector.work_queue import WorkQueue


class Clock:
    now = 0.0

    def spend(self, seconds):
        self.now += seconds


@pytest.mark.parametrize("cost", [0.0005, 0.01, 0.2])
def test_a_greedy_page_gets_its_share_and_no_more(cost):
    clock = Clock()
    queue = WorkQueue(0.1, lambda: clock.now)
    looks = [queue.submit(lambda: clock.spend(cost)) for _ in range(5000)]
    while clock.now < 20:
        queue.run(paused=False)
        clock.spend(1 / 60)
    assert sum(look.done() for look in looks) * cost / clock.now == pytest.approx(0.1, rel=0.1)


def test_a_pause_clears_the_debt_and_a_closed_pages_errands_never_run():
    clock, ran = Clock(), []
    queue = WorkQueue(0.1, lambda: clock.now)
    queue.submit(lambda: clock.spend(1))
    queue.submit(lambda: ran.append("closed")).cancel()
    queue.submit(lambda: ran.append("look"))
    for _ in range(3):
        clock.spend(1)
        queue.run(paused=False)
    assert (ran, queue.idle_for) == ([], 0)
    queue.run(paused=True)
    clock.spend(2)
    assert (ran, queue.idle_for) == (["look"], 2)

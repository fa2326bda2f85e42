"""Whoever is killed at whichever step of a transfer, the player is in one place with all that they carry."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cellengine.hosting.database.events import TransferStep

STEPS = [step.value for step in TransferStep]
ARRIVED = STEPS[STEPS.index("redeemed") :]


@pytest.fixture(scope="module")
def run(unavailable):
    """Run trials side by side, and return the result of each."""
    if sys.platform != "linux":
        pytest.skip("forks a process that has loaded the engine")
    if not shutil.which("redis-server"):
        unavailable("redis-server is not installed")
    command, root = [sys.executable, "-m", "tests.hosting.monitoring.trials"], Path(__file__).parents[3]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as parent:

        def call(*trials):
            print(json.dumps(trials), file=parent.stdin, flush=True)
            results = json.loads(parent.stdout.readline())
            failures = [
                f"{trial}: {it['failure']}"
                for trial, it in zip(trials, results, strict=True)
                if "failure" in it
            ]
            assert not failures, "\n".join(failures)
            return results

        yield call


def assert_whole(result, step):
    assert (result["lost"], result["duplicated"]) == ([], []), step
    assert result["avatars_are_in"] == [result["client_is_in"]], step


@pytest.mark.parametrize("victim", ["source", "target", "client", "redis"])
def test_a_kill_at_each_step(run, victim):
    results = dict(zip(STEPS, run(*(["kill", victim, step] for step in STEPS)), strict=True))
    for step, result in results.items():
        assert_whole(result, step)
    # Where docs/hosting/persistence.md leaves the player. The other cases are races, which may go either way.
    in_town = {"source": STEPS[:5], "target": STEPS[:6], "client": STEPS[:5], "redis": []}[victim]
    expected = dict.fromkeys(in_town, "town") | dict.fromkeys(ARRIVED, "caves")
    assert {step: results[step]["belongs"] for step in expected} == expected
    if victim == "target":
        assert [results[step]["logins"] for step in in_town] == [1] * len(in_town)


def test_a_stopped_instance_that_wakes_without_its_lease_changes_nothing(run):
    steps = ["requested", "frozen", "committed"]
    *fenced, unfenced = run(*(["freeze", step] for step in steps), ["unfenced", "frozen"])
    for step, result in zip(steps, fenced, strict=True):
        assert_whole(result, step)
        assert result["new_epoch"] and result["client_is_in"] == "town", step
    # The same trial does find the fault when there is no fence.
    assert "the player ada" in unfenced["duplicated"]

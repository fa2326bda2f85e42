"""Readings as Prometheus metrics. Their names and labels are public."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from cellengine.core.version import __version__
from cellengine.hosting.monitoring.meter import Durations, InstanceStats

# Prometheus keeps the label `instance` for the address that it scrapes.
_LABEL = "game_instance"


def new_registry(readings: Callable[[], Sequence[InstanceStats]]) -> CollectorRegistry:
    """A registry of our own, so that a game's use of the global one neither clashes nor leaks."""
    registry = CollectorRegistry()
    registry.register(_InstanceCollector(readings))
    ProcessCollector(registry=registry)
    return registry


class _InstanceCollector(Collector):
    def __init__(self, readings: Callable[[], Sequence[InstanceStats]]) -> None:
        self._readings = readings

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("cellengine_build_info", "The engine's version.", labels=["version"])
        build.add_metric([__version__], 1)
        yield build
        readings = self._readings()
        yield from _of_servers(readings)
        yield from _of_the_database(readings)


def _of_servers(readings: Sequence[InstanceStats]) -> Iterator[Metric]:
    yield _gauge(
        "running", "1 unless waiting, draining or failed.", readings, lambda it: it.state == "running"
    )
    yield _gauge("failed", "1 once it has closed on an error.", readings, lambda it: it.state == "failed")
    yield _outcomes("errors", "Errors that were contained.", readings, lambda it: it.errors, "kind")
    yield _gauge("players", "Clients admitted.", readings, lambda it: it.players)
    yield _gauge("entities", "Entities in the world.", readings, lambda it: it.entities)
    yield _gauge("tick_budget_seconds", "One over the tick rate.", readings, lambda it: 1 / it.tick_rate)
    yield _histogram("tick_seconds", "The time of a step.", readings, lambda it: it.ticks)


def _of_the_database(readings: Sequence[InstanceStats]) -> Iterator[Metric]:
    yield _gauge("store_up", "1 while the store answers.", readings, lambda it: it.database_up)
    yield _outcomes("admissions", "Logins and arrivals.", readings, lambda it: it.admissions)
    yield _outcomes("transfers", "Transfers from the instance.", readings, lambda it: it.transfers)
    yield _histogram("transfer_seconds", "From asked to settled.", readings, lambda it: it.transfer_times)
    yield _histogram("checkpoint_seconds", "From taken to durable.", readings, lambda it: it.checkpoint_times)
    yield _gauge("checkpoint_bytes", "The last checkpoint's size.", readings, lambda it: it.checkpoint_bytes)
    yield _gauge(
        "unsaved_seconds", "The oldest unwritten one's age.", readings, lambda it: it.unsaved_seconds
    )
    lost = CounterMetricFamily("cellengine_leases_lost", "Times the instance was fenced.", labels=[_LABEL])
    for each in readings:
        lost.add_metric([each.name], each.leases_lost)
    yield lost


def _gauge(
    name: str, about: str, readings: Sequence[InstanceStats], read: Callable[[InstanceStats], float]
) -> Metric:
    family = GaugeMetricFamily(f"cellengine_{name}", about, labels=[_LABEL])
    for each in readings:
        family.add_metric([each.name], float(read(each)))
    return family


def _outcomes(
    name: str,
    about: str,
    readings: Sequence[InstanceStats],
    read: Callable[[InstanceStats], Mapping[str, int]],
    label: str = "outcome",
) -> Metric:
    family = CounterMetricFamily(f"cellengine_{name}", about, labels=[_LABEL, label])
    for each in readings:
        for outcome, count in read(each).items():
            family.add_metric([each.name, outcome], count)
    return family


def _histogram(
    name: str, about: str, readings: Sequence[InstanceStats], read: Callable[[InstanceStats], Durations]
) -> Metric:
    family = HistogramMetricFamily(f"cellengine_{name}", about, labels=[_LABEL])
    for each in readings:
        durations = read(each)
        bounds = [*map(str, durations.bounds), "+Inf"]
        buckets = list(zip(bounds, itertools.accumulate(durations.counts), strict=True))
        family.add_metric([each.name], buckets, durations.seconds)
    return family

"""Instance statistics as Prometheus metrics. Their names and labels are public."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from cellengine.core.version import __version__
from cellengine.hosting.monitoring.meter import InstanceStats

# Prometheus keeps the label `instance` for the address that it scrapes.
_LABEL = "game_instance"

_GAUGES: list[tuple[str, str, Callable[[InstanceStats], float]]] = [
    ("running", "1 unless waiting, draining or failed.", lambda it: it.state == "running"),
    ("failed", "1 once it has closed on an error.", lambda it: it.state == "failed"),
    ("players", "Clients admitted.", lambda it: it.players),
    ("entities", "Entities in the world.", lambda it: it.entities),
    ("tick_budget_seconds", "One over the tick rate.", lambda it: 1 / it.tick_rate),
    ("store_up", "1 while the database answers.", lambda it: it.database_up),
    ("checkpoint_bytes", "The last checkpoint's size.", lambda it: it.checkpoint_bytes),
    ("unsaved_seconds", "The age of the oldest unwritten checkpoint.", lambda it: it.unsaved_seconds),
]
_COUNTERS = [
    ("errors", "Errors that were contained.", "kind"),
    ("admissions", "Logins and arrivals.", "outcome"),
    ("transfers", "Transfers from the instance.", "outcome"),
]
"""The name of both the metric and the field, the help text, and the label that the field's keys go under."""
_HISTOGRAMS = [
    ("tick_seconds", "The time of a step.", "ticks"),
    ("transfer_seconds", "From asked to settled.", "transfer_times"),
    ("checkpoint_seconds", "From taken to durable.", "checkpoint_times"),
]


def new_registry(readings: Callable[[], Sequence[InstanceStats]]) -> CollectorRegistry:
    """A private registry, so that a game's use of the global one cannot clash with it or leak into it."""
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
        instances = self._readings()
        for name, about, read in _GAUGES:
            gauge = GaugeMetricFamily(f"cellengine_{name}", about, labels=[_LABEL])
            for each in instances:
                gauge.add_metric([each.name], float(read(each)))
            yield gauge
        for name, about, label in _COUNTERS:
            counter = CounterMetricFamily(f"cellengine_{name}", about, labels=[_LABEL, label])
            for each in instances:
                for key, count in getattr(each, name).items():
                    counter.add_metric([each.name, key], count)
            yield counter
        for name, about, field in _HISTOGRAMS:
            histogram = HistogramMetricFamily(f"cellengine_{name}", about, labels=[_LABEL])
            for each in instances:
                times = getattr(each, field)
                buckets = zip(
                    [*map(str, times.bounds), "+Inf"], itertools.accumulate(times.counts), strict=True
                )
                histogram.add_metric([each.name], list(buckets), times.seconds)
            yield histogram
        lost = CounterMetricFamily(
            "cellengine_leases_lost", "Times the instance was fenced.", labels=[_LABEL]
        )
        for each in instances:
            lost.add_metric([each.name], each.leases_lost)
        yield lost

"""What an operator needs of a running host: health, metrics and logs."""

from cellengine.hosting.monitoring.logs import json_log, logging_for
from cellengine.hosting.monitoring.meter import InstanceMeter, InstanceStats
from cellengine.hosting.monitoring.monitor import Monitor

__all__ = ["InstanceMeter", "InstanceStats", "Monitor", "json_log", "logging_for"]

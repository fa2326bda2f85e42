"""What an operator needs of a running host: health, metrics and logs."""

from cellengine.hosting.monitoring.logs import json_log, logging_for
from cellengine.hosting.monitoring.meter import InstanceMeter, Reading
from cellengine.hosting.monitoring.monitor import Monitor

__all__ = ["InstanceMeter", "Monitor", "Reading", "json_log", "logging_for"]

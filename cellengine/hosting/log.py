"""The logger for instances and transfers."""

import logging

log = logging.getLogger("cellengine.hosting")

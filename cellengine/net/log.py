"""The logger for players joining and leaving, and for errors."""

import logging

log = logging.getLogger("cellengine.net")

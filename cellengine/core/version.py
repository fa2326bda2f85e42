"""The release number."""

__version__ = "0.2.0"
"""The release of cellengine that is installed, as text."""

"""Streams a server's tile maps to its clients."""

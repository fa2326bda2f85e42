"""Connections: WebSockets, and links within one process."""

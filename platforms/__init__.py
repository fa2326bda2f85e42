"""Runs the tests on other platforms, by emulation. docs/platforms.md says how."""

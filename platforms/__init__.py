"""Runs the tests on other platforms, by emulation. docs/project/platforms.md says how."""

"""Running a world against real time, in a window or headless."""

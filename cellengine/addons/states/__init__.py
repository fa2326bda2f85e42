"""Game states, which decide which systems run."""

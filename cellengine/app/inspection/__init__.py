"""Looking into a world: detached snapshots, overlays and time travel."""

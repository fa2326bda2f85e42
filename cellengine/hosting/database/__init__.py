"""The database that a game's instances share: leases, checkpoints, players and transfers."""

"""A world's state outside the store: saves, snapshots, hashes and migration."""

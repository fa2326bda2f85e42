"""Prefabs: trees of entities, flattened at load and spawned as array writes."""

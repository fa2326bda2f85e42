"""Data tables: rows of items, loot or dialogue under `tables/`, and the translations that are one of them."""

FOLDER = "tables"
SCHEMA_SUFFIX = ".schema.json"
TRANSLATIONS = "translations"
"""The table that has no schema, and a column for each language."""

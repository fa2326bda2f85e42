"""`cellengine types`: a game's cells as Python types, and JSON Schemas for its files."""

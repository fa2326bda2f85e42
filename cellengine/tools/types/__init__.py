"""What helps to write a game: templates, generated types and JSON Schemas."""

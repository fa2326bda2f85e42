"""Native functions: Python over numbers, arrays and records, compiled for the types of its arguments."""

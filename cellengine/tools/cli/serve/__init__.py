"""`cellengine serve`."""

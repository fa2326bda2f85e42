"""Reads and edits a running world, for `cellengine inspect`, the overlays and the inspector."""

"""The standard plugins, one to a folder."""

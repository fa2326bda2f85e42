"""The systems that this plugin adds."""

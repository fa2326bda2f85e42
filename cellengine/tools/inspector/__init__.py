"""The browser inspector: a local server and its page."""

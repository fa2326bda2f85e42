"""A client's moves between instances, and its view across their seams."""

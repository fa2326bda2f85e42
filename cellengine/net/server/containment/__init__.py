"""Keeps an error in a server's game code from stopping the server or harming other players."""

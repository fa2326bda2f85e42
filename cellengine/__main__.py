"""`python -m cellengine`, the same as the `cellengine` command."""

from cellengine.tools.cli import main

if __name__ == "__main__":
    main()

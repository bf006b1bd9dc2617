"""Takeroom's entry point. With no arguments, it opens the demo."""

import sys

from curation.cli import main

if __name__ == "__main__":
    main(sys.argv[1:] or ["demo"])

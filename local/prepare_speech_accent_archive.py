#!/usr/bin/env python3
"""List the Speech Accent Archive as a data directory."""

from isogloss.corpora.listing import ARCHIVE, preparing_program

program, main = preparing_program(__doc__, ARCHIVE)


if __name__ == "__main__":
    program.run(main)

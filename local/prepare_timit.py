#!/usr/bin/env python3
"""List TIMIT as a data directory, with its dialect regions as the accents."""

from isogloss.corpora.listing import TIMIT, preparing_program

program, main = preparing_program(__doc__, TIMIT)


if __name__ == "__main__":
    program.run(main)

#!/usr/bin/env python3
"""List the three short passages of ABI-1 as a data directory."""

from isogloss.corpora.listing import ABI1, preparing_program

program, main = preparing_program(__doc__, ABI1)


if __name__ == "__main__":
    program.run(main)

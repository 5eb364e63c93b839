#!/usr/bin/env python3
"""List OpenSLR 83, the UK and Ireland English dialects, as a data directory."""

from isogloss.corpora.listing import OPENSLR83, preparing_program

program, main = preparing_program(__doc__, OPENSLR83)


if __name__ == "__main__":
    program.run(main)

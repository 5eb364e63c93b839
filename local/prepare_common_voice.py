#!/usr/bin/env python3
"""List a locale of Common Voice as a data directory, with the speakers' own answers as the accents."""

from isogloss.corpora.listing import COMMON_VOICE, preparing_program

program, main = preparing_program(__doc__, COMMON_VOICE)


if __name__ == "__main__":
    program.run(main)

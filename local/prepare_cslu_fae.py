#!/usr/bin/env python3
"""List the calls of CSLU Foreign Accented English as a data directory."""

from isogloss.corpora.listing import CSLU_FAE, preparing_program

program, main = preparing_program(__doc__, CSLU_FAE)


if __name__ == "__main__":
    program.run(main)

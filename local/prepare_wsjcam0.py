#!/usr/bin/env python3
"""List five utterances of each WSJCAM0 speaker as a data directory."""

from isogloss.corpora.listing import WSJCAM0, preparing_program

program, main = preparing_program(__doc__, WSJCAM0)


if __name__ == "__main__":
    program.run(main)

#!/usr/bin/env python3
"""List a labels.csv, a Kaldi data directory, folders of recordings or any known corpus as a data directory."""

from isogloss.corpora.listing import preparing_program

program, main = preparing_program(__doc__, None)


if __name__ == "__main__":
    program.run(main)

#!/usr/bin/env python3
"""Write each trial's PLDA log-likelihood ratio, as a line of the enrolled key, the test key and the score."""

import logging
from argparse import Namespace

import numpy as np

from isogloss.arrays import blocks
from isogloss.backends.plda import Plda
from isogloss.errors import InputError
from isogloss.io.program import Program
from isogloss.io.streams import open_input, open_output
from isogloss.io.tables import open_table, read_labels, stack_vectors

program = Program(__doc__)
program.option("num-utts", "", "a table of how many utterances each enrolled vector is the mean of; by default, 1")
program.option("normalize-length", True, "give each vector the length that the model expects")
program.argument("plda", "the model")
program.argument("enrolled_rspecifier", "the speakers' or classes' vectors")
program.argument("test_rspecifier", "the test vectors")
program.argument("trials", "lines of an enrolled key and a test key")
program.argument("scores", "where to write")

_TRIALS_AT_ONCE = 2000


def main(options: Namespace) -> None:
    plda, names = Plda.read(options.plda), (options.enrolled_rspecifier, options.test_rspecifier)
    tables, listed = list(map(open_table, names)), read_labels(options.num_utts) if options.num_utts else {}
    if odd := [key for key in tables[0] if options.num_utts and not listed.get(key, "").lstrip("0").isdecimal()]:
        raise InputError(f"--num-utts should give {odd[0]} a whole number above 0")
    counts = np.array([[int(listed.get(key, 1))] for key in tables[0]])
    enrolled, tests = (stack_vectors(table, list(table), name) for table, name in zip(tables, names, strict=True))
    enrolled = plda.projected(enrolled, counts, options.normalize_length)
    tests = plda.projected(tests, 1, options.normalize_length)
    with open_input(options.trials) as stream:
        trials = [line.split() for line in stream.read().decode("utf-8-sig", "replace").splitlines() if line.strip()]
    if bad := [number for number, trial in enumerate(trials, 1) if len(trial) != 2]:
        raise InputError(f"{options.trials}, trial {bad[0]}: write an enrolled key and a test key, and no more")
    rows, columns = ({key: place for place, key in enumerate(table)} for table in tables)
    if not (known := [(one, other) for one, other in trials if one in rows and other in columns]):
        raise InputError(f"no trial of {options.trials} has both of its keys in the tables")
    if len(known) < len(trials):
        logging.getLogger("isogloss").warning("skipping %d trial(s) that lack a vector", len(trials) - len(known))
    with open_output(options.scores) as output:
        for own in (known[block] for block in blocks(len(known), _TRIALS_AT_ONCE)):
            first, second = np.array([(rows[one], columns[other]) for one, other in own]).T
            scores = plda.log_ratios(enrolled[first], counts[first], tests[second]).tolist()
            output.write("".join(f"{a} {b} {score:.7g}\n" for (a, b), score in zip(own, scores, strict=True)).encode())


if __name__ == "__main__":
    program.run(main)

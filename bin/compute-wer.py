#!/usr/bin/env python3
"""Print the word and sentence error rates of hypotheses against references."""

from argparse import Namespace

from isogloss.asr.words import Errors
from isogloss.errors import InputError, some_of
from isogloss.io.program import Program
from isogloss.io.tables import read_labels

program = Program(__doc__)
program.option(
    "mode", "strict", "a missing hypothesis is an error, is left out, or is empty", choices=("strict", "present", "all")
)
program.option("text", False, "words are always compared as text, as in Kaldi")
program.argument("references", "such as ark:data/test/text")
program.argument("hypotheses", "such as ark:decode/text")


def main(options: Namespace) -> None:
    references, hypotheses = (
        read_labels(table, allow_empty=True) for table in (options.references, options.hypotheses)
    )
    missing = [key for key in references if key not in hypotheses]
    if missing and options.mode == "strict":
        raise InputError(f"{options.hypotheses} lacks {some_of(missing)}: see --mode")
    keys = [key for key in references if key in hypotheses or options.mode == "all"]
    errors = Errors.of(references, hypotheses, keys)
    if not (words := errors.words.sum()):
        raise InputError(f"{options.references} has no words to score")
    wrong, sentences = errors.total.sum(), (errors.total > 0).sum()
    kinds = f"{errors.insertions.sum()} ins, {errors.deletions.sum()} del, {errors.substitutions.sum()} sub"
    print(f"%WER {100 * wrong / words:.2f} [ {wrong} / {words}, {kinds} ]{' [PARTIAL]' if missing else ''}")
    print(f"%SER {100 * sentences / len(keys):.2f} [ {sentences} / {len(keys)} ]")
    print(f"Scored {len(keys)} sentences, {len(missing)} not present in hyp.")


if __name__ == "__main__":
    program.run(main)

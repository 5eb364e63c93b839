"""Show which parts of a recording speak for the answer, against its nearest rival."""

import logging
import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import isogloss
from isogloss.commands.inputs import MIX, add_model, channel_number, chosen_classes
from isogloss.errors import InputError, some_of
from isogloss.io.files import atomic_output, read_text, to_tsv, write_text
from isogloss.io.program import Program

if TYPE_CHECKING:
    from isogloss.corpora.annotations import Speaker

log = logging.getLogger(__name__)

program = Program(__doc__, "isogloss explain")
program.option("output", "", "write NAME.TextGrid and NAME.svg; by default, NAME is RECORDING.explained, here")
program.option("overwrite", False, "replace those if they exist")
program.option("annotation", "", "a TextGrid, ELAN or RTTM file with the speaker's turns, words or phones")
program.option("tier", "", "the speaker or tier to explain, if the annotation has several")
program.option("transcript", "", "a text file of the English words spoken, to align; it needs the extra [asr]")
program.option("classes", "", "the classes to choose the answer and its rival among, such as uk,usa")
program.option("channel", MIX, "left, right, a number from 0, or mix")
add_model(program)
program.argument("file", "a recording, or an annotation that has its recording beside it", type=Path)

_STEP_SECONDS = 0.12


def _annotated(options: Namespace) -> "tuple[Path, Speaker | None, int | None]":
    """The recording, the speaker to explain, and their channel."""
    from isogloss.corpora.annotations import SUFFIXES, annotations_of, read_annotations

    is_annotation = options.file.suffix.lower() in SUFFIXES
    if not is_annotation and not options.annotation:
        return options.file, None, None
    found = read_annotations(options.file if is_annotation else Path(options.annotation))
    audio = found[0].audio() if is_annotation else options.file
    annotation, *more = annotations_of(audio, found)
    speaker, *others = annotation.speakers(options.tier)
    if others or (more and not options.tier):
        names = some_of([each.name for each in (speaker, *others)])
        raise InputError(f"{annotation.path} has several speakers: pick one with --tier, such as {names}")
    annotation.require_within(audio, [speaker])
    return audio, speaker, annotation.channel


def main(options: Namespace) -> None:
    import numpy as np

    from isogloss.corpora.annotations import PHONES, WORDS, Interval
    from isogloss.inference.explanation import sums_within
    from isogloss.io.audio import FULL_SCALE, read_audio
    from isogloss.io.textgrid import format_textgrid
    from isogloss.report.plots import evidence_over_time

    path, speaker, channel = _annotated(options)
    targets = [Path(f"{options.output or f'{path.stem}.explained'}.{kind}") for kind in ("TextGrid", "svg")]
    if (present := list(filter(os.path.exists, targets))) and not options.overwrite:
        raise InputError(f"{present[0]} exists already: name another --output, or give --overwrite")
    model = isogloss.load(options.model)
    audio = read_audio(
        path, None, channel if channel_number(options.channel) is None else channel_number(options.channel)
    )
    units: dict[str, list[Interval]] = {}
    if speaker:
        own = np.zeros(len(audio.samples), bool)
        for turn in speaker.turns():
            own[round(turn.start * audio.rate) : round(turn.end * audio.rate)] = True
        audio.samples[~own] = 0
        units = {kind: speaker.tiers[kind] for kind in (WORDS, PHONES) if kind in speaker.tiers}
    if options.transcript:
        from isogloss.asr.alignment import align

        units = align(audio, read_text(options.transcript))
    found = model.explain(audio.samples / FULL_SCALE, audio.rate, classes=chosen_classes(model, options))
    starts = np.unique(found.times // _STEP_SECONDS)
    steps = [
        Interval(round(each * _STEP_SECONDS, 2), round((each + 1) * _STEP_SECONDS, 2), "") for each in starts.tolist()
    ]
    title = f"{found.label} against {found.rival}"
    summed = {
        kind: list(zip(own, sums_within(found.times, found.evidence, own)[0].tolist(), strict=True))
        for kind, own in ({"evidence": steps} | units).items()
    }
    tiers = {
        f"{kind}: {title}": [(each.start, each.end, f"{each.text} {total:+.4f}".strip()) for each, total in own]
        for kind, own in summed.items()
    }
    write_text(targets[0], format_textgrid(tiers, audio.seconds))
    with atomic_output(targets[1]) as stream:
        stream.write(evidence_over_time(summed["evidence"], units.get(WORDS, []), found.label, found.rival).svg)
    how = "exact" if found.exact else "estimated from short windows, since the model's systems are not linear"
    log.info("%s, by a margin of %.4f; the shares are %s. Wrote %s and %s", title, found.margin, how, *targets)
    rows = [
        (kind, each.text, each.start, each.end, round(total, 6))
        for kind in units or summed
        for each, total in sorted(summed[kind], key=lambda pair: -pair[1])
    ]
    print(to_tsv([("tier", "text", "start", "end", "evidence"), *rows]), end="")

"""The times of a transcript's words and phones, by PocketSphinx's US English model."""

import re
import threading
from typing import Any

from isogloss.asr.sphinx import RATE, as_pcm
from isogloss.asr.words import spoken_words
from isogloss.corpora.annotations import PHONES, WORDS, Interval
from isogloss.errors import InputError, some_of
from isogloss.extras import require_extra
from isogloss.io.audio import Audio, resample

LONGEST_SECONDS = 300  # its memory grows with the product of the frames and the phones
_FRAME_SECONDS = 0.01
_local = threading.local()


def _decoder() -> Any:
    require_extra("asr", "Aligning a transcript", ("pocketsphinx",))
    from pocketsphinx import Decoder

    if not hasattr(_local, "decoder"):
        # An accent is far from the model, so the search is wider than for recognition.
        _local.decoder = Decoder(lm=None, loglevel="FATAL", bestpath=False, beam=1e-80, wbeam=1e-60, pbeam=1e-80)
    return _local.decoder


def align(audio: Audio, transcript: str) -> dict[str, list[Interval]]:
    decoder, words = _decoder(), spoken_words(transcript)
    if unknown := sorted({word for word in words.split() if not decoder.lookup_word(word)}):
        raise InputError(f"the aligner's dictionary lacks {some_of(unknown)}: respell those, and write numbers out")
    if not words or audio.seconds > LONGEST_SECONDS:
        raise InputError(f"aligning needs some words, and {LONGEST_SECONDS} s at most: give an annotation with words")
    samples = as_pcm(resample(audio.samples, audio.rate, RATE))

    def decode() -> None:
        decoder.start_stream()
        decoder.start_utt()
        decoder.process_raw(samples, full_utt=True)
        decoder.end_utt()

    try:
        decoder.set_align_text(words)
        decode()
        decoder.set_alignment()  # a second pass gives the phones
        decode()
    except RuntimeError:
        del _local.decoder
        raise InputError("the transcript could not be aligned: is it what was said?") from None
    found: dict[str, list[Interval]] = {WORDS: [], PHONES: []}
    for word in (each for each in decoder.get_alignment() if each.name[0] not in "<[("):
        spelling = re.sub(r"\(\d+\)$", "", word.name)
        for kind, unit, text in ((WORDS, word, spelling), *((PHONES, phone, phone.name) for phone in word)):
            times = (round(frame * _FRAME_SECONDS, 2) for frame in (unit.start, unit.start + unit.duration))
            found[kind].append(Interval(next(times), next(times), text))
    return found

"""Stage 1 by Kaldi's feature programs."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from isogloss.arrays import Array
from isogloss.features.recording import ENERGY_THRESHOLD, Recording
from isogloss.features.spectrum import Framing
from isogloss.links.base import Frames
from isogloss.links.chain import Node
from isogloss.links.front_ends import (
    LOWEST_HERTZ,
    SDC_CEPSTRA,
    Cepstra,
    Filterbank,
    FrontEnd,
    ShiftedDeltaCepstra,
    warp_features,
)
from isogloss.links.stanford_front_ends import MfccAndPlp, MfccSet, PlpSet, StanfordFrontEnd
from isogloss.links.voice import Voice
from isogloss.stages.kaldi.binaries import Workspace, fills_in, workspace

Analysed = tuple[tuple[str, str], Recording, dict[Node, Frames]]  # its kind and key, its audio, and its frames

_SWAPPED = (Filterbank, Cepstra, ShiftedDeltaCepstra, MfccSet, PlpSet, MfccAndPlp, Voice)
_SAMPLES_AT_ONCE = 10_000_000
_PLAIN_CEPSTRA = ("--use-energy=false", "--cepstral-lifter=0")


def with_counterparts(nodes: Sequence[Node]) -> list[Node]:
    for node in nodes:
        if type(node.link) not in _SWAPPED:
            fills_in(node.name)
        elif isinstance(node.link, Voice):
            fills_in("RAPT, or the loop-back's shifts")
        elif isinstance(node.link, ShiftedDeltaCepstra):
            fills_in(f"the feature warping in {node.name}")
    if any(getattr(node.link, "vad", "") == "sohn" for node in nodes):
        fills_in("Sohn's voice activity detector (a front end with vad=energy runs compute-vad)")
    return [node for node in nodes if type(node.link) in _SWAPPED]


class KaldiAudio:
    """Some recordings as an archive of 16-bit WAV files, the only audio that Kaldi reads."""

    def __init__(self, space: Workspace, recordings: dict[str, Array], framing: Framing) -> None:
        self._space, self._framing, self._keys = space, framing, list(recordings)
        with (space.path / "wav.ark").open("wb") as archive:
            for key, samples in recordings.items():
                wav = io.BytesIO()
                soundfile.write(wav, samples.round().clip(-32768, 32767).astype(np.int16), framing.rate, format="WAV")
                archive.write(os.fsencode(f"{key} ") + wav.getvalue())

    def features(self, kind: str, filters: int, top: float, *options: str) -> Iterator[Array]:
        framing = self._framing
        return self._space.output(
            f"compute-{kind}-feats",
            "--dither=0",
            f"--sample-frequency={framing.rate}",
            f"--frame-length={framing.length_ms:g}",
            f"--frame-shift={framing.shift_ms:g}",
            f"--window-type={framing.window}",
            f"--num-mel-bins={filters}",
            f"--low-freq={LOWEST_HERTZ}",
            f"--high-freq={top:g}",
            *options,
            "ark:wav.ark",
            keys=self._keys,
        )

    def cepstra(self, ceps: int, filters: int, top: float) -> Iterator[Array]:
        return self.features("mfcc", filters, top, f"--num-ceps={ceps}", *_PLAIN_CEPSTRA)

    def then(self, name: str, *words: str) -> Iterator[Array]:
        """A further program, on the last one's output."""
        return self._space.output(name, *words, self._space.last, keys=self._keys)


def _frames(audio: KaldiAudio, link: FrontEnd, recordings: Sequence[Recording]) -> Iterator[Frames]:
    if link.vad == "energy":
        audio.features("mfcc", link.filters, link.top, "--num-ceps=1")
        loud = audio.then("compute-vad", f"--vad-energy-threshold={ENERGY_THRESHOLD}")
        recordings = [
            each.with_speech(each.spoken & (decisions != 0)) for each, decisions in zip(recordings, loud, strict=True)
        ]
    speech = [each.speech for each in recordings]
    if isinstance(link, StanfordFrontEnd):
        sets = []
        for kind in link.kinds:
            audio.features(kind, link.filters, link.top)
            sets.append(audio.then("add-deltas"))
        return (link.joined(parts, each) for each, *parts in zip(recordings, *sets, strict=True))
    if not isinstance(link, Cepstra):
        return map(Frames, audio.features("fbank", link.filters, link.top), speech)
    cepstra = map(Frames, audio.cepstra(link.ceps, link.filters, link.top), speech)
    if isinstance(link, Voice):
        return (
            replace(link.apply(each), values=own.values[:, 1:]) for each, own in zip(recordings, cepstra, strict=True)
        )
    if not isinstance(link, ShiftedDeltaCepstra):
        return cepstra
    audio.then("select-feats", f"0-{SDC_CEPSTRA - 1}")
    return (
        Frames(np.hstack([warp_features(frames), 2 * slopes[:, SDC_CEPSTRA:]]), frames.speech)
        for frames, slopes in zip(cepstra, audio.then("add-deltas-sdc"), strict=True)
    )


def _batches(excerpts: Iterable[Analysed]) -> Iterator[list[Analysed]]:
    batch, samples = [], 0
    for excerpt in excerpts:
        batch.append(excerpt)
        if (samples := samples + len(excerpt[1].samples)) > _SAMPLES_AT_ONCE:
            yield batch
            batch, samples = [], 0
    yield from filter(None, [batch])


def added(nodes: Sequence[Node], excerpts: Iterable[Analysed], beside: Path) -> Iterator[Analysed]:
    """The excerpts, with Kaldi's frames for `nodes` added to their own."""
    if not nodes:
        yield from excerpts
        return
    for batch in _batches(excerpts):
        recordings = [recording for _, recording, _ in batch]
        with workspace(beside) as space:
            named = {"/".join(tag): recording.samples for tag, recording, _ in batch}
            audio = KaldiAudio(space, named, recordings[0].framing)
            for node in nodes:
                link = node.link
                assert isinstance(link, FrontEnd)
                for (_, recording, features), frames in zip(batch, _frames(audio, link, recordings), strict=True):
                    features[node] = link.with_pitch(frames, recording)
        yield from batch

"""PocketSphinx's US English model: decoding with it, and adapting it with the programs of sphinxtrain."""

import logging
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.asr.words import spoken_words
from isogloss.errors import InputError, some_of
from isogloss.extras import require_extra
from isogloss.io.audio import FULL_SCALE
from isogloss.io.data_dir import DataDir
from isogloss.io.files import atomic_output, copy_file, read_text
from isogloss.io.own_files import LISTING, replaced_directory
from isogloss.io.tracing import note_input
from isogloss.io.utterances import map_utterances

log = logging.getLogger(__name__)

RATE = 16000
MODEL_FILES = (
    "means",
    "variances",
    "mixture_weights",
    "transition_matrices",
    "mdef",
    "mdef.txt",
    "feat.params",
    "noisedict",
)
_TOOL_FOLDERS = ("/usr/lib/sphinxtrain", "/usr/libexec/sphinxtrain", "/usr/local/libexec/sphinxtrain")
_TOOLS = ("bw", "mllr_solve", "mllr_transform", "map_adapt", "sphinx_fe", "pocketsphinx_mdef_convert")
_STREAMS = ("-feat", "1s_c_d_dd", "-svspec", "0-12/13-25/26-38", "-cmn", "batch", "-agc", "none")


def _tool(name: str) -> str:
    if not (path := shutil.which(name, path=os.pathsep.join([*_TOOL_FOLDERS, os.environ.get("PATH", "")]))):
        raise InputError(
            f"adapting PocketSphinx needs the program {name}. On Debian or Ubuntu, install it with: "
            "apt-get install sphinxtrain sphinxbase-utils pocketsphinx"
        )
    return path


def require_recogniser() -> None:
    require_extra("asr", "The recogniser")
    for name in _TOOLS:
        _tool(name)


def _run(name: str, *words: object) -> str:
    done = subprocess.run(
        [_tool(name), *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if done.returncode:
        raise InputError(f"{name} ended with status {done.returncode}: {' '.join(done.stdout[-400:].split())}")
    return done.stdout


def _shipped() -> Path:
    require_extra("asr", "The recogniser")
    from pocketsphinx import get_model_path

    return Path(get_model_path(), "en-us")


def _mixture_weights(dump: bytes) -> bytes:
    """Training reads weights as floats. The model ships them as bytes, each -log(weight) / (1024 log 1.0001)."""
    place = 0
    while length := struct.unpack_from("<i", dump, place)[0]:  # the header's strings
        place += 4 + length
    gaussians, states = struct.unpack_from("<ii", dump, place + 4)
    codes = np.frombuffer(dump, np.uint8, offset=place + 12).reshape(-1, gaussians, states).transpose(2, 0, 1)
    weights = 1.0001 ** (-1024.0 * codes)
    weights /= weights.sum(axis=2, keepdims=True)
    sizes = struct.pack("<5I", 0x11223344, *weights.shape, weights.size)
    return b"s3\nversion 1.0\n endhdr\n" + sizes + weights.astype("<f4").tobytes()


def _replaced_model(target: Path) -> AbstractContextManager[Path]:
    if strangers := [path.name for path in target.glob("*") if path.name not in (*MODEL_FILES, LISTING)]:
        raise InputError(f"{target} would be replaced, and holds {some_of(strangers)}: choose another directory")
    target.parent.mkdir(parents=True, exist_ok=True)
    return replaced_directory(target)


def write_unadapted(target: Path) -> None:
    """The shipped acoustic model, in the form that can be adapted."""
    source = _shipped() / "en-us"
    with _replaced_model(target) as directory:
        for name in (name for name in MODEL_FILES if (source / name).exists()):
            copy_file(source / name, directory / name)
        _run("pocketsphinx_mdef_convert", "-text", source / "mdef", directory / "mdef.txt")
        with atomic_output(directory / "mixture_weights") as stream:
            stream.write(_mixture_weights((source / "sendump").read_bytes()))


def _note_model(model: Path) -> None:
    """Other programs read it, and they report nothing to the job's journal."""
    for name in MODEL_FILES:
        note_input(model / name)


def as_pcm(samples: Array) -> bytes:
    return samples.round().clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2").tobytes()


def _pcm(data: DataDir) -> Iterator[tuple[str, bytes]]:
    for utterance, samples in map_utterances(data, lambda audio: as_pcm(audio.samples), RATE):
        if isinstance(samples, InputError):
            raise InputError(f"{utterance}: {samples}")
        yield utterance, samples


def decode(model: Path, data: DataDir, transform: Path | None = None) -> dict[str, str]:
    """Each utterance's words, under the shipped dictionary and language model."""
    _shipped()
    from pocketsphinx import Decoder

    if not (model / "means").is_file():
        raise InputError(f"{model} is not a PocketSphinx acoustic model: it has no file called means")
    _note_model(model)
    decoder = Decoder(hmm=str(model), loglevel="FATAL", **({"mllr": str(transform)} if transform else {}))
    found = {}
    for utterance, samples in _pcm(data):
        decoder.start_stream()  # forgets the last utterance's noise, so that the order cannot matter
        decoder.start_utt()
        if samples:
            decoder.process_raw(samples, full_utt=True)
        decoder.end_utt()
        found[utterance] = spoken_words(best.hypstr) if (best := decoder.hyp()) else ""
    return found


class _Adaptation:
    """Transcribed speech, in the files that sphinxtrain reads."""

    def __init__(self, folder: Path, model: Path, data: DataDir, transcripts: Mapping[str, str]) -> None:
        self.folder, self._model = folder, model
        _note_model(model)
        lines = read_text(_shipped() / "cmudict-en-us.dict").splitlines()
        used = {word for text in transcripts.values() for word in text.split()}
        entries = [line for line in lines if line.partition(" ")[0] in used]
        if unknown := used - {line.partition(" ")[0] for line in entries}:
            log.warning("not adapting on utterances with words outside the dictionary: %s", some_of(sorted(unknown)))
        usable = [key for key in data.utt2spk if transcripts[key] and unknown.isdisjoint(transcripts[key].split())]
        numbered = []
        for number, (utterance, samples) in enumerate(_pcm(data.subset(usable))):
            (folder / f"{number}.raw").write_bytes(samples)
            numbered.append(f"<s> {transcripts[utterance]} </s> ({number})\n")
        (folder / "dictionary").write_text("".join(f"{line}\n" for line in entries))
        (folder / "transcripts").write_text("".join(numbered))
        (folder / "list").write_text("".join(f"{number}\n" for number in range(len(numbered))))
        self.utterances = len(numbered)
        if numbered:
            files = "-c", folder / "list", "-di", folder, "-do", folder, "-ei", "raw", "-eo", "mfc", "-raw", "yes"
            _run("sphinx_fe", "-argfile", model / "feat.params", "-samprate", RATE, "-remove_silence", "no", *files)

    def accumulate(self, means: Path) -> int:
        """Baum-Welch counts under the model with these means. Returns how many utterances could be aligned."""
        if not self.utterances:
            return 0
        folder, model = self.folder, self._model
        said = _run(
            "bw",
            *("-hmmdir", model, "-moddeffn", model / "mdef.txt", "-meanfn", means, "-ts2cbfn", ".ptm.", *_STREAMS),
            *("-dictfn", folder / "dictionary", "-ctlfn", folder / "list", "-lsnfn", folder / "transcripts"),
            *("-cepdir", folder, "-accumdir", folder, "-timing", "no", "-2passvar", "no"),
        )
        return self.utterances - len(re.findall(r"\d+ ignored", said))

    def mllr(self) -> Path:
        model, transform = self._model, self.folder / "mllr"
        _run(
            "mllr_solve",
            "-meanfn",
            model / "means",
            "-varfn",
            model / "variances",
            "-accumdir",
            self.folder,
            "-outmllrfn",
            transform,
        )
        return transform


@contextmanager
def _adaptation(model: Path, data: DataDir, transcripts: Mapping[str, str]) -> Iterator[_Adaptation]:
    with tempfile.TemporaryDirectory(prefix="isogloss-sphinx") as folder:
        yield _Adaptation(Path(folder), model, data, transcripts)


def adapt(model: Path, data: DataDir, target: Path) -> None:
    """To some speakers and their transcripts: one MLLR transform of the means, then MAP of them.

    The variances stay: re-estimated on so little speech, they undo all that the means gain.
    """
    if missing := [key for key in data.utt2spk if key not in data.text]:
        raise InputError(f"adapting needs a transcript of each utterance, and text lacks {some_of(missing)}")
    with _adaptation(model, data, {key: spoken_words(text) for key, text in data.text.items()}) as speech:
        if not speech.accumulate(model / "means"):
            raise InputError(f"no utterance of {some_of(data.spk2utt(), 3)} could be aligned with its transcript")
        moved = speech.folder / "means"
        _run("mllr_transform", "-inmeanfn", model / "means", "-mllrmat", speech.mllr(), "-outmeanfn", moved)
        log.info("%d of %d utterances were aligned", speech.accumulate(moved), len(data.utt2spk))
        with _replaced_model(target) as directory:
            _run(
                "map_adapt",
                *("-moddeffn", model / "mdef.txt", "-ts2cbfn", ".ptm.", "-accumdir", speech.folder, "-meanfn", moved),
                *(
                    "-varfn",
                    model / "variances",
                    "-mixwfn",
                    model / "mixture_weights",
                    "-mapmeanfn",
                    directory / "means",
                ),
            )
            for name in MODEL_FILES[1:]:
                copy_file(model / name, directory / name)


def decode_adapted_to_speaker(model: Path, data: DataDir, first_pass: Mapping[str, str]) -> dict[str, str]:
    """A second pass for each speaker, under an MLLR transform from the first pass's words. No true word is used."""
    found: dict[str, str] = {}
    for speaker, utterances in data.spk2utt().items():
        own, words = data.subset(utterances), {key: first_pass.get(key, "") for key in utterances}
        with _adaptation(model, own, words) as speech:
            if speech.accumulate(model / "means"):
                words = decode(model, own, speech.mllr())
            else:
                log.warning("%s's first pass could not be aligned, and stands as it is", speaker)
        found |= words
    return found

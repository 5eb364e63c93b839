"""Whisper's weights: fetched once, cut down to the encoder layers in use, and kept with the experiment or model."""

import hashlib
import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.files import atomic_output, read_json, to_json, write_text
from isogloss.io.tracing import note_input

log = logging.getLogger(__name__)


class Release(NamedTuple):
    repository: str
    revision: str
    depth: int


CONFIG, WEIGHTS = WHISPER_FILES = ("config.json", "model.safetensors")
FOLDER_VARIABLE = "ISOGLOSS_WHISPER_FOLDER"
OWN = "own"  # the size that stands for a folder that the user names
RELEASES = {
    "tiny": Release("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 4),
    "base": Release("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", 6),
    "small": Release("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", 12),
    "large": Release("openai/whisper-large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 32),
    OWN: Release("", "", 64),
}
_INDEX = f"{WEIGHTS}.index.json"
_SHAPE = ("encoder_layers", "encoder_attention_heads")


def _weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file() or not (folder / _INDEX).is_file():
        return [folder / WEIGHTS]
    try:
        shards = {file for name, file in read_json(folder / _INDEX)["weight_map"].items() if "encoder." in name}
        return [folder / Path(name).name for name in sorted(shards)]
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{folder / _INDEX} does not list the weights' files") from None


def read_encoder(folder: Path, depth: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The configuration, and the tensors of the convolutions and the first `depth` layers."""
    import ml_dtypes  # noqa: F401  It teaches numpy bfloat16.
    from safetensors import SafetensorError, safe_open

    if missing := [path.name for path in (folder / CONFIG, *_weight_files(folder)) if not path.is_file()]:
        raise InputError(
            f"{folder} has no {missing[0]}: Whisper is read from {' and '.join(WHISPER_FILES)}, never a pickle"
        )
    config, tensors = read_json(folder / CONFIG), dict[str, Array]()
    if not isinstance(config, dict) or not all(isinstance(config.get(name), int) for name in _SHAPE):
        raise InputError(f"{folder / CONFIG} is not the configuration of a Whisper model")
    if depth > config["encoder_layers"]:
        raise InputError(f"the encoder in {folder} has {config['encoder_layers']} layers, so it has no layer {depth}")
    for path in _weight_files(folder):
        note_input(path)
        try:
            with safe_open(path, "numpy") as file:
                names = (re.fullmatch(r"(?:model\.)?encoder\.((?:layers\.(\d+)\.)?.+)", name) for name in file.keys())  # noqa: SIM118
                tensors |= {name[1]: file.get_tensor(name[0]) for name in names if name and int(name[2] or 0) < depth}
        except (SafetensorError, TypeError) as error:
            raise InputError(f"cannot read {path} as weights of 16 or 32 bits: {error}") from None
    return config, tensors


def download(repository: str, revision: str, remedy: str) -> Path:
    """Into Hugging Face's cache. Once it is there, the network is not touched."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = [try_to_load_from_cache(repository, name, revision=revision) for name in WHISPER_FILES]
    if not all(isinstance(path, str) for path in found):
        log.info("downloading %s from Hugging Face; this happens once", repository)
        try:
            found = [hf_hub_download(repository, name, revision=revision) for name in WHISPER_FILES]
        except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and OSError
            raise InputError(
                f"cannot download {repository} from Hugging Face ({str(error).partition(chr(10))[0]}). "
                f"With no network, copy its {' and '.join(WHISPER_FILES)} to a folder and {remedy}"
            ) from None
    return Path(str(found[0])).parent


def download_for_recipe(size: str) -> Path:
    return download(
        *RELEASES[size][:2], "give --whisper-folder, or run with --config conf/acoustic.conf, which needs none"
    )


def _fingerprint(tensors: dict[str, Array]) -> str:
    """Of the biases, which are small and which any further training changes."""
    biases = (tensors[name].astype(np.float16).tobytes() for name in sorted(tensors) if name.endswith(".bias"))
    return hashlib.sha256(b"".join(biases)).hexdigest()[:16]


def stored_encoder(folder: Path, depth: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """What `store_encoder` left. A model may have kept only the configuration, which says what to download."""
    about = read_json(folder / CONFIG) if (folder / CONFIG).is_file() else {}
    if (folder / WEIGHTS).is_file() or "fingerprint" not in about:
        return read_encoder(folder, depth)
    if not (own := os.environ.get(FOLDER_VARIABLE)) and (about["source"], about["revision"]) not in (
        release[:2] for release in RELEASES.values()
    ):
        raise InputError(f"the model lacks its encoder, {about['source']}: set {FOLDER_VARIABLE} to that folder")
    source = Path(own) if own else download(about["source"], about["revision"], f"set {FOLDER_VARIABLE} to it")
    tensors = read_encoder(source, about["encoder_layers"])[1]
    if _fingerprint(tensors) != about["fingerprint"]:
        raise InputError(f"{source} does not hold {about['source']}, which the model was trained on")
    return about, tensors


def store_encoder(size: str, own_folder: str, depth: int, target: Path) -> None:
    """The target is a Whisper folder too. Its configuration says where it came from."""
    from safetensors.numpy import save

    config, tensors = read_encoder(Path(own_folder) if own_folder else download_for_recipe(size), depth)
    source, revision, _ = RELEASES[size]
    if own_folder:
        digest = hashlib.sha256()
        for path in _weight_files(Path(own_folder)):
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        source, revision = Path(own_folder).name, f"sha256:{digest.hexdigest()}"
    # OpenAI's weights were trained in float16, so half the bytes hold them exactly.
    with np.errstate(over="ignore"):
        halves = {name: tensor.astype(np.float16) for name, tensor in tensors.items()}
    kept = {
        f"encoder.{name}": half if (half == tensors[name]).all() else tensors[name].astype(np.float32)
        for name, half in halves.items()
    }
    with atomic_output(target / WEIGHTS) as stream:
        stream.write(save(kept))
    about = {"source": source, "revision": revision, "fingerprint": _fingerprint(tensors)}
    write_text(target / CONFIG, to_json(about | {name: config[name] for name in _SHAPE} | {"encoder_layers": depth}))

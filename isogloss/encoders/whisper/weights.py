"""Whisper's weights: fetched once, cut down to the encoder layers in use, and kept with the experiment or model."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.extras import require_extra
from isogloss.io.files import atomic_output, read_json, to_json, write_text
from isogloss.io.tracing import note_input

CONFIG, WEIGHTS = WHISPER_FILES = ("config.json", "model.safetensors")
OWN = "own"  # the size that stands for a folder that the user names
DEPTHS = {"tiny": 4, "base": 6, "small": 12, OWN: 64}
_SHAPE = ("encoder_layers", "encoder_attention_heads")


def read_encoder(folder: Path, depth: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The configuration, and the tensors of the convolutions and the first `depth` layers."""
    require_extra("whisper", "Whisper")
    from safetensors import SafetensorError, safe_open

    if missing := [name for name in WHISPER_FILES if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} has no {missing[0]}: Whisper is read from {' and '.join(WHISPER_FILES)}, never a pickle"
        )
    config = read_json(folder / CONFIG)
    note_input(folder / WEIGHTS)
    if not isinstance(config, dict) or not all(isinstance(config.get(name), int) for name in _SHAPE):
        raise InputError(f"{folder / CONFIG} is not the configuration of a Whisper model")
    if depth > config["encoder_layers"]:
        raise InputError(f"the encoder in {folder} has {config['encoder_layers']} layers, so it has no layer {depth}")
    try:
        with safe_open(folder / WEIGHTS, "numpy") as file:
            found = (re.fullmatch(r"(?:model\.)?encoder\.((?:layers\.(\d+)\.)?.+)", name) for name in file.keys())  # noqa: SIM118
            return config, {name[1]: file.get_tensor(name[0]) for name in found if name and int(name[2] or 0) < depth}
    except (SafetensorError, TypeError) as error:
        raise InputError(f"cannot read {folder / WEIGHTS} as float32 or float16 weights: {error}") from None


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(repository, CONFIG)).parent
        hf_hub_download(repository, WEIGHTS, revision=folder.name)
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and OSError
        raise InputError(
            f"cannot download {repository} from Hugging Face ({str(error).splitlines()[0]}). "
            f"With no network, copy its {' and '.join(WHISPER_FILES)} to a folder and give --whisper-folder"
        ) from None
    return folder


def store_encoder(size: str, own_folder: str, depth: int, target: Path) -> None:
    """The target is a Whisper folder too. Its configuration says where it came from."""
    require_extra("whisper", "Whisper")
    from safetensors.numpy import save

    if own_folder:
        config, tensors = read_encoder(Path(own_folder), depth)
        with Path(own_folder, WEIGHTS).open("rb") as stream:
            source, revision = Path(own_folder).name, f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
    else:
        folder = _download(source := f"openai/whisper-{size}")
        (config, tensors), revision = read_encoder(folder, depth), folder.name
    # OpenAI's weights were trained in float16, so half the bytes hold them exactly.
    with np.errstate(over="ignore"):
        halves = {name: tensor.astype(np.float16) for name, tensor in tensors.items()}
    kept = {
        f"encoder.{name}": half if (half == tensors[name]).all() else tensors[name] for name, half in halves.items()
    }
    with atomic_output(target / WEIGHTS) as stream:
        stream.write(save(kept))
    shape = {name: config[name] for name in _SHAPE} | {"encoder_layers": depth}
    write_text(target / CONFIG, to_json({"source": source, "revision": revision, **shape}))

"""Libraries that a plain install leaves out. It has those of `whisper`, on any Python that they are built for."""

from importlib.util import find_spec

from isogloss.errors import InputError
from isogloss.installation import RESOURCES

EXTRAS = {
    "whisper": ("huggingface_hub", "ml_dtypes", "onnx", "onnxruntime", "safetensors"),
    "asr": ("kaldialign", "pocketsphinx"),
    "gpu": ("array_api_compat", "torch"),
}


def require_extra(extra: str, purpose: str, modules: tuple[str, ...] = ()) -> None:
    """Says what to install, without importing anything."""
    import shlex
    import sys

    if missing := [module for module in modules or EXTRAS[extra] if not find_spec(module)]:
        checkout = RESOURCES if (RESOURCES / "setup.py").exists() else "PATH/TO/isogloss"
        editable = ["--editable"] if checkout == RESOURCES else []
        command = shlex.join([sys.executable, "-m", "pip", "install", *editable, f"{checkout}[{extra}]"])
        raise InputError(f"{purpose} needs {', '.join(missing)}, from the extra [{extra}]. Install it with: {command}")

"""Whisper's encoder as an ONNX graph that stops at the last layer wanted, and takes audio of any length."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import device_name
from isogloss.encoders.whisper.spectrogram import HOP, RATE, log_mel
from isogloss.encoders.whisper.weights import read_encoder
from isogloss.errors import InputError
from isogloss.io.audio import resample
from isogloss.parallel import ordered_map

FRAME_SAMPLES = 2 * HOP
FRAME_SECONDS = FRAME_SAMPLES / RATE
MOST_WINDOWS = 10
_LEVEL = 0.05  # the deviation that each window is scaled to, so that the recording level cannot matter
_FUSED = "com.microsoft"  # ONNX Runtime's own operators


class _Graph:
    """Weights stay outside the graph's description, which would otherwise be copied several times over."""

    def __init__(self, tensors: dict[str, Array]) -> None:
        self._tensors = tensors
        self.nodes: list[Any] = []
        self.constants: dict[str, Array] = {}

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        from onnx.helper import make_node

        self.nodes.append(make_node(kind, inputs, [f"value{len(self.nodes)}"], **attributes))
        return f"value{len(self.nodes) - 1}"

    def constant(self, name: str, transposed: bool = False) -> str:
        tensor = self._tensors.pop(name)
        self.constants[name] = np.ascontiguousarray(tensor.T if transposed else tensor, np.float32)
        return name

    def weighted(self, kind: str, name: str, value: str, **attributes: Any) -> str:
        return self.op(kind, value, self.constant(f"{name}.weight"), self.constant(f"{name}.bias"), **attributes)

    def linear(self, name: str, value: str) -> str:
        product = self.op("MatMul", value, self.constant(f"{name}.weight", transposed=True))
        return self.op("Add", product, self.constant(f"{name}.bias")) if f"{name}.bias" in self._tensors else product

    def layer(self, name: str, value: str, heads: int) -> str:
        normal = self.weighted("LayerNormalization", f"{name}.self_attn_layer_norm", value)
        parts = [self.linear(f"{name}.self_attn.{part}_proj", normal) for part in "qkv"]
        attended = self.op("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        value = self.op("Add", value, self.linear(f"{name}.self_attn.out_proj", attended))
        normal = self.weighted("LayerNormalization", f"{name}.final_layer_norm", value)
        return self.op("Add", value, self.linear(f"{name}.fc2", self.op("Gelu", self.linear(f"{name}.fc1", normal))))

    def description(self, outputs: Sequence[str]) -> bytes:
        from onnx import TensorProto, helper

        def declared(names: Sequence[str]) -> list[Any]:
            return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

        outside = [
            TensorProto(name=name, dims=value.shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
            for name, value in self.constants.items()
        ]
        for tensor in outside:
            tensor.external_data.add(key="location", value="memory")
        graph = helper.make_graph(self.nodes, "encoder", declared(["mel", "positions"]), declared(outputs), outside)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, ir_version=9, opset_imports=versions).SerializeToString())


def _session(description: bytes, constants: Mapping[str, Array]) -> Any:
    import onnxruntime

    provider = "CUDAExecutionProvider" if device_name() == "cuda" else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError("Whisper on a GPU needs the package onnxruntime-gpu in place of onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a job's threads take a window each
    options.enable_mem_pattern = False  # a pattern would be kept for every length of window
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in constants.values()]
    options.add_external_initializers(list(constants), values)
    return onnxruntime.InferenceSession(description, options, [provider])


class Encoder:
    def __init__(self, folder: Path, layers: Sequence[int]) -> None:
        """Layer n is the output of the nth transformer block."""
        self.layers = sorted(set(layers))
        config, tensors = read_encoder(folder, self.layers[-1])
        graph = _Graph(tensors)
        try:
            self._filters = tensors["conv1.weight"].shape[1]
            self._positions = tensors["embed_positions.weight"].astype(np.float32)
            value = graph.op("Gelu", graph.weighted("Conv", "conv1", "mel", pads=[1, 1]))
            value = graph.op("Gelu", graph.weighted("Conv", "conv2", value, pads=[1, 1], strides=[2]))
            outputs = [graph.op("Add", graph.op("Transpose", value, perm=[0, 2, 1]), "positions")]
            for layer in range(self.layers[-1]):
                outputs.append(graph.layer(f"layers.{layer}", outputs[-1], config["encoder_attention_heads"]))
        except KeyError as name:
            raise InputError(f"the weights in {folder} lack {name}, so they are not a Whisper encoder's") from None
        self._session = _session(graph.description([outputs[layer] for layer in self.layers]), graph.constants)

    def _windows(self, samples: int, rate: int) -> list[slice]:
        """Even parts, none longer than the encoder has positions for, which is 30 s."""
        count = math.ceil(samples / ((len(self._positions) - 1) * FRAME_SECONDS * rate))
        return blocks(samples, math.ceil(samples / count))

    def frames(self, samples: Array, rate: int, stride: int, wanted: Callable[[Array], Array]) -> dict[int, Array]:
        """Each layer's frames at the times, in seconds, that are `wanted`, as means of `stride` frames.

        Of a long recording, a few windows spread over its speech stand for the whole.
        """

        def kept(part: slice) -> Array:
            count = max(1, (part.stop - part.start) * RATE // rate // (FRAME_SAMPLES * stride))
            return np.flatnonzero(wanted(part.start / rate + (np.arange(count) + 0.5) * stride * FRAME_SECONDS))

        def encoded(part: slice) -> list[Array]:
            window = resample(samples[part], rate, RATE)
            window = window - window.mean()
            rows = stride * kept(part)
            return [
                frames.take(rows + np.arange(stride)[:, None], axis=0, mode="clip").mean(axis=0)
                for frames in self(window * np.float32(_LEVEL / (window.std() + 1e-3)))
            ]

        spoken = [part for part in self._windows(len(samples), rate) if len(kept(part))]
        if not spoken:
            raise InputError("it has too little speech")
        places = np.unique(np.linspace(0, len(spoken) - 1, min(len(spoken), MOST_WINDOWS)).round().astype(int))
        parts = zip(*ordered_map(encoded, [spoken[place] for place in places]), strict=True)
        return dict(zip(self.layers, map(np.concatenate, parts), strict=True))

    def __call__(self, window: Array) -> list[Array]:
        """Each layer's frames, from one window of samples in [-1, 1] at 16 kHz."""
        mel = log_mel(window, self._filters)
        inputs = {"mel": mel[None], "positions": self._positions[: (mel.shape[1] + 1) // 2]}
        return [frames[0] for frames in self._session.run(None, inputs)]

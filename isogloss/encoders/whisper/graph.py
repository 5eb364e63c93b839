"""Whisper's encoder as an ONNX graph that stops at the last layer wanted, and takes audio of any length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.devices import device_name
from isogloss.errors import InputError

_FUSED = "com.microsoft"  # ONNX Runtime's own operators
_LARGEST_WEIGHT = 63  # any larger, and processors without VNNI overflow as they add pairs of products
_CUDA = "CUDAExecutionProvider"


class Graph:
    """Weights stay outside the graph's description, which would otherwise be copied several times over."""

    def __init__(self, tensors: dict[str, Array], in_bytes: bool) -> None:
        """With `in_bytes`, the layers' matrix products take 8-bit integers. A GPU is quicker without."""
        self._tensors, self._in_bytes = tensors, in_bytes and device_name() == "cpu"
        self._nodes: list[Any] = []
        self._constants: dict[str, Array] = {}

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        from onnx.helper import make_node

        self._nodes.append(make_node(kind, inputs, [f"value{len(self._nodes)}"], **attributes))
        return f"value{len(self._nodes) - 1}"

    def _constant(self, value: Array) -> str:
        self._constants[name := f"constant{len(self._constants)}"] = np.ascontiguousarray(value)
        return name

    def _tensor(self, name: str) -> Array:
        return self._tensors.pop(name).astype(np.float32, copy=False)

    def _weighted(self, kind: str, name: str, value: str, **attributes: Any) -> str:
        parts = (self._constant(self._tensor(f"{name}.{part}")) for part in ("weight", "bias"))
        return self._op(kind, value, *parts, **attributes)

    def _product(self, value: str, weights: Array) -> str:
        if not self._in_bytes:
            return self._op("MatMul", value, self._constant(weights.T))
        steps = np.maximum(weights.max(axis=1), -weights.min(axis=1)).clip(1e-12) / _LARGEST_WEIGHT
        rounded = self._constant(np.rint(weights / steps[:, None]).astype(np.int8).T)
        # Each frame has its own scale, since a few are a hundred times as large as the rest.
        peaks = self._op("ReduceMax", self._op("Abs", value), self._op("Constant", value_ints=[-1]))
        peaks = self._op("Max", peaks, self._op("Constant", value_float=1e-12))
        scaled = self._op("Div", value, peaks)
        product = self._op("DynamicQuantizeMatMul", scaled, rounded, self._constant(steps), domain=_FUSED)
        return self._op("Mul", product, peaks)

    def _linear(self, name: str, value: str) -> str:
        product, bias = self._product(value, self._tensor(f"{name}.weight")), f"{name}.bias"
        return self._op("Add", product, self._constant(self._tensor(bias))) if bias in self._tensors else product

    def _layer(self, name: str, value: str, heads: int) -> str:
        normal = self._weighted("LayerNormalization", f"{name}.self_attn_layer_norm", value)
        parts = [self._linear(f"{name}.self_attn.{part}_proj", normal) for part in "qkv"]
        attended = self._op("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        value = self._op("Add", value, self._linear(f"{name}.self_attn.out_proj", attended))
        normal = self._weighted("LayerNormalization", f"{name}.final_layer_norm", value)
        hidden = self._op("Gelu", self._linear(f"{name}.fc1", normal))
        return self._op("Add", value, self._linear(f"{name}.fc2", hidden))

    def _description(self, outputs: Sequence[str]) -> bytes:
        from onnx import TensorProto, helper

        def declared(names: Sequence[str]) -> list[Any]:
            return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

        outside = [
            TensorProto(name=name, dims=value.shape, data_type=helper.np_dtype_to_tensor_dtype(value.dtype))
            for name, value in self._constants.items()
        ]
        for tensor in outside:
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="memory")
        graph = helper.make_graph(self._nodes, "encoder", declared(["mel", "positions"]), declared(outputs), outside)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, ir_version=9, opset_imports=versions).SerializeToString())

    def session(self, layers: Sequence[int], heads: int) -> Any:
        """From `mel` and `positions` to the output of each layer."""
        value = self._op("Gelu", self._weighted("Conv", "conv1", "mel", pads=[1, 1]))
        value = self._op("Gelu", self._weighted("Conv", "conv2", value, pads=[1, 1], strides=[2]))
        outputs = [self._op("Add", self._op("Transpose", value, perm=[0, 2, 1]), "positions")]
        for layer in range(max(layers)):
            outputs.append(self._layer(f"layers.{layer}", outputs[-1], heads))
        return _session(self._description([outputs[layer] for layer in layers]), self._constants)


def _session(description: bytes, constants: dict[str, Array]) -> Any:
    import onnxruntime

    provider = _CUDA if device_name() == "cuda" else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError("Whisper on a GPU needs the package onnxruntime-gpu in place of onnxruntime")
    if provider == _CUDA:
        onnxruntime.preload_dlls()  # CUDA's and cuDNN's, from PyTorch or NVIDIA's packages
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a job's threads take a window each
    options.enable_mem_pattern = False  # a pattern would be kept for every length of window
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in constants.values()]
    options.add_external_initializers(list(constants), values)
    session = onnxruntime.InferenceSession(description, options, [provider])
    if provider not in session.get_providers():  # it falls back to the CPU, and only warns
        raise InputError("ONNX Runtime could not use the GPU, for the reason above: mend that, or use --device cpu")
    session.disable_fallback()
    return session

"""A network on ONNX Runtime: a graph that ``onnx_export`` wrote, with the weights of a model folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MammoDensityError
from .int8 import SCALE, WHOLE, rounded_weight


def needed_shapes(graph: Path) -> dict[str, tuple[int, ...]]:
    """The tensors that a graph takes, named as in its network's ``state_dict()``."""
    return {name: tuple(shape) for name, shape in json.loads(graph.with_suffix(".json").read_bytes()).items()}


def check_shapes(tensors: Mapping[str, np.ndarray], shapes: Mapping[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        if name not in tensors or tensors[name].shape != shape:
            found = tensors[name].shape if name in tensors else "none"
            raise ValueError(f"expected a tensor {name} of shape {shape}, found {found}")


class Graph:
    """Each call runs on its caller's thread, and any number of threads may call at once.

    Tensors that do not fit the graph raise ``ValueError``. With ``size``, the rows and columns of every input, all
    that depends on the size alone is computed once.
    """

    def __init__(self, path: Path, tensors: Mapping[str, np.ndarray], size: tuple[int, int] | None = None) -> None:
        shapes, runtime = needed_shapes(path), _runtime()
        check_shapes(tensors, shapes)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors arrive as exceptions, and need not be printed too.
        for name, length in zip(("rows", "columns"), size or (), strict=False):
            options.add_free_dimension_override_by_name(name, length)
        graph = path.read_bytes()
        arrays: dict[str, np.ndarray] = {}
        for name in shapes:
            array = np.ascontiguousarray(tensors[name], np.float32)
            is_rounded = f"{name}{WHOLE}".encode() in graph
            arrays |= (
                dict(zip((name + WHOLE, name + SCALE), rounded_weight(array), strict=True))
                if is_rounded
                else {name: array}
            )
        values = [*map(runtime.OrtValue.ortvalue_from_numpy, arrays.values())]
        options.add_external_initializers([*arrays], values)
        self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs for one image, (1, channels, rows, columns)."""
        try:
            outputs = self._session.run(None, {"image": np.ascontiguousarray(image, np.float32)})
        except Exception as error:  # ONNX Runtime's errors have no class in common.
            raise MammoDensityError(f"The network cannot run on an input of shape {image.shape}: {error}") from error
        return dict(zip(self._outputs, outputs, strict=True))


def _runtime() -> Any:
    """Its official builds report to Microsoft unless told not to: by the variable, or on Windows by the call."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise MammoDensityError(f"Cannot load ONNX Runtime ({error}). Install it: pip install onnxruntime") from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime

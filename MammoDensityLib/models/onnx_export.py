"""Export the networks from torch as ONNX graphs without weights. Run it after any change to a network:

python -m MammoDensityLib.models.onnx_export [ARCHITECTURE...]
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx_ir as ir
import onnxscript.optimizer
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, CommonSubexpressionEliminationPass
from onnxscript import opset20 as op
from torch import nn

from ..storage.atomic import atomic_path
from .architectures import ARCHITECTURES, Architecture, architecture_named
from .int8 import LEAST_SCALE, SCALE, TOKEN_STEPS, TURN, WHOLE
from .network import build_encoder
from .tuned_int8 import RoundedLinear

# ONNX Runtime 1.23.2, the last for Slicer on macOS, reads these.
_OPSET = 20
_IR_VERSION = 10


def export_graph(
    network: nn.Module, example: torch.Tensor, path: Path, outputs: Sequence[str], method: str = "forward"
) -> None:
    """Write ``path``, for one image of any rows and columns, and beside it the shapes of the tensors that it needs."""
    free = torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        _Method(network, method).eval(),
        (example,),
        input_names=["image"],
        output_names=outputs,
        dynamic_shapes=({2: free, 3: free},),
        opset_version=_OPSET,
        custom_translation_table={torch.ops.aten.linear.default: _linear},
        optimize=False,
        verbose=False,
    )
    assert program is not None
    model = program.model
    image = model.graph.inputs[0]
    image.shape = ir.Shape([*example.shape[:2], "rows", "columns"])
    shapes = _without_weights(model, [*network.state_dict()])
    _in_whole_numbers(
        model, [f"{name}.weight" for name, part in network.named_modules() if isinstance(part, RoundedLinear)]
    )
    ClearMetadataAndDocStringPass()(model)  # It holds stack traces, with this machine's paths.
    model.ir_version = _IR_VERSION
    proto = ir.to_proto(model)
    del proto.graph.value_info[:]
    with atomic_path(path) as graph, atomic_path(path.with_suffix(".json")) as listing:
        graph.write_bytes(proto.SerializeToString())
        lines = (f" {json.dumps(name)}: {json.dumps(shape)}" for name, shape in shapes.items())
        listing.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


class _Method(nn.Module):
    def __init__(self, network: nn.Module, method: str) -> None:
        super().__init__()
        self.network, self._method = network, method

    def forward(self, image: torch.Tensor) -> object:
        return getattr(self.network, self._method)(image)


def _linear(inputs: Any, weight: Any, bias: Any = None) -> Any:
    """Gemm takes a weight as torch stores it. For the usual MatMul, transposing them all doubles the time to load."""
    outputs, width = weight.shape
    ops: Any = op  # Its annotations do not know that these constants are integers.
    rows = ops.Gemm(ops.Reshape(inputs, ops.Constant(value_ints=[-1, width])), weight, bias, transB=1)
    return ops.Reshape(rows, ops.Concat(ops.Shape(inputs, end=-1), ops.Constant(value_ints=[outputs]), axis=0))


def _without_weights(model: ir.Model, names: Sequence[str]) -> dict[str, list[int]]:
    """While the graph is simplified its weights are inputs, so that none is folded into a constant."""
    graph = model.graph
    weights = {name: graph.initializers.pop(key) for name in names if (key := f"network.{name}") in graph.initializers}
    tensors = {name: value.const_value for name, value in weights.items()}
    for name, value in weights.items():
        value.name, value.const_value = name, None
        graph.inputs.append(value)
    onnxscript.optimizer.optimize(model)
    shapes = {}
    for name, value in weights.items():
        graph.inputs.remove(value)
        if (tensor := tensors[name]) is not None and value.uses():
            value.const_value = _absent(name, tensor.dtype, tensor.shape.numpy())
            graph.register_initializer(value)
            shapes[name] = [*tensor.shape.numpy()]
    return shapes


def _absent(name: str, kind: ir.DataType, shape: Sequence[int]) -> ir.ExternalTensor:
    return ir.ExternalTensor("weights", 0, int(np.prod(shape) * kind.itemsize), kind, shape=ir.Shape(shape), name=name)


def _in_whole_numbers(model: ir.Model, weights: Sequence[str]) -> None:
    """Replace the products with these weights. Layers that share an input, as attention's do, round it once."""
    if not weights:
        return
    graph, model.opset_imports["com.microsoft"] = model.graph, 1

    def initializer(tensor: Any) -> ir.Value:
        graph.register_initializer(value := ir.Value(name=tensor.name, const_value=tensor))
        return value

    constants = {"last": np.array([1]), "least": np.float32(LEAST_SCALE), "step": np.float32(1 / TOKEN_STEPS)}
    last, least, step = (initializer(ir.tensor(np.asarray(value), name=name)) for name, value in constants.items())
    middle = initializer(ir.tensor(np.array(128, np.uint8), name="middle"))
    turn, in_blocks = (
        initializer(ir.tensor(TURN, name="turn")),
        initializer(ir.tensor(np.array([-1, len(TURN)]), name="blocks")),
    )
    widths = {cast(Any, graph.initializers[name].const_value).shape[1] for name in weights}
    in_rows = {
        width: initializer(ir.tensor(np.array([-1, width]), name=f"rows of {width}")) for width in sorted(widths)
    }
    for name in weights:
        weight = graph.initializers.pop(name)
        [product], (outputs, width) = weight.consumers(), cast(Any, weight.const_value).shape
        rows, _, bias = product.inputs
        whole = initializer(_absent(name + WHOLE, ir.DataType.INT8, [width, outputs]))
        steps = initializer(_absent(name + SCALE, ir.DataType.FLOAT, [outputs]))
        tape = ir.tape.Tape()
        blocks = tape.op("MatMul", [tape.op("Reshape", [rows, in_blocks]), turn])
        rows = tape.op("Reshape", [blocks, in_rows[width]])
        scale = tape.op("Max", [tape.op("ReduceMax", [tape.op("Abs", [rows]), last]), least])
        tokens = tape.op("QuantizeLinear", [tape.op("Div", [rows, scale]), step, middle])
        sums = tape.op("MatMulIntegerToFloat", [tokens, whole, step, steps, middle], domain="com.microsoft")
        result = tape.op("Add", [tape.op("Mul", [sums, scale]), bias])
        ir.convenience.replace_nodes_and_values(graph, product, [product], tape.nodes, product.outputs, [result])
    CommonSubexpressionEliminationPass()(model)


def export_encoder(architecture: Architecture) -> None:
    encoder = build_encoder(architecture)
    example = torch.ones(1, architecture.channels, 231, 161)
    if hasattr(encoder, "features_and_evidence"):
        export_graph(encoder, example, architecture.graph, ("features", "evidence"), "features_and_evidence")
    else:
        export_graph(encoder, example, architecture.graph, ("features",))


if __name__ == "__main__":
    for chosen in [architecture_named(name) for name in sys.argv[1:]] or ARCHITECTURES:
        export_encoder(chosen)

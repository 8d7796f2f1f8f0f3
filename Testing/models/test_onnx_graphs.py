import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from MammoDensityLib import MammoDensityError, analyze
from MammoDensityLib.models.architectures import ARCHITECTURES
from MammoDensityLib.models.device import CPU
from MammoDensityLib.models.model import OnnxEncoder
from MammoDensityLib.models.network import build_encoder
from MammoDensityLib.models.onnx_export import export_graph
from MammoDensityLib.models.onnx_graph import Graph
from MammoDensityLib.models.torch_encoder import TorchEncoder
from Testing.pipeline.support import write_pictures

each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES, ids=lambda each: each.name)


def random_state(module):
    """No tensor keeps its initial value, so that one that was folded into the graph would show."""
    random = np.random.default_rng(0)
    state = {name: tensor.numpy() for name, tensor in module.state_dict().items()}
    return {
        name: tensor * 0.9 + random.random(tensor.shape, np.float32) * (0.1 if tensor.ndim == 1 else 1e-3)
        for name, tensor in state.items()
    }


@each_architecture
def test_each_graph_computes_what_torch_does_at_any_size(architecture):
    """After a change to a network, run `python -m MammoDensityLib.models.onnx_export`."""
    torch.manual_seed(0)
    state = {name: np.asarray(tensor) for name, tensor in random_state(build_encoder(architecture)).items()}
    ours, torchs = OnnxEncoder(architecture, state), TorchEncoder(architecture, state, CPU)
    within = 3e-2 if architecture.name == "dinov2-int8" else 1e-4  # A token on the edge rounds either way.
    for rows, columns in ((77, 63), (52, 101), (33, 32)):
        image = np.random.default_rng(rows).random((architecture.channels, rows, columns), np.float32)
        image[1:, :, -columns // 3 :] = 0  # Air, whose patches are left out.
        for found, expected in zip(ours.encode([image], True), torchs.encode([image], True), strict=True):
            assert (found is None) == (expected is None)
            if expected is not None:
                np.testing.assert_allclose(found, expected, rtol=0, atol=within * abs(expected).max())


@each_architecture
def test_each_graph_is_small_and_within_what_slicer_on_macos_reads(architecture):
    content = architecture.graph.read_bytes()
    graph = onnx.load_from_string(content)
    assert len(content) < 100_000
    assert graph.ir_version <= 11
    assert max(opset.version for opset in graph.opset_import) <= 22
    assert b".py" not in content


def test_an_exported_graph_takes_other_weights_and_sizes_and_names_what_does_not_fit(tmp_path):
    network, path = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2)).eval(), tmp_path / "small.onnx"
    export_graph(network, torch.ones(1, 1, 8, 9), path, ["maps"])
    state, image = random_state(network), torch.rand(1, 1, 5, 12)
    network.load_state_dict({name: torch.tensor(tensor) for name, tensor in state.items()})
    graph = Graph(path, state)
    np.testing.assert_allclose(graph.run(image.numpy())["maps"], network(image).detach(), atol=1e-5)
    with pytest.raises(ValueError, match=r"0.bias of shape \(2,\), found \(3,\)"):
        Graph(path, state | {"0.bias": np.zeros(3)})
    with pytest.raises(MammoDensityError, match=r"cannot run on an input of shape \(1, 2, 5, 5\)"):
        graph.run(np.zeros((1, 2, 5, 5)))


def test_analysis_imports_no_training_library_and_switches_telemetry_off(tmp_path, monkeypatch):
    [path] = write_pictures(tmp_path, 1)
    script = """
import json, os, sys
from MammoDensityLib import analyze

def before_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(before_import)
[exam] = analyze(sys.argv[1], workers=0).exams
print(json.dumps([exam.vas.mean, sorted({"torch", "onnx", "monai", "onnxruntime"} & sys.modules.keys())]))
"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if torch.cuda.is_available() else "0")
    found = json.loads(subprocess.check_output([sys.executable, "-c", script, path]))
    assert found == [analyze(path, device="cpu", workers=0).exams[0].vas.mean, ["onnxruntime"]]

import numpy as np
import torch

from MammoDensityLib.models.onnx_graph import Graph
from MammoDensityLib.models.weights import read_tensors
from MammoDensityLib.tissue.model_files import DEFAULT_TISSUE, GRAPH
from MammoDensityLib.tissue.unet import TissueUnet


def test_the_graph_computes_what_monais_network_does_at_any_size():
    """After a change to the network, run `python -m MammoDensityLib.tissue.unet`."""
    tensors, network = read_tensors(DEFAULT_TISSUE / "weights.safetensors"), TissueUnet().eval()
    network.load_state_dict(network.state_dict() | {name: torch.tensor(tensor) for name, tensor in tensors.items()})
    for size in ((192, 128), (64, 96)):
        image = np.random.default_rng(0).standard_normal((1, 3, *size), dtype=np.float32)
        expected = network(torch.from_numpy(image)).detach().numpy()
        np.testing.assert_allclose(Graph(GRAPH, tensors).run(image)["maps"], expected, atol=1e-4 * abs(expected).max())

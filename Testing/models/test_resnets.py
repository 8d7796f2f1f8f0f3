import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from MammoDensityLib.models.preact_resnet import PreActResNet34
from MammoDensityLib.models.published import RESNET18, fetch
from MammoDensityLib.models.resnet import ResNet18


@pytest.fixture(scope="module")
def imagenet():
    encoder = ResNet18()
    encoder.load_imagenet()
    return encoder.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def preact():
    return PreActResNet34().requires_grad_(False)


def test_resnet18_holds_every_published_tensor_but_the_classifier(imagenet):
    published, own = load_file(fetch(RESNET18)), imagenet.state_dict()
    assert published.keys() - own.keys() == {"fc.weight", "fc.bias"}
    assert all(torch.equal(tensor, published[name]) for name, tensor in own.items())


def test_resnet18_with_the_published_classifier_recognises_a_pattern(imagenet):
    """Strict loading would not notice a wrong stride or order of layers; a sensible answer does."""
    published = load_file(fetch(RESNET18))
    squares = torch.rand(1, 1, 14, 14, generator=torch.Generator().manual_seed(0)) > 0.25
    grid = squares.float().repeat_interleave(16, 2).repeat_interleave(16, 3)
    grid[..., ::16, :] = grid[..., ::16] = 0
    crossword_puzzle = 918
    assert (imagenet(grid) @ published["fc.weight"].T + published["fc.bias"]).argmax() == crossword_puzzle


def test_resnet18_copies_and_normalises_its_one_channel(imagenet):
    seen = []
    with imagenet.conv1.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs)):
        features = imagenet(torch.full((2, 1, 64, 48), 0.6))
    assert features.shape == (2, ResNet18.feature_count)
    expected = [(0.6 - 0.485) / 0.229, (0.6 - 0.456) / 0.224, (0.6 - 0.406) / 0.225]
    assert seen[0][0, :, 0, 0].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_preactivation_network_has_34_layers_and_only_group_norm(preact):
    sizes = [layer.kernel_size[0] for layer in preact.modules() if isinstance(layer, nn.Conv2d)]
    assert (sizes.count(7), sizes.count(3), sizes.count(1)) == (1, 32, 3)  # The head is the 34th.
    assert {layer.num_groups for layer in preact.modules() if isinstance(layer, nn.GroupNorm)} == {32}
    assert not list(preact.buffers())


def test_a_preactivation_block_leaves_the_identity_path_alone():
    block = PreActResNet34().layer1[1].requires_grad_(False)
    block.conv2.weight.zero_()
    maps = torch.randn(1, 64, 4, 4)
    assert torch.equal(block(maps), maps)


def test_group_norm_makes_an_image_independent_of_its_batch(preact):
    images = torch.rand(3, 1, 50, 35)
    features = preact.train()(images)
    assert features.shape == (3, PreActResNet34.feature_count)
    torch.testing.assert_close(features[:1], preact(images[:1]), atol=1e-4, rtol=0)

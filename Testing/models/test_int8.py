import numpy as np
import pytest
import torch
from scipy import linalg

from MammoDensityLib.models.int8 import TOKEN_STEPS, TURN, WEIGHT_STEPS, rounded_weight
from MammoDensityLib.models.tuned_int8 import RoundedLinear
from training.fits.dinov2.adapters import Adapted, RoundedAdapted


def test_the_turn_is_hadamards_and_no_sum_of_two_products_overflows():
    assert pytest.approx(linalg.hadamard(32) / 32**0.5) == TURN
    assert 2 * (128 + TOKEN_STEPS) * WEIGHT_STEPS < 2**15


def test_torch_gives_what_the_whole_numbers_give_and_nearly_what_floats_do():
    torch.manual_seed(0)
    layer, tokens = RoundedLinear(64, 5).requires_grad_(False), torch.randn(7, 64) * torch.arange(1, 8)[:, None]
    whole, steps = rounded_weight(layer.weight.numpy())
    turned = (tokens.numpy().reshape(-1, 32) @ TURN).reshape(7, 64)
    scales = np.abs(turned).max(axis=1, keepdims=True) / TOKEN_STEPS
    sums = np.rint(turned / scales).astype(int) @ whole.astype(int)
    assert np.abs(whole).max(axis=0).tolist() == [WEIGHT_STEPS] * 5
    assert layer(tokens).numpy() == pytest.approx(sums * scales * steps + layer.bias.numpy(), abs=1e-5)
    assert (layer(tokens) - tokens @ layer.weight.T - layer.bias).abs().max() < 0.15


def test_a_rounded_adapter_is_the_rounded_sum_and_learns_as_a_plain_one():
    torch.manual_seed(0)
    base = RoundedLinear(64, 32).requires_grad_(False)
    up, down, tokens, wanted = (
        torch.randn(32, 2) / 9,
        torch.randn(2, 64) / 9,
        torch.randn(3, 7, 64),
        torch.randn(3, 7, 32),
    )
    found = []
    for layer in RoundedAdapted(base, 2), Adapted(base, 2):
        layer.up.data, layer.down.data, inputs = up, down, tokens.clone().requires_grad_()
        (outputs := layer(inputs)).backward(wanted)
        found.append((outputs.detach(), layer.up.grad, layer.down.grad, inputs.grad))
    for ours, plain in zip(*found, strict=True):
        assert (ours - plain).norm() < 0.03 * plain.norm()
    base.weight.data = base.weight + up @ down
    assert torch.allclose(found[0][0], base(tokens), atol=1e-5)

from functools import partial

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from torch.nn.functional import cross_entropy

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.network import Network
from Testing.training.support import recipe_of
from training.engine.learner import choose_precision
from training.engine.loop import run_epochs
from training.engine.process_group import ProcessGroup
from training.engine.run import Run
from training.fits.papers.batches import LabelledImages
from training.fits.papers.learner import PaperLearner
from training.fits.papers.sampling import Pass, draw_epoch

pytestmark = pytest.mark.usefixtures("small")

CPU = torch.device("cpu")
ARRAYS = np.random.default_rng(0).random((11, 1, 16, 12)).astype(np.float16)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    files = [tmp_path_factory.mktemp("cache") / "entry" for _ in ARRAYS]
    for array, file in zip(ARRAYS, files, strict=True):
        save_file({"array": array}, file)
    return LabelledImages(files, np.arange(len(files), dtype=np.float32) % 4)


def learner_of(images, name="matthews", **changes):
    recipe = recipe_of(name, **{"precision": "fp32"} | changes)
    torch.manual_seed(0)
    return PaperLearner(Network(recipe.architecture, {recipe.head_name: recipe.head}), images, recipe, ProcessGroup())


def first_gradient(learner):
    """Of an epoch that is one batch, from Adam's first moment."""
    [_] = learner.steps(1)
    return torch.cat([10 * learner.optimiser.state[p]["exp_avg"].flatten() for p in learner.network.parameters()])


def test_both_flips_reach_the_images(images):
    ((inputs, labels),) = images.load([Pass(np.array([[1, 0, 0], [2, 1, 0], [3, 0, 1]]), 3, True)], CPU)
    assert np.array_equal(inputs[:, 0], [ARRAYS[1, 0], np.flipud(ARRAYS[2, 0]), np.fliplr(ARRAYS[3, 0])])
    assert labels.tolist() == [1, 2, 3]


@pytest.mark.parametrize("micro_batch", [2, 4, 32])
def test_accumulation_gives_the_gradient_of_the_whole_batch(images, micro_batch):
    plain = learner_of(images, gradient_checkpointing=False)
    ((inputs, labels),) = images.load([Pass(draw_epoch(images.labels, plain.recipe, 1), 11, True)], CPU)
    cross_entropy(plain.network(inputs)["birads"], labels.long()).backward()
    expected = torch.cat([parameter.grad.flatten() for parameter in plain.network.parameters()])
    torch.testing.assert_close(first_gradient(learner_of(images, micro_batch=micro_batch, weight_decay=0)), expected)


def test_weight_decay_is_coupled_and_spares_the_norm_layers(images):
    start = learner_of(images).network.named_parameters()
    expected = torch.cat([(weight * (weight.ndim > 1 or "heads" in name)).flatten() for name, weight in start])
    added = first_gradient(learner_of(images, weight_decay=1)) - first_gradient(learner_of(images, weight_decay=0))
    torch.testing.assert_close(added, expected)


def test_gradient_checkpointing_keeps_less_and_changes_neither_weights_nor_statistics(images):
    kept, states = {False: [], True: []}, {}
    for recompute, sizes in kept.items():
        learner = learner_of(images, "squires-ordinal", gradient_checkpointing=recompute)
        with torch.autograd.graph.saved_tensors_hooks(lambda t, s=sizes: s.append(t.numel()) or t, lambda t: t):
            first_gradient(learner)
        states[recompute] = learner.network.state_dict()
    torch.testing.assert_close(states[True], states[False], rtol=0, atol=0)
    assert sum(kept[True]) < 0.7 * sum(kept[False])


@pytest.mark.parametrize(("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)])
def test_mixed_precision_trains_in_half_predicts_in_single_and_finds_the_same_gradient(images, precision, dtype):
    learner, dtypes = learner_of(images, precision=precision), []
    learner.network.encoder.stem.register_forward_hook(lambda _, inputs, output: dtypes.append(output.dtype))
    gradient, expected = first_gradient(learner), first_gradient(learner_of(images))
    learner.predict(images)
    assert dtypes == [dtype, torch.float32]
    assert (gradient - expected).norm() < 0.1 * expected.norm()
    assert learner.scaler.is_enabled() == (precision == "fp16")


def test_loss_scaling_backs_off_from_overflow_and_resumes_exactly(images, tmp_path):
    """On a CPU, which the command line does not offer, so that CUDA's fp16 path runs somewhere."""
    large = LabelledImages(images.files, 30 * images.labels)
    unbroken, first, second = (
        learner_of(large, "squires-regression", precision="fp16", batch_size=2, epochs=epochs) for epochs in (3, 1, 3)
    )
    for learner, out in (unbroken, tmp_path / "unbroken"), (first, tmp_path), (second, tmp_path):
        run_epochs([learner], partial(learner.validate, large), learner.recipe, Run((), out, out), "the same data")
    assert second.scaler.get_scale() == unbroken.scaler.get_scale() < first.scaler.get_scale() < 2**16
    torch.testing.assert_close(second.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("capability", "expected"), [((6, 1), "fp16"), ((7, 0), "fp16"), ((8, 0), "bf16")])
def test_cuda_gets_bf16_where_it_is_native(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert choose_precision("auto", torch.device("cuda")) == expected


def test_a_cpu_gets_bf16_only_on_request():
    assert (choose_precision("auto", CPU), choose_precision("bf16", CPU)) == ("fp32", "bf16")
    with pytest.raises(MammoDensityError, match="fp16 needs CUDA"):
        choose_precision("fp16", CPU)

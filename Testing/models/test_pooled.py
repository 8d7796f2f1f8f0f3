from pathlib import Path

import numpy as np
import torch

from MammoDensityLib import ImageInfo, Mammogram, analyze
from MammoDensityLib.io.mammogram import Exam
from MammoDensityLib.models.device import CPU
from MammoDensityLib.models.dinov2 import WIDTH, Block
from MammoDensityLib.models.folders import named
from MammoDensityLib.models.model import Model
from MammoDensityLib.models.pooled import pool
from MammoDensityLib.models.torch_encoder import TorchEncoder
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.statistics.agreement import auc


def picture(percent, build=None):
    return render(build or Build(), "R", "CC", percent, 512, np.random.default_rng(0))


def mammogram(percent, build=None):
    return Mammogram(picture(percent, build).pixels, ImageInfo(f"{percent}%"))


@torch.no_grad()
def test_a_block_is_torchs_own_transformer_layer():
    torch.manual_seed(0)
    ours = Block(torch.nn.Linear)
    theirs = torch.nn.TransformerEncoderLayer(WIDTH, 6, 4 * WIDTH, 0, "gelu", 1e-6, batch_first=True, norm_first=True)
    for part in ("weight", "bias"):
        stacked = torch.cat([getattr(layer, part) for layer in ours.attention["attention"].values()])
        getattr(theirs.self_attn, f"in_proj_{part}").copy_(stacked)
    theirs.self_attn.out_proj = ours.attention["output"]["dense"]
    theirs.linear1, theirs.linear2 = ours.mlp.values()
    tokens = torch.randn(1, 9, WIDTH)
    torch.testing.assert_close(ours(tokens, torch.zeros(1, 1, 1, 9)), theirs(tokens), atol=1e-4, rtol=0)


def test_an_image_has_the_same_features_in_a_batch_with_a_breast_of_another_shape():
    model = Model(named(Path("default-2")), "cpu")  # In floats, so that no rounding hides a leak from the padding.
    inputs = [prepare(mammogram(30), model.bundle.preprocessing).array for _ in range(2)]
    inputs[1][1] = 1  # No air, so that the first image is padded with patches of weight 0.
    encoder = TorchEncoder(model.architecture, model.encoder_state(), CPU)
    (together, _), (alone, _) = encoder.encode(inputs, False), encoder.encode(inputs[:1], False)
    np.testing.assert_allclose(together[:1], alone, atol=1e-4)


def test_pooling_ignores_the_air_and_the_corner_of_the_muscle():
    tokens, weights = torch.full((1, 2, 16, 11, 1), 3.0), torch.ones(1, 2, 16, 11)
    weights[..., 8:] = 0
    tokens[:, :, :, 8:] = tokens[:, :, :3, :2] = 100
    torch.testing.assert_close(pool(tokens, weights), torch.tensor([[3.0, 0.0]]), atol=1e-5, rtol=0)


def test_denser_phantoms_get_a_higher_category_and_vas():
    exams = analyze([mammogram(percent) for percent in (5, 25, 50, 80)], workers=0).exams
    exams = sorted(exams, key=lambda exam: int(exam.images[0].path.rstrip("%")))
    assert np.all(np.diff([exam.vas.mean for exam in exams]) > 0)
    assert np.all(np.diff([exam.birads.expected_category for exam in exams]) > 0)


def test_the_evidence_lies_on_the_dense_tissue():
    (outputs,) = Pipeline(previews=True, workers=0).outputs([Exam("exam", None, (mammogram(35),))])
    truth, evidence = picture(35), outputs.images[0].preview.evidence
    assert auc(truth.dense[truth.tissue], evidence[truth.tissue]) > 0.85

import sys
from types import SimpleNamespace

import pytest
import torch

from MammoDensityLib import MammoDensityError, analyze
from MammoDensityLib.models import device, model, torch_encoder
from MammoDensityLib.models.device import CPU, Device, choose_device, find_device, parse_device
from MammoDensityLib.pipeline import model_cache
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.pipeline.support import write_pictures

AUTO = Device("auto")
IN_FLOATS = "default-2"


@pytest.fixture(autouse=True)
def unhidden(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("pictures"), 3)


@pytest.fixture(scope="module")
def expected(pictures):
    return [exam.vas.mean for exam in analyze(pictures, IN_FLOATS, device="cpu", workers=0).exams]


@pytest.fixture
def gpu(monkeypatch):
    """Torch on the CPU stands in for a GPU, which fails after ``lasts`` batches, or as it loads if that is None."""
    gpu = SimpleNamespace(lasts=99, batches=0)

    class Failing(torch_encoder.TorchEncoder):
        def __init__(self, architecture, state, device):
            if gpu.lasts is None:
                raise torch.OutOfMemoryError("CUDA out of memory.\nA long hint.")
            super().__init__(architecture, state, CPU)

        def encode(self, arrays, evidence):
            gpu.batches += 1
            if gpu.batches > gpu.lasts:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return super().encode(arrays, evidence)

    monkeypatch.setattr(model, "find_device", lambda wanted: CPU if wanted == CPU else Device("cuda"))
    monkeypatch.setattr(torch_encoder, "TorchEncoder", Failing)
    model_cache._load.cache_clear()
    yield gpu
    model_cache._load.cache_clear()


@pytest.mark.parametrize("lasts", [None, 1, 99])
def test_under_auto_a_gpu_that_fails_is_reported_once_and_the_numbers_stay(expected, pictures, gpu, lasts):
    gpu.lasts, notices = lasts, []
    pipeline = Pipeline(IN_FLOATS, workers=0, notify=notices.append)
    exams = pipeline.run(pipeline.scan(pictures)).exams
    assert [exam.vas.mean for exam in exams] == pytest.approx(expected, abs=0.005)
    assert notices == ([] if lasts == 99 else ["Ran on the CPU, because the GPU failed: CUDA out of memory."])
    assert pipeline.models["vas"].device.type == ("cuda" if lasts == 99 else "cpu")


def test_a_script_gets_a_warning(pictures, gpu):
    gpu.lasts = None
    with pytest.warns(RuntimeWarning, match="the GPU failed"):
        assert analyze(pictures[0], workers=0).exams


@pytest.mark.parametrize("lasts", [None, 0])
def test_a_gpu_that_was_asked_for_fails_with_a_sentence(pictures, gpu, lasts):
    gpu.lasts = lasts
    with pytest.raises(MammoDensityError, match="The device cuda failed: CUDA out of memory"):
        analyze(pictures[0], device="cuda", workers=0)


def test_an_old_driver_gives_its_reason(monkeypatch):
    def too_old():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(device, "_torch_has_cuda", lambda: True)
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", too_old)
    with pytest.raises(RuntimeError, match="too old"):
        find_device(AUTO)


@pytest.mark.parametrize(
    ("build", "driver", "possible"),
    [
        ("cuda: Optional[str] = None\nhip: Optional[str] = None", True, False),
        ("debug = False\ncuda: Optional[str] = '12.8'", False, False),
        ("debug = False\ncuda: Optional[str] = '12.8'", True, True),
        ("cuda = None\nhip = '6.2'", True, True),
    ],
)
def test_torch_is_worth_importing_only_with_a_gpu_build_and_a_driver(tmp_path, monkeypatch, build, driver, possible):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch" / "__init__.py").touch()
    (tmp_path / "torch" / "version.py").write_text(build)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setattr(device, "_has_driver", lambda: driver)
    assert device.gpu_is_possible() == possible
    assert "torch" not in sys.modules


def test_without_torch_auto_is_the_cpu_and_a_gpu_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert find_device(AUTO) == CPU
    with pytest.raises(MammoDensityError, match="needs torch"):
        find_device(Device("cuda"))


@pytest.mark.parametrize(("count", "expected"), [(0, "cpu"), (1, "cuda")])
def test_auto_is_cuda_when_there_is_one(monkeypatch, count, expected):
    monkeypatch.setattr(device, "_has_driver", lambda: bool(count))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(count))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    assert find_device(AUTO).type == choose_device("auto").type == expected


def test_mps_is_accepted_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert find_device(parse_device(" MPS")) == Device("mps")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(MammoDensityError, match="no device mps"):
        find_device(Device("mps"))


@pytest.mark.parametrize(("name", "message"), [("gpu", "must be auto, cpu"), ("cuda:77", "no device cuda:77")])
def test_a_bad_device_is_refused(name, message):
    with pytest.raises(MammoDensityError, match=message):
        choose_device(name)

"""Starts Slicer with only the module folder given on its path and only the packages that it ships.

python -m Testing.slicer.stand_ins.fresh_slicer HOME MODULE_FOLDER [--use | --old]
"""

import os
import sys
from pathlib import Path

from . import application

NOT_SHIPPED = (
    "imagecodecs",
    "matplotlib",
    "openpyxl",
    "pandas",
    "sklearn",
    "dask",
    "torch",
    "onnx",
    "onnxscript",
    "monai",
)
INSTALLED_LATER = ("onnxruntime", "safetensors", "huggingface_hub", "jinja2", "tqdm")
NOT_IN_5_10 = ("pydicom.pixels", "highdicom", "jpeg_ls")


def main(home, module_folder, use, old):
    os.chdir(home)
    sys.path[:] = [entry for entry in sys.path if not Path(entry, "MammoDensityLib").exists()]
    sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
    sys.modules.update(dict.fromkeys(NOT_SHIPPED + INSTALLED_LATER + (NOT_IN_5_10 if old else ())))
    (home / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({NOT_SHIPPED}))")
    os.environ["PYTHONPATH"] = str(home)  # For the worker.

    app = application.start(home, module_folder)
    sys.modules["MammoDensitySlicer.preferences"].site_folder = lambda: home / "site"
    app.open_panel()
    if old:
        assert app.text() == "MammoDensity needs 3D Slicer 5.12 or later. Please upgrade Slicer."
        assert "MammoDensityPlugin" not in app.slicer.modules.dicomPlugins
        assert not app.drop(home)
        app.select_module("Data")
    if use:
        sys.modules["MammoDensity"].MammoDensityTest().runTest()
        use_the_rest(app.widget.logic, home)
    app.widget.cleanup()
    assert not app.qt.callback_errors
    print(sys.modules["MammoDensityLib"].__file__)


def use_the_rest(logic, home):
    from MammoDensityLib.phantom.cohort import write_cohort

    logic.export("html", home / "report.html").wait()
    logic.export("sr", home / "reports").wait()
    logic.run_folder(home / "temporary", home / "results").wait()
    logic.calibrate(write_cohort(home / "cohort", 3)).wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--use" in sys.argv, "--old" in sys.argv)

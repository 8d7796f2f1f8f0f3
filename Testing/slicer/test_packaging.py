"""The extension as CMake installs it."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from Testing.conftest import missing

ROOT = Path(__file__).parents[2]


def files_under(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if not any(part.startswith((".", "__pycache__")) for part in path.parts)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not shutil.which("cmake"):
        missing("cmake is needed")
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("extension")
    slicer = Path(__file__).with_name("stand_ins") / "cmake"
    # Nothing is compiled, so no compiler is needed.
    compilers = [
        f"-DCMAKE_{language}_{name}" for language in ("C", "CXX") for name in ("COMPILER=true", "COMPILER_FORCED=ON")
    ]
    configure = ["cmake", "-S", ROOT, "-B", build, f"-DSlicer_DIR={slicer}", "-DBUILD_TESTING=ON", *compilers]
    for command in (configure, ["cmake", "--install", build, "--prefix", prefix]):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return prefix / "qt-scripted-modules"


def test_cmake_installs_every_file_and_no_other(installed):
    library = {"MammoDensityLib" / path for path in files_under(ROOT / "MammoDensityLib")}
    expected = {path for path in files_under(ROOT / "MammoDensity") | library if path.name != "CMakeLists.txt"}
    assert {path.relative_to(installed) for path in installed.rglob("*") if path.is_file()} == expected
    assert {".safetensors", ".html", ".png"} <= {path.suffix for path in expected}


def test_slicer_finds_one_module(installed):
    """It loads every script at the top of the folder, and its wizard looks for the base class by its bare name."""
    assert [path.name for path in installed.glob("*.py")] == ["MammoDensity.py"]
    tree = ast.parse((installed / "MammoDensity.py").read_text(encoding="utf-8"))
    bases = {
        node.name: [ast.unparse(base) for base in node.bases] for node in tree.body if isinstance(node, ast.ClassDef)
    }
    assert bases["MammoDensity"] == ["ScriptedLoadableModule"]
    assert Image.open(installed / "Resources" / "Icons" / "MammoDensity.png").size == (128, 128)


def library_of_a_fresh_slicer(home, folder, *options):
    pytest.importorskip("slicer_core")
    command = [sys.executable, "-B", "-m", "Testing.slicer.stand_ins.fresh_slicer", home, folder, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip()).parent


def test_the_installed_copy_passes_its_self_test_with_only_the_packages_that_it_installs(installed, tmp_path):
    copy = shutil.copytree(installed, tmp_path / "qt scripted modules")
    assert library_of_a_fresh_slicer(tmp_path, copy, "--use") == copy / "MammoDensityLib"


def test_a_checkout_loads_in_slicer_5_10_and_says_that_it_is_too_old(tmp_path):
    assert library_of_a_fresh_slicer(tmp_path, ROOT / "MammoDensity", "--old") == ROOT / "MammoDensityLib"


def test_the_index_entry_agrees_with_cmake():
    entry = json.loads((ROOT / "MammoDensity.json").read_bytes())
    cmake = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text()))
    assert {"$schema", "category", "scm_url", "tier"} <= entry.keys()
    assert (entry["scm_url"], entry["build_dependencies"]) == (cmake["HOMEPAGE"], [])
    assert entry["scm_url"].rpartition("/")[2].startswith("Slicer")
    assert entry["scm_url"] in (ROOT / "MammoDensity" / "MammoDensity.py").read_text(encoding="utf-8")
    for name in ("ICONURL", "SCREENSHOTURLS"):
        assert (ROOT / cmake[name].removeprefix(f"{entry['scm_url']}/raw/main/")).is_file(), (
            "the index expands no variable"
        )

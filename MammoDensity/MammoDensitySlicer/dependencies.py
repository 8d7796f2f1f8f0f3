"""Installing what Slicer lacks, on first use, with every package that it has pinned to its version."""

import os
import platform
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from subprocess import CalledProcessError

import slicer

from MammoDensityLib.errors import MammoDensityError

TO_ANALYZE = ("torch", "safetensors", "huggingface_hub")
TO_READ_WORKBOOKS = ("openpyxl",)
TO_WRITE_PAGES = ("jinja2",)

# The bounds of pyproject.toml, which is not installed with the extension.
LOWEST_VERSIONS = {"torch": "2.4", "safetensors": "0.4", "huggingface_hub": "0.30", "openpyxl": "3.1", "jinja2": "3.1"}


def ensure(packages: Sequence[str]) -> None:
    """Offer to install those that are absent or too old, and raise unless they are there afterwards."""
    missing = _missing(packages)
    if not missing:
        return
    if "torch" in missing and (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        raise MammoDensityError(
            f"Slicer for macOS is an Intel build, for which there is no {_requirement('torch')}. "
            "Use the mammodensity command in a native Python instead."
        )
    names = ", ".join(missing)
    size = " PyTorch is up to 3 GB, and Slicer may not respond for some minutes." if "torch" in missing else ""
    question = f"MammoDensity needs {names}. Download and install now?{size} Slicer's own packages stay as they are."
    if not slicer.util.confirmOkCancelDisplay(question, "MammoDensity"):
        raise MammoDensityError(f"Nothing was installed. MammoDensity needs {names}: click again when you are ready.")
    try:
        _install(missing)
    except (CalledProcessError, ImportError, OSError) as error:
        raise MammoDensityError(
            f"Cannot install {names} ({error}). pip's log is in the Python console. Check the network, the proxy and "
            "that Slicer's folder is writable, and click again."
        ) from error
    if still_missing := _missing(packages):
        raise MammoDensityError(f"{', '.join(still_missing)} did not install. pip's log is in the Python console.")


def _requirement(package: str) -> str:
    return f"{package}>={LOWEST_VERSIONS[package]}"


def _missing(packages: Sequence[str]) -> list[str]:
    try:
        from slicer.packaging import pip_check
    except ImportError as error:
        raise MammoDensityError("MammoDensity needs 3D Slicer 5.12 or later.") from error
    return [package for package in packages if not pip_check(_requirement(package))]


def _install(missing: list[str]) -> None:
    from slicer.packaging import pip_ensure

    # The PyTorch extension's installer may insist on an older pip. So pip is not pinned, and is put back afterwards.
    own_pip = f"pip=={metadata.version('pip')}"
    free = {"pip", *missing, *(("torchvision", "triton") if "torch" in missing else ())}
    others = [_requirement(package) for package in missing if package != "torch"]
    ensure_quietly = partial(
        pip_ensure, prompt_install=False, prompt_restart=False, requester="MammoDensity", skip_in_testing=False
    )
    with _pinned(free):
        try:
            if "torch" in missing:
                _install_torch()
        finally:
            ensure_quietly([own_pip])
        ensure_quietly(others)


def _install_torch() -> None:
    """The PyTorch extension picks the build that suits the GPU's driver."""
    try:
        import PyTorchUtils
    except ImportError:
        installed = slicer.app.extensionsManagerModel().installExtensionFromServer("PyTorch", False)
        step = "Restart Slicer" if installed else "Install it in the Extensions Manager, restart Slicer"
        raise MammoDensityError(f"PyTorch comes through the PyTorch extension. {step}, and click again.") from None
    with slicer.util.WaitCursor():
        PyTorchUtils.PyTorchUtilsLogic().installTorch(torchVersionRequirement=f">={LOWEST_VERSIONS['torch']}")


@contextmanager
def _pinned(free: set[str]) -> Iterator[None]:
    """Constrain every pip that starts meanwhile. The PyTorch extension takes no constraints file as an argument."""
    # Reversed, so that of two copies of a package the one that Python imports wins.
    found = reversed(list(metadata.distributions()))
    versions = {item.name.lower().replace("-", "_"): item.version for item in found if item.name}
    before = os.environ.get("PIP_CONSTRAINT")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "constraints.txt")
        file.write_text("".join(f"{name}=={version}\n" for name, version in versions.items() if name not in free))
        os.environ["PIP_CONSTRAINT"] = f"{before or ''} {file.as_uri()}".strip()  # pip splits a path at its spaces.
        try:
            yield
        finally:
            del os.environ["PIP_CONSTRAINT"]
            if before is not None:
                os.environ["PIP_CONSTRAINT"] = before

"""Installing what Slicer lacks, on first use, with every package that it has pinned to its version."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from subprocess import CalledProcessError
from threading import Lock

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.published import DINOV2_SMALL, cached_file

TO_ANALYZE = ("onnxruntime", "safetensors", "huggingface_hub")
TO_READ_WORKBOOKS = ("openpyxl",)
TO_WRITE_PAGES = ("jinja2",)

# The bounds of pyproject.toml, which is not installed with the extension.
LOWEST_VERSIONS = {
    "onnxruntime": "1.23.2",
    "safetensors": "0.4",
    "huggingface_hub": "0.30",
    "openpyxl": "3.1",
    "jinja2": "3.1",
}

# The last release for Slicer on macOS, and much smaller than later ones. Only its offline tools need SymPy.
_SMALL_RUNTIME = ",<1.24" if sys.version_info < (3, 14) else ""
_NEEDLESS = ["sympy"]

_installing = Lock()  # The question and the installer both run the event loop, so another request can arrive.


def check_slicer() -> None:
    """Slicer 5.10 has neither the installer nor pydicom 3."""
    try:
        for name in ("slicer.packaging", "pydicom.pixels"):
            import_module(name)
    except ImportError as error:
        raise MammoDensityError(_("MammoDensity needs 3D Slicer 5.12 or later. Please upgrade Slicer.")) from error


def ensure(packages: Sequence[str], meanwhile: Callable[[], AbstractContextManager[object]]) -> None:
    """Offer to install those that are absent or too old, and raise unless they are there afterwards."""
    check_slicer()
    from slicer.packaging import isPipInstallInProgress

    if _installing.locked() or isPipInstallInProgress():
        raise MammoDensityError(_("Python packages are being installed. Wait for that to end, and click again."))
    if missing := _missing(packages):
        with _installing, meanwhile():
            _install(missing)
    if missing := _missing(missing):
        message = _("{names} did not install. pip's log is in the Python console.")
        raise MammoDensityError(message.format(names=", ".join(missing)))


def has_backbone() -> bool:
    """Whether the default model runs without a download."""
    return find_spec("huggingface_hub") is not None and cached_file(DINOV2_SMALL).is_file()


def download_wording() -> str:
    words = _(
        "The first analysis downloads the default model's backbone ({name}, {size} MB) from huggingface.co. "
        "No image leaves this computer. The default models are for non-commercial use only."
    )
    return words.format(name=DINOV2_SMALL.repository, size=DINOV2_SMALL.size_mb)


def _requirement(package: str) -> str:
    return f"{package}>={LOWEST_VERSIONS[package]}"


def _missing(packages: Sequence[str]) -> list[str]:
    from slicer.packaging import pip_check

    return [package for package in packages if not pip_check(_requirement(package))]


def _install(missing: list[str]) -> None:
    from slicer.packaging import pip_ensure

    names = ", ".join(missing)
    needs = _("MammoDensity needs {names}, from the Python Package Index. Slicer's own packages stay as they are.")
    download = [download_wording()] if set(missing) & set(TO_ANALYZE) and not has_backbone() else []
    question = "\n\n".join([needs.format(names=names), *download, _("Download and install now?")])
    if not slicer.util.confirmOkCancelDisplay(question, "MammoDensity"):
        message = _("Nothing was installed. MammoDensity needs {names}: click again when you are ready.")
        raise MammoDensityError(message.format(names=names))
    try:
        with _constraints(free=missing) as constraints:
            install = partial(
                pip_ensure,
                constraints=constraints,
                prompt_install=False,
                prompt_restart=False,
                requester="MammoDensity",
                skip_in_testing=False,
            )
            # Apart, since skipping a package also does without pip's resolver.
            if "onnxruntime" in missing:
                install([_requirement("onnxruntime") + _SMALL_RUNTIME], skip_packages=_NEEDLESS)
            if others := [_requirement(package) for package in missing if package != "onnxruntime"]:
                install(others)
    except (CalledProcessError, OSError) as error:
        message = _(
            "Cannot install {names} ({cause}). pip's log is in the Python console. Check the network, the proxy and "
            "that Slicer's folder is writable, and click again."
        )
        raise MammoDensityError(message.format(names=names, cause=error)) from error


@contextmanager
def _constraints(free: Sequence[str]) -> Iterator[Path]:
    # Reversed, so that of two copies of a package the one that Python imports wins.
    found = reversed(list(metadata.distributions()))
    versions = {item.name.lower().replace("-", "_"): item.version for item in found if item.name}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "constraints.txt")
        file.write_text("".join(f"{name}=={version}\n" for name, version in versions.items() if name not in free))
        yield file

"""Short hashes of values, and of the code that computes with them."""

import hashlib
import json
from functools import cache
from pathlib import Path

from .documents import to_plain


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(to_plain(values)).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Installs from git share one version number, so the source itself is the version."""
    package = Path(__file__).parents[1]
    sources = [path.read_text(encoding="utf-8") for path in sorted(package.rglob("*.py"), key=Path.as_posix)]
    graphs = [
        hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(package.rglob("*.onnx"), key=Path.as_posix)
    ]
    return digest(sources, graphs)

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
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return digest(*(source.read_text(encoding="utf-8") for source in sources))

"""Self-contained HTML pages. Templates extend ``base.html``, and every value in them is escaped."""

import os
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import categories
from ..storage.atomic import atomic_path
from ..version import __version__


def write_page(template: str, path: str | os.PathLike[str], /, **context: Any) -> None:
    """Render straight to the file, so that a generator in ``context`` is never held in memory."""
    chunks = _environment().get_template(template).generate(context)
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(chunks)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, words=categories)
    environment.filters.update(
        percent="{:.0%}".format,
        thousands="{:,}".format,
        level=lambda level: f"{100 * level:g}%",
        probability=_probability,
    )
    return environment


def _probability(value: float) -> str:
    """Rounding must not turn a likely answer into a certain one."""
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"

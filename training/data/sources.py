"""Where an image comes from, and so its terms and whether it is film. Moving or renaming files changes neither."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from MammoDensityLib.io.tables.sheet import column_key

from .check import Row, cell

KNOWN_IMAGES = Path(__file__).with_name("known_images")
"""A file for each public data set, with the pixel hashes of its images in docs/data.md."""

_NON_COMMERCIAL = re.compile(r"non\W*commercial|\bNC\b|\b(no|not for) commercial", re.I)
_ONLY_RSNA_HAS = column_key("difficult_negative_case")


@dataclass(frozen=True)
class Source:
    """A public data set, or else one table. ``name`` may be a path, so no model folder holds it."""

    name: str
    title: str = ""
    credit: str = "other data"
    licence: str = ""
    non_commercial: bool = False
    film: bool = False


PUBLIC = (
    Source("cbis-ddsm", "CBIS-DDSM", "CBIS-DDSM (Lee et al., doi 10.7937/K9/TCIA.2016.7O02S9CY, CC BY 3.0)", film=True),
    Source("cdd-cesm", "CDD-CESM", "CDD-CESM (Khaled et al., doi 10.7937/29kw-ae92, CC BY 4.0)"),
    Source(
        "rsna",
        "RSNA",
        "RSNA Screening Mammography Breast Cancer Detection challenge (non-commercial use only)",
        non_commercial=True,
    ),
)
_BY_NAME = {column_key(source.name): source for source in PUBLIC}


def source_of(row: Row, pixel_hash: str) -> Source:
    """The terms that a table states add to those of a public data set, and never lift them."""
    source = _known_images().get(pixel_hash) or _named(row) or _of_table(row.table)
    if licence := cell(row.info, "licence", "license"):
        restricted = source.non_commercial or bool(_NON_COMMERCIAL.search(licence))
        return replace(source, licence=licence, non_commercial=restricted)
    return source


def is_film(row: Row, source: Source) -> bool:
    return source.film or "film" in (row.info.kind, cell(row.info, "kind").casefold())


def _named(row: Row) -> Source | None:
    """Another export of a public data set has other pixels."""
    if _ONLY_RSNA_HAS in map(column_key, row.info.columns):
        return _BY_NAME["rsna"]
    return _BY_NAME.get(column_key(cell(row.info, "data_set")))


def _of_table(table: Path) -> Source:
    """The name of the folder is the last clue."""
    table = table.resolve()
    return _BY_NAME.get(column_key(table.parent.name)) or Source(str(table))


@cache
def _known_images() -> dict[str, Source]:
    lists = {source: (KNOWN_IMAGES / f"{source.name}.txt").read_text(encoding="ascii") for source in PUBLIC}
    return {pixel_hash: source for source, text in lists.items() for pixel_hash in text.split()}

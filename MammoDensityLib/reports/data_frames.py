"""A result's tables as pandas DataFrames."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .csv_report import DECIMALS
from .result_rows import ManifestText, Rows, SheetText

# Leading zeros and more digits than a float keeps are marks of an identifier.
_QUANTITY = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]\d\d?)?|NA", re.A)


def data_frame(table: Rows) -> pd.DataFrame:
    """Identifiers stay text, and a user's column is numeric when every cell in it is a plain number."""
    columns = [*zip(*table.rows, strict=True)] or [()] * len(table.columns)
    typed = zip(table.columns.items(), columns, strict=True)
    return pd.DataFrame({name: _series(kind, cells) for (name, kind), cells in typed})


def _series(kind: type, cells: Sequence[Any]) -> pd.Series:
    if kind is float:
        return pd.Series(cells, dtype=float).round(DECIMALS)
    if kind in (int, bool):
        return pd.Series(cells, dtype={int: float, bool: "boolean"}[kind] if None in cells else kind)
    texts = [cell or None for cell in cells]
    if kind in (ManifestText, SheetText) and any(texts) and all(map(_QUANTITY.fullmatch, filter(None, texts))):
        return pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
    return pd.Series(texts, dtype=None if any(texts) else object)

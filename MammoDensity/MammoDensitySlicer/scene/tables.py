"""Rows of text as a locked table node."""

from collections.abc import Mapping, Sequence

import slicer
import vtk

from .hierarchy import unique_name
from .stored import Node

Rows = Sequence[Mapping[str, str]]


def add_table(name: str, rows: Rows) -> Node:
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", unique_name(name))
    fill_table(table, rows)
    return table


def fill_table(table: Node, rows: Rows) -> None:
    """The first row has every heading."""
    table.RemoveAllColumns()
    for heading in rows[0]:
        column = vtk.vtkStringArray()
        column.SetName(heading)
        for row in rows:
            column.InsertNextValue(" ".join(row.get(heading, "").split()))  # Saved tables break at tabs and lines.
        table.AddColumn(column)
    table.SetUseColumnTitleAsColumnHeader(True)
    table.SetLocked(True)

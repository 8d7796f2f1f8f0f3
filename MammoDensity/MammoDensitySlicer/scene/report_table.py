"""One of our structured reports as a table node.

Slicer's own reader heads every row with the first group's names, which puts an image's areas under probabilities.
"""

from collections.abc import Iterator
from contextlib import suppress

import pydicom
from pydicom import Dataset

from MammoDensityLib.io.mammogram import ImageInfo

from .hierarchy import study_tag
from .stored import Node
from .tables import add_table


def is_our_report(path: str) -> bool:
    with suppress(Exception):  # The browser offers any file, and a damaged one can make pydicom raise anything.
        header = pydicom.dcmread(path, specific_tags=["Modality", "Manufacturer"])
        return (header.Modality, header.Manufacturer) == ("SR", "MammoDensity")
    return False


def load_report(path: str) -> Node:
    report = pydicom.dcmread(path)
    tag = study_tag(ImageInfo(path, report.get("PatientID") or None, report.StudyInstanceUID))
    table = add_table(f"Breast density report {tag}", [*_rows(report, "")])
    table.SetAttribute("MammoDensity.Report", report.SOPInstanceUID)
    return table


def _rows(container: Dataset, part: str) -> Iterator[dict[str, str]]:
    for item in container.get("ContentSequence", ()):
        if item.ValueType == "CONTAINER":
            yield from _rows(item, part)
        elif (value := _value(item)) is not None:
            name = item.ConceptNameCodeSequence[0].CodeMeaning
            if name == "Tracking Identifier":
                part = value
            else:
                details = filter(None, map(_value, item.get("ContentSequence", ())))
                yield {"Part": part, "Item": name, "Value": value, "Details": "; ".join(details)}


def _value(item: Dataset) -> str | None:
    if item.ValueType == "NUM":
        [measured] = item.MeasuredValueSequence
        return f"{measured.NumericValue} {measured.MeasurementUnitsCodeSequence[0].CodeValue}"
    return item.ConceptCodeSequence[0].CodeMeaning if item.ValueType == "CODE" else item.get("TextValue")

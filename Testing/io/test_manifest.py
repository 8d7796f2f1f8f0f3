"""Tables as people save them."""

from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.io.manifest import read_manifest

CLEAN = """path,patient_id,exam_id,laterality,view,density,vas,Site
images/é 1.png,007,2020-01-31,L,CC,b,35.5,North
images/2.png,007,2020-01-31,R,MLO,c,60,
"""
VARIANTS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("35.5", "35,5"),
    "quoted decimal comma": CLEAN.replace("35.5", '"35,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Density study; 2020, the "final" list\n,,,\n' + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "short row": CLEAN.replace("60,", "60"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "spaces": CLEAN.replace(",", " , ").replace("007", "007\u00a0"),
    "other names": CLEAN.replace("path,patient_id,exam_id", "PATH,Patient Id,ExamID").replace(",vas", ",VAS (%)"),
    "other words": CLEAN.replace("L,CC,b", "left ,cranio-caudal,B").replace("R,MLO,c,60", "RIGHT,r mlo,3.0,60 %"),
    "full-width characters": CLEAN.replace("CC,b,35.5", "\uff23\uff23,\uff12,\uff13\uff15.5"),
    "Windows paths": CLEAN.replace("images/", ".\\images\\"),
    "text formula": CLEAN.replace("007", '"=""007"""'),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifest(tmp_path / "table.csv", **options)

    return read


def without_rows(manifest):
    return [replace(info, labels=replace(info.labels, row=None)) for info in manifest.images]


def test_a_clean_table(read, tmp_path):
    manifest = read(CLEAN)
    path, labels = str(tmp_path / "images" / "é 1.png"), Labels(1, 35.5, (), 2)
    assert manifest.images[0] == ImageInfo(
        path, "007", "2020-01-31", "L", "CC", labels=labels, columns={"Site": "North"}
    )
    assert (len(manifest.images), manifest.columns, manifest.notes) == (2, ("Site",), ())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_result_of_the_clean_table(read, variant):
    assert without_rows(read(VARIANTS[variant])) == without_rows(read(CLEAN))


def test_a_workbook_gives_what_its_cells_show(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet, day = book.create_sheet(), datetime(2020, 1, 31)
    sheet.append(["Title"])
    sheet.append([])
    sheet.append(CLEAN.splitlines()[0].split(","))
    sheet.append(["images\\é 1.png", 7, day, "L", "CC", 2, 0.355, "North"])
    sheet.append(["images/2.png", None, day, "R", "MLO", "c", 60.0])
    sheet["B4"].number_format, sheet["G4"].number_format, sheet["G5"].number_format = "000", "0.0%", '0"%"'
    sheet["XFD1048576"].number_format = "0"
    sheet.merge_cells("B4:B5")
    book.save(tmp_path / "table.xlsx")
    manifest = read_manifest(tmp_path / "table.xlsx")
    assert without_rows(manifest) == without_rows(read(CLEAN))
    assert [info.labels.row for info in manifest.images] == [4, 5]

    sheet["B4"] = 1234567890123456789
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(MammoDensityError, match=r"Row 4: patient_id is '1.23457E\+18'"):
        read_manifest(tmp_path / "table.xlsx")


def test_absolute_paths_are_kept(read, tmp_path):
    paths = [str(tmp_path / "far" / "a.png"), "C:\\scans\\a.png"]
    assert [info.path for info in read("\n".join(["path", *paths])).images] == paths


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    manifest = read('Title\n\npath,note\na.png,"two\nlines"\n\n,no path\nb.png,\n')
    assert [info.labels.row for info in manifest.images] == [4, 7]
    assert manifest.skipped[0].path.endswith("row 6")


def test_readers_are_averaged_in_the_order_of_their_numbers(read):
    first, second = read("path,VAS 10,vas_2\na,30,20\nb,NA,40").images
    assert (first.labels.vas, first.labels.vas_readers, second.labels.vas) == (25, (20, 30), 40)


def test_a_birads_column_is_never_a_label(read):
    manifest = read("path,BI-RADS\na.png,2")
    assert (manifest.images[0].labels.density, manifest.images[0].columns) == (None, {"BI-RADS": "2"})
    assert "0-6 assessment" in manifest.notes[0]
    assert read("path,BIRADS,density\na.png,2,c").notes == ()


def test_every_doubtful_row_is_listed_at_once(read):
    table = "path,patient_id,laterality,vas\na,1,both,1\nb,1.23E+11,L,2\nc,3,L,35,5\nd,4,R,6"
    with pytest.raises(
        MammoDensityError, match=r"(?s)Row 2: laterality is 'both'.*Row 3: .*rounded.*Row 4: .*more cells"
    ):
        read(table)
    assert len(read(table, strict=False).problems) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("file,side\na.png,L", "a column called path. Its columns seem to be: file, side"),
        ("path,density\n", "no row with a path"),
        ("path,Patient Id,patient_id\na,1,2", "two columns that mean patient_id: numbers 2 and 3"),
        ('path,note\na.png,x\nb.png,"open\nc.png,y', "Row 3 .* quotation mark"),
        (CLEAN.encode("cp1252"), 'Save it as "CSV UTF-8"'),
        (CLEAN.encode("utf-16"), 'Save it as "CSV UTF-8"'),
        ("path\na".encode("utf-16-le"), 'Save it as "CSV UTF-8"'),
        (b"\xd0\xcf\x11\xe0 an old workbook", r"\(\.xlsx\)"),
        (b"PK\x03\x04 half a workbook", "is damaged"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(read, content, message):
    with pytest.raises(MammoDensityError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["gone.csv", "."])
def test_a_table_that_is_no_file(tmp_path, name):
    with pytest.raises(MammoDensityError, match="Cannot read the table"):
        read_manifest(tmp_path / name)

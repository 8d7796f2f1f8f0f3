"""Tables as people save them."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.io.tables.manifest import read_manifest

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


def test_further_columns_describe_the_image_and_still_pass_through(read, tmp_path):
    rows = ["a;31.01.2020;0,07;m\\a.png;No", "b;;[0.1, 0.2];;yes", "c;NA;0.1\\0.2 mm;;"]
    manifest = read("\n".join(["path;Study Date;spacing_mm;tissue_mask;implant", *rows]))
    assert [(i.study_date, i.spacing_mm, i.tissue_mask, i.implant, i.implant_stated) for i in manifest.images] == [
        ("2020-01-31", (0.07, 0.07), str(tmp_path / "m" / "a.png"), False, True),
        (None, (0.1, 0.2), None, True, True),
        (None, (0.1, 0.2), None, False, False),
    ]
    assert (manifest.images[0].columns["Study Date"], manifest.notes) == ("31.01.2020", ())


def test_a_further_column_that_cannot_be_read_is_a_note_and_no_refusal(read):
    manifest = read("path,study_date,spacing_mm,implant\na,03/04/2020,70,silicone\nb,,0,")
    assert {(info.study_date, info.spacing_mm, info.implant_stated) for info in manifest.images} == {
        (None, None, False)
    }
    assert [note.partition(";")[0].partition(":")[0] for note in manifest.notes] == [
        "The table's implant was not used in 1 row. Row 2",
        "The table's spacing_mm was not used in 2 rows. Row 2",
        "The table's study_date was not used in 1 row. Row 2",
    ]
    assert "ambiguous" in manifest.notes[2]


def test_a_data_frame_is_its_csv_file_in_the_current_folder(read, tmp_path):
    text = "path,patient_id,density,vas,study_date,Site\na.png,7,2,35.1,2020-01-31,North\nb.png,,,,,\nc.png,8,c,60,,1"
    expected = [replace(info, path=Path(info.path).name) for info in read(text).images]
    frame = pd.read_csv(tmp_path / "table.csv", parse_dates=["study_date"], dtype={"vas": "float32"})
    assert frame["patient_id"].dtype == float
    frames = [frame, frame.set_index(["patient_id", "path"]), frame.set_index("path", drop=False)]
    frames += [frame.set_axis([9, 9, 4]), frame.assign(path=frame["path"].map(Path)).astype({"patient_id": "Int64"})]
    for each in frames:
        assert list(read_manifest(each).images) == expected


@pytest.mark.parametrize(("number", "kind"), [(12345678901234567, "float64"), (123456789, "float32")])
def test_an_id_that_pandas_rounded_is_refused(number, kind):
    with pytest.raises(MammoDensityError, match=r"Row 2: patient_id .* rounded"):
        read_manifest(pd.DataFrame({"path": ["a"], "patient_id": pd.Series([number], dtype=kind)}))


@pytest.mark.parametrize(("table", "message"), [({"path": ["a"]}, "found dict"), (pd.DataFrame(), "It is empty")])
def test_what_is_no_table(table, message):
    with pytest.raises(MammoDensityError, match=message):
        read_manifest(table)

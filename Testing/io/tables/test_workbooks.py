"""What Excel shows is the ID, and a cell without a value is refused by name."""

from functools import reduce
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables import workbooks
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.io.tables.women_sheet import read_women


@pytest.fixture
def workbook(tmp_path):
    def write(values, formats=(), column="patient_id", edits=()):
        """``edits`` change the XML, for what openpyxl does not write."""
        book = openpyxl.Workbook()
        book.active.append(["path", column])
        for number, value in enumerate(values):
            book.active.append([f"{number}.png", value])
        for row, code in enumerate(formats, 2):
            book.active.cell(row, 2).number_format = code
        book.save(tmp_path / "plain.xlsx")
        with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "table.xlsx", "w", ZIP_DEFLATED) as edited:
            parts = {name: plain.read(name).decode().replace("<v />", "<v/>") for name in plain.namelist()}
            for old, new in edits:
                assert any(old in text for text in parts.values())
                parts = {name: text.replace(old, new) for name, text in parts.items()}
            for name, text in parts.items():
                edited.writestr(name, text)
        return tmp_path / "table.xlsx"

    return write


def patients(table):
    return [info.patient_id for info in read_manifest(table).images]


SHOWN = [
    (1, '"A"000', "A001"),
    (1, '"B"000', "B001"),
    (1234, r"\P\-000", "P-1234"),
    (7, "00000", "00007"),
    (7, '000"-L"', "007-L"),
    (12345678, "000-00-0000", "012-34-5678"),
    (12345678, r"000\ 000\ 0000", "001 234 5678"),
    (120034, '00"."00"/"00', "12.00/34"),
    (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
    (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
    (5, '[Red]"a;b"0;0', "a;b5"),
    (0, '"P"0;0;"Z"0', "Z0"),
    (5, "[$ID-409]00_)", "ID05"),
    (12, '"S"General', "S12"),
    ("x7", '"Site-"@', "Site-x7"),
    (1.1, "0.00", "1.10"),
    (12345, "@", "12345"),
    (12345, "#,##0.00", "12345"),
    (1.25, '"A"0', "1.25"),
    (123456789012, "0.00E+00", "123456789012"),
    (3, '"hidden"', "3"),
]


def test_an_id_is_what_its_format_shows_unless_that_hides_digits(workbook):
    values, formats, shown = zip(*SHOWN, strict=True)
    assert patients(workbook(values, formats)) == list(shown)


def test_a_sheet_of_women_has_the_same_ids(workbook):
    sheet = read_women(workbook([1, 1], ['"A"000', '"B"000'], "Study No"), "Study No")
    assert [(woman.id, woman.cells[1]) for woman in sheet.women] == [("A001", "A001"), ("B001", "B001")]


def test_other_columns_show_a_code_and_keep_a_quantity(workbook):
    table = workbook([4, 70.25, 70, 0], ['"S"00', '0.0" kg"', '0" kg"', '0;0;"-"'], "other")
    assert [info.columns["other"] for info in read_manifest(table).images] == ["S04", "70.25", "70", "0"]


def test_a_label_is_its_number_whatever_the_format(workbook):
    assert read_manifest(workbook([3], ['"D"0'], "density")).images[0].labels.density == 2


@pytest.mark.parametrize("column", ["patient_id", "exam_id", "Subject"])
@pytest.mark.parametrize("value", ["#REF!", "#N/A", "=A2&1"])
def test_an_error_or_an_uncomputed_formula_is_no_id(workbook, column, value):
    with pytest.raises(MammoDensityError, match=r"(?s)(error|never computed).*cell B2.*cell B4") as caught:
        read_manifest(workbook([value, "P1", value], column=column))
    assert "B3" not in str(caught.value)


@pytest.mark.parametrize(
    "error", ["#REF!", "#N/A", "#DIV/0!", "#NAME?", "#BEZUG!", "#NV", "#¡VALOR!", "####", "Err:502"]
)
def test_an_error_saved_as_text_is_no_id_either(tmp_path, error):
    (tmp_path / "table.csv").write_text(f"path,patient_id\na,#12\nb,{error}", encoding="utf-8")
    with pytest.raises(MammoDensityError, match=r"used:\n  Row 3: patient_id is .*cell B3"):
        read_manifest(tmp_path / "table.csv")


def test_a_computed_formula_gives_its_value_but_a_librarys_zero_does_not(workbook):
    saved = ('fullCalcOnLoad="1"', "")
    assert patients(workbook(["=1+1"], edits=[("<v/>", "<v>2</v>")])) == ["2"]
    assert patients(workbook(["=1-1"], edits=[("<v/>", "<v>0</v>"), saved])) == ["0"]
    assert patients(workbook(['=""'], edits=[('r="B2"', 'r="B2" t="str"'), saved])) == [None]
    with pytest.raises(MammoDensityError, match="never computed"):
        patients(workbook(["=1+1"], edits=[("<v/>", "<v>0</v>")]))


def test_a_broken_label_stops_no_analysis_but_is_not_taken_for_none(workbook):
    images = read_manifest(workbook(["=B9", "#REF!", "#N/A"], column="density")).images
    assert [len(info.labels.problems) for info in images] == [1, 1, 0]


def test_paths_that_were_never_computed_say_so(workbook):
    with pytest.raises(MammoDensityError, match="Row 2 has no path: cell B2 is a formula that was never computed"):
        read_manifest(workbook(["=A2"], column="Path", edits=[(">path<", ">file<")]))


def test_strict_open_xml_says_how_to_save(workbook):
    strict = ("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main")
    with pytest.raises(MammoDensityError, match=r'Strict Open XML.*save it as "Excel Workbook'):
        read_manifest(workbook([1], edits=[strict]))


@pytest.mark.parametrize(("cells", "second"), [("B2:XFD1048576", "P1"), ("C1:XFD1048576", None)])
def test_a_huge_merged_range_fills_only_the_rows_that_exist(workbook, cells, second):
    merged = ("</sheetData>", f'</sheetData><mergeCells><mergeCell ref="{cells}"/></mergeCells>')
    assert patients(workbook(["P1", None], edits=[merged])) == ["P1", second]


@pytest.mark.parametrize(("limit", "message"), [("MAX_CELLS", "spans over"), ("MAX_UNPACKED_BYTES", "unpacks to")])
def test_a_workbook_past_a_limit_is_refused(workbook, monkeypatch, limit, message):
    monkeypatch.setattr(workbooks, limit, 3)
    with pytest.raises(MammoDensityError, match=message):
        read_manifest(workbook([1]))


@pytest.mark.parametrize("number", [14, 27, 31, 36, 50, 57, 58, 71, 81])
def test_the_built_in_date_formats_of_every_language_are_dates(workbook, number):
    """A Chinese, Japanese, Korean or Thai Excel stores only the number of its format."""
    table = workbook([43861], ["mm-dd-yy"], "study_date", edits=[('numFmtId="14"', f'numFmtId="{number}"')])
    assert read_manifest(table).images[0].study_date == "2020-01-31"


@pytest.mark.parametrize(
    "code", ['yyyy"年"m"月"d"日"', '[$-411]ggge"年"m"月"d"日";@', "[$-404]e/m/d", 'yyyy"년" m"월" d"일"']
)
def test_east_asian_date_formats_that_are_written_out_are_dates(workbook, code):
    assert read_manifest(workbook([43861], [code], "study_date")).images[0].study_date == "2020-01-31"


def test_a_mac_workbook_counts_its_days_from_1904(workbook):
    table = workbook([42399], ["mm-dd-yy"], "study_date", edits=[("<workbookPr />", '<workbookPr date1904="1"/>')])
    assert read_manifest(table).images[0].study_date == "2020-01-31"


def test_shared_text_is_read_without_its_phonetic_guide_from_the_sheet_that_was_on_screen(tmp_path):
    book = openpyxl.Workbook()
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    for sheet, patient in ((book.active, "first"), (book.create_sheet(), "second")):
        sheet.append(["path", "patient_id"])
        sheet.append(["a.png", patient])
    book.active = 2
    book.save(tmp_path / "plain.xlsx")
    runs = '<r><t>山</t></r><r><t>田</t></r><rPh sb="0" eb="2"><t>ヤマダ</t></rPh>'
    edits = {  # openpyxl writes each text into its cell, and Excel into a table that the sheets share.
        't="inlineStr"><is><t>second</t></is>': 't="s"><v>1</v>',
        '/theme" Target="theme/theme1.xml"': '/sharedStrings" Target="sharedStrings.xml"',
        "</Types>": f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>',
    }
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "table.xlsx", "w") as edited:
        edited.writestr("xl/sharedStrings.xml", f'<sst xmlns="{SHEET_MAIN_NS}"><si><t/></si><si>{runs}</si></sst>')
        for name in plain.namelist():
            edited.writestr(
                name, reduce(lambda text, edit: text.replace(*edit), edits.items(), plain.read(name).decode())
            )
    assert patients(tmp_path / "table.xlsx") == ["山田"]


def test_a_damaged_sheet_is_our_error(workbook):
    with pytest.raises(MammoDensityError, match="is damaged"):
        read_manifest(workbook([1], edits=[("</sheetData>", "")]))

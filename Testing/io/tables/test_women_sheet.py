import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.women_sheet import match_ids, read_women


@pytest.fixture
def read(tmp_path):
    def read(text, column="Study No", **options):
        (tmp_path / "women.csv").write_text(text, encoding="utf-8")
        return read_women(tmp_path / "women.csv", column, **options)

    return read


def test_a_sheet_as_people_keep_it(read):
    sheet = read("Cohort of 2020\n\n; study no ;Density;;Note;Note\n;007 ;Fatty;x\n;;;\n;;;;Total: 1\n")
    assert sheet.titles == ["study no", "Density", "(4)", "Note", "Note (6)"]
    assert [woman[:2] for woman in sheet.women] == [
        ("007", ["007", "Fatty", "x", "", ""]),
        ("", ["", "", "", "Total: 1", ""]),
    ]


def test_without_a_name_the_patients_column_is_found(read):
    assert read("MRN,Patient ID\n1,2", None).women[0].id == "2"
    with pytest.raises(MammoDensityError, match=r"--join-on names\. Its columns seem to be: Study No, Age"):
        read("Study No,Age\n1,50", None)


def test_dates_and_sides(read):
    rows = ["1,25/03/2020,Left", "2,03/04/2020,r", "3,,", "4,NA,n/a", "5,,Bilateral", "6,,unknown"]
    sheet = read("\n".join(["Study No,Dx,Side", *rows]), date_column="dx", side_column="side")
    assert [woman.date for woman in sheet.women] == ["2020-03-25", "2020-04-03", "", "", "", ""]
    assert [woman.side for woman in sheet.women] == ["L", "R", "", "", "?", "?"]


def test_every_doubtful_row_is_refused_at_once(read):
    rows = ["1,,", "#REF!,,", " 1,,", "2,03/04/2020,", "3,,2", "4,,L,extra"]
    with pytest.raises(MammoDensityError) as caught:
        read("\n".join(["Title", "Study No,Dx,Side", *rows]), date_column="Dx", side_column="Side")
    for expected in ("Rows 3, 5: Study No '1' is repeated", "cell A4", "Row 6: Dx .*ambiguous", "Row 7: Side", "Row 8"):
        assert caught.match(expected)


def test_a_column_that_is_not_there_lists_those_that_are(read):
    with pytest.raises(MammoDensityError, match=r"no columns called Dx; .* Study No, Age"):
        read("Study No,Age\n1,50", date_column="Dx")


def test_ids_match_loosely_only_where_there_is_no_rival():
    names = ["7", "p 12", "3.0", "8", "008", "9", "5", "05", "10"]
    patients = {"007", "P12", "3", "008", "09", "009", "005", "1"}
    assert match_ids(names, patients) == {"7": "007", "p 12": "P12", "3.0": "3", "008": "008"}

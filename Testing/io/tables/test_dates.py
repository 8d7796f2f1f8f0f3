import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.dates import read_dates

SPELLINGS = (
    *("2020-01-31", "2020/1/31", "2020.01.31", "20200131", "20200131.0", "2020-01-31 00:00:00", "2020年1月31日"),
    *("2020-01-31T23:30:00+01:00", "31/01/2020", "31.1.2020", "1/31/20", "1/31/2020 2:15 PM", "31-Jan-20"),
    *("43861", "43861.5", "31/01/20"),
    *("31JAN2020", "31JAN2020:10:00:00", "Jan 31, 2020", "31st of January 2020", "Friday, January 31, 2020"),
)


@pytest.mark.parametrize("text", SPELLINGS)
def test_the_usual_spellings(text):
    assert read_dates([text]).iso == {text: "2020-01-31"}


def test_an_ambiguous_date_is_never_guessed():
    dates = read_dates(["03/04/2020", "05/05/2020", "2020-04-25", "21-03-04"])
    assert dates.iso == {"05/05/2020": "2020-05-05", "2020-04-25": "2020-04-25"}
    assert "ambiguous: 2020-03-04 or 2020-04-03" in dates.problems["03/04/2020"]


@pytest.mark.parametrize(
    ("others", "order", "expected"),
    [
        (["25/04/2021"], None, "2020-04-03"),
        (["04/25/2021"], None, "2020-03-04"),
        (["25/04/2021", "04/25/2021"], None, None),
        ([], "dmy", "2020-04-03"),
        ([], "mdy", "2020-03-04"),
    ],
)
def test_the_column_or_the_option_settles_the_order(others, order, expected):
    assert read_dates(["03/04/2020", *others], order).iso.get("03/04/2020") == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        *((text, "expected a date") for text in ("2020", "2020-03", "2021-02-29", "soon", "9999-12-31", "1/2/3")),
        ("04/25/2021", "no date in the order dmy"),
    ],
)
def test_what_is_no_date_says_why(text, problem):
    assert problem in read_dates([text], "dmy").problems[text]


def test_an_unknown_order_is_refused():
    with pytest.raises(MammoDensityError, match="dmy, mdy or ymd"):
        read_dates([], "european")

import csv
from dataclasses import replace

import pandas as pd
import pytest

from MammoDensityLib.reports.csv_report import skipped_path, write_csv
from MammoDensityLib.results import Area, Change, Skipped
from Testing.reports.examples import UNDECODABLE, exam, image, result, vas, without


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, strict=True))


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.csv"


def test_an_exam_is_one_row_with_every_field(table):
    images = (
        image("R", manufacturer="GE", kind="ffdm"),
        image("L", manufacturer="GE", kind="synthetic", unfamiliar=True),
    )
    write_csv(result(exam(*images, review=("One, first", "Two"))), table)
    assert [{name: cell for name, cell in row.items() if cell} for row in rows_in(table)] == [
        {
            **{"exam_id": "E1", "patient_id": "P1", "study_date": "2024-02-29", "age_years": "57"},
            **{"manufacturer": "GE", "kind": "ffdm | synthetic", "images": "2", "unfamiliar": "TRUE"},
            **{"category": "b", "dense": "FALSE", "p_a": "0.05", "p_b": "0.6", "p_c": "0.33", "p_d": "0.02"},
            **{"expected_category": "2.32", "prediction_set": "b|c", "set_level": "0.9"},
            **{"set_calibrated_on": "200 women", "vas_calibrated_on": "not calibrated", "vas_level": "0.9"},
            **{"vas_mean": "31.0", "vas_sd": "9.5", "vas_low": "17.0", "vas_high": "48.0", "vas_readout": "gamma"},
            "vas_source": "categories",
            "vas_note": "derived from BI-RADS categories; no VAS reader has validated it",
            **{"left_category": "b", "left_expected_category": "2.0", "left_vas_mean": "22.0"},
            **{"right_category": "c", "right_expected_category": "2.9", "right_vas_mean": "40.0"},
            **{
                "borderline": "TRUE",
                "needs_review": "TRUE",
                "review": "One, first | Two",
                "review_codes": "other|other",
            },
            **{"model": "toy", "model_version": "7", "profile": "Site A"},
            "notice": "Research use only. Not a medical device.",
        }
    ]


def test_by_image_every_file_is_a_row(table):
    first = image("R", "MLO", vas=vas(12.0, uncertainty=3.5), notes=("a", "b"), columns={"room": "1"})
    write_csv(result(exam(first, image(columns={"room": "2"})), skipped=[Skipped("x.txt", "no image")]), table, True)
    columns = ("exam_id", "path", "view", "weight", "vas_mean", "vas_uncertainty", "notes", "room", "skipped")
    assert [tuple(map(row.get, columns)) for row in rows_in(table)] == [
        ("E1", "RMLO.dcm", "MLO", "0.5", "12.0", "3.5", "a | b", "1", ""),
        ("E1", "LCC.dcm", "CC", "0.5", "31.0", "", "", "2", ""),
        ("", "x.txt", "", "", "", "", "", "", "no image"),
    ]
    assert not skipped_path(table).exists()


def test_skipped_files_lie_beside_the_exams_and_never_go_stale(table):
    write_csv(result(exam()), table)
    assert not skipped_path(table).exists()
    write_csv(result(exam(), skipped=[Skipped("=x.txt", "no image")]), table)
    assert len(rows_in(table)) == 1
    assert rows_in(table.with_name("table.skipped.csv")) == [{"path": "'=x.txt", "reason": "no image"}]
    write_csv(result(exam()), table)
    assert rows_in(skipped_path(table)) == []


@pytest.mark.parametrize("per_image", [False, True])
def test_the_columns_keep_their_types_and_places_without_a_head_or_an_exam(table, per_image):
    write_csv(result(), table, per_image)
    columns = list(pd.read_csv(table))
    write_csv(result(without("vas", exam(image())), without("birads", exam(image()))), table, per_image)
    frame = pd.read_csv(table)
    assert list(frame) == columns
    assert columns[0] == "exam_id"
    assert columns.index("unfamiliar") < columns.index("category")
    assert (frame["p_b"].isna().tolist(), frame["vas_mean"].isna().tolist()) == ([False, True], [True, False])
    assert (frame["p_b"].dtype, frame["vas_mean"].dtype, frame["unfamiliar"].dtype) == (float, float, bool)


@pytest.mark.parametrize("per_image", [False, True])
@pytest.mark.parametrize("text", ["=1+1", "+44", "-1+2", "-", "@SUM(A1)", "\tx", "\r=1", "\n=1", " =1", "-1\n"])
def test_what_a_spreadsheet_would_compute_stays_text(table, text, per_image):
    write_csv(result(exam(image(manufacturer=text, columns={text: text}), id=text, patient_id=text)), table, per_image)
    (row,) = rows_in(table)
    assert {row[column] for column in ("exam_id", "patient_id", "manufacturer", f"'{text}")} == {f"'{text}"}


@pytest.mark.parametrize("number", ["-3", "-0.25", "-.5", "-1,5", "-1e-3"])
def test_a_negative_number_stays_a_number_unless_it_is_an_identifier(table, number):
    write_csv(result(exam(image(columns={"z": number}), patient_id=number)), table)
    (row,) = rows_in(table)
    assert (row["z"], row["patient_id"]) == (number, f"'{number}")


def test_a_manifests_columns_pass_through_without_replacing_ours(table):
    shared = {"Manufacturer": "Acme", "manifest_Manufacturer": "taken", "category": "case", "BIRADS": "4"}
    images = [image(columns=shared | {"room": room}, manufacturer="GE") for room in ("2", "", "1", "2")]
    write_csv(result(exam(*images), exam(image(columns={"later": "yes"}))), table)
    first, second = rows_in(table)
    assert (first["manufacturer"], first["category"]) == ("GE", "b")
    assert list(first.items())[list(first).index("notice") + 1 :][:6] == [
        ("manifest_manifest_Manufacturer", "Acme"),
        ("manifest_Manufacturer", "taken"),
        ("manifest_category", "case"),
        ("BIRADS", "4"),
        ("room", "2 | 1"),
        ("later", ""),
    ]
    assert (second["room"], second["later"]) == ("", "yes")


def test_awkward_text_survives(table):
    write_csv(result(exam(image(path=UNDECODABLE), id='a,"b"\nc', patient_id="007 山田 Ö")), table, per_image=True)
    (row,) = rows_in(table)
    assert (row["exam_id"], row["patient_id"], row["path"]) == ('a,"b"\nc', "007 山田 Ö", r"caf\udce9.dcm")
    assert table.read_bytes().startswith(b"\xef\xbb\xbfexam_id,")


def test_areas_acquisition_and_change(table):
    edited, header = Area(140, 35, 105, 25, "edited"), {"scanner_model": "S", "kvp": 28, "spacing_mm": (0.04, 0.09)}
    left = image(area=edited, mask="m.seg.nrrd", inferred_view="MLO", thickness_mm=50, force_n=0, **header)
    images = left, image("R", thickness_mm=60, **header), image("R", weight=0, thickness_mm=5)
    one = exam(*images, area=Area(None, None, None, 30, "edited"), change=Change("E0", 371, -3.1, 7, -2.2, False))
    one = replace(one, breasts=(one.breasts[0], replace(one.breasts[1], area=edited)))
    write_csv(result(one), table)
    expected = {
        **{"breast_cm2": "", "percent_dense": "30", "area_source": "edited", "right_area_source": ""},
        **{"left_dense_cm2": "35", "left_non_dense_cm2": "105", "left_area_source": "edited", "scanner_model": "S"},
        **{"thickness_mm": "55.0", "force_n": "0.0", "kvp": "28.0", "pixel_spacing_mm": "0.06"},
        **{"prior_exam_id": "E0", "change_days": "371", "change_vas": "-3.1", "change_vas_limit": "7"},
        **{"change_percent_dense": "-2.2", "change_beyond_noise": "FALSE"},
    }
    assert expected.items() <= rows_in(table)[0].items()
    write_csv(result(one), table, per_image=True)
    expected = {"breast_cm2": "140", "area_source": "edited", "mask": "m.seg.nrrd", "inferred_view": "MLO"}
    assert expected.items() <= rows_in(table)[0].items()


@pytest.mark.parametrize("per_image", [False, True])
def test_a_users_column_keeps_a_name_that_we_took_later(table, per_image):
    area = Area(None, None, None, 30.0)
    write_csv(result(exam(image(area=area, columns={"percent_dense": "12"}), area=area)), table, per_image)
    (row,) = rows_in(table)
    assert (row["percent_dense"], row["mammodensity_percent_dense"]) == ("12", "30.0")

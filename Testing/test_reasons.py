"""A reason gets its code where it is made. Words decide only for what was stored without a code."""

import json
from dataclasses import replace
from typing import get_args

import pytest

from MammoDensityLib import MammoDensityError, Result, analyze
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.reasons import Code, Reason
from MammoDensityLib.storage.documents import from_plain, to_plain
from Testing.release.runs import FIXTURES
from Testing.reports.examples import exam, result


def test_a_callers_warning_is_other_whatever_it_says_and_stays_so_in_a_stored_result():
    mammogram = read_mammogram(FIXTURES / "exam" / "phantom-L-CC.dcm")
    warned = replace(mammogram, warnings=("It is labelled by hand", "An implant is present, I think"))
    for found in (first := analyze(warned, workers=0), Result.from_dict(first.to_dict())):
        codes = dict(zip(found.exams[0].review, found.exams[0].review_codes, strict=True))
        assert codes["It is labelled by hand (L CC)"] == codes["An implant is present, I think (L CC)"] == "other"


def test_a_result_without_codes_gets_them_from_its_sentences():
    codes = {
        "The prediction set spans dense and not dense (b, c)": "spans_dense",
        "The views of the left breast disagree: categories b and c": "views_disagree",
        "The site profile saw no image known to be from the manufacturer Acme": "unseen_manufacturer",
        "The site profile saw no image known to be digital": "unseen_kind",
        "It has no usable window, so the range of the breast's pixels was used (L CC)": "no_window",
        "It is labelled by hand (L CC)": "other",
    }
    document = result(exam(review=tuple(codes))).to_dict()
    del document["exams"][0]["review_codes"]
    assert Result.from_dict(document).exams[0].review_codes == tuple(codes.values())


def test_a_result_whose_codes_do_not_match_its_reasons_is_damaged():
    document = result(exam(review=("One", "Two"))).to_dict()
    document["exams"][0]["review"].pop()
    with pytest.raises(MammoDensityError, match="1 reasons, and 2 codes"):
        Result.from_dict(document)


def test_an_images_record_keeps_the_codes_of_its_reasons():
    info = ImageInfo("a.dcm", cautions=(Reason("screen_save", "in other words"),))
    assert from_plain(ImageInfo, json.loads(json.dumps(to_plain(info)))) == info


def test_the_manual_lists_every_code():
    manual = (FIXTURES.parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
    assert [code for code in get_args(Code) if f"`{code}`" not in manual] == []

"""Tables of labels as they come. The public ones have their real columns, and made-up rows."""

import random
from pathlib import Path

import pytest

from MammoDensityLib import MammoDensityError
from MammoDensityLib.exams.label_matching import LabelOptions, match_labels
from MammoDensityLib.io.mammogram import ImageInfo


@pytest.fixture
def matched(tmp_path):
    def match(text, infos, **options):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        labels = LabelOptions(tmp_path / "labels.csv", **options)
        infos = [ImageInfo(f"/data/{each}") if isinstance(each, str) else each for each in infos]
        match.manifest, match.said = match_labels(labels.read(), infos, labels)
        return {
            Path(info.path).relative_to("/data").as_posix(): "abcd-"[
                4 if info.labels.density is None else info.labels.density
            ]
            for info in match.manifest.images
        }

    return match


def dicom(patient, number, side="L", day="2024-03-04", **fields):
    own = {
        "accession_number": f"00{number}",
        "study_uid": f"1.2.{number}",
        "sop_instance_uid": f"1.{number}.{ord(side)}",
    }
    return ImageInfo(f"/data/{number}{side}", patient, laterality=side, view="CC", study_date=day, **own | fields)


EXAMS = [dicom("P1", 11), dicom("P1", 11, "R"), dicom("P2", 22), dicom("P2", 33, day="2022-01-15")]
LABELLED = {"11L": "b", "11R": "b", "22L": "d"}


def described(manifest):
    return [(info.patient_id, info.laterality, info.view) for info in manifest.images]


def test_rsna(matched):
    text = "site_id,patient_id,image_id,laterality,view,BIRADS,density\n"
    text += "1,10,4628,L,CC,0,B\n1,10,1459,R,MLO,1,\n1,7,9,L,CC,,C\n"
    assert matched(text, ["10/4628.dcm", "10/1459.dcm"]) == {"10/4628.dcm": "b", "10/1459.dcm": "-"}
    assert described(matched.manifest) == [("10", "L", "CC"), ("10", "R", "MLO")]
    assert "2 of the 3 rows" in matched.said
    assert "(column 'image_id')" in matched.said
    assert matched(text, ["10_4628.png", "7_9.png"]) == {"10_4628.png": "b", "7_9.png": "c"}


def test_vindr_has_no_patients(matched):
    text = "study_id,series_id,image_id,laterality,view_position,breast_birads,breast_density\n"
    text += "b8d273,s1,d8125a,L,CC,BI-RADS 2,DENSITY C\nb8d273,s1,290c65,R,MLO,BI-RADS 1,DENSITY D\n"
    assert matched(text, ["b8d273/d8125a.dicom", "b8d273/290c65.dicom"]) == {
        "b8d273/d8125a.dicom": "c",
        "b8d273/290c65.dicom": "d",
    }
    assert described(matched.manifest) == [("b8d273", "L", "CC"), ("b8d273", "R", "MLO")]
    assert "each exam counts as a woman" in matched.manifest.notes[-1]


def test_inbreast(matched):
    text = "Patient ID;Patient age;Laterality;View;Acquisition date;File Name;ACR;Bi-Rads\n"
    text += "removed;removed;R;CC;201001;22678622;4;1\nremoved;removed;L;MLO;201001;22678646.0;2;4a\n"
    names = ["22678622_61b13c_MG_R_CC_ANON.dcm", "22678646_61b13c_MG_L_ML_ANON.dcm"]
    assert matched(text, [ImageInfo(f"/data/{name}", "W1") for name in names]) == dict(zip(names, "db", strict=True))
    assert described(matched.manifest) == [("W1", "R", "CC"), ("W1", "L", "MLO")]


@pytest.mark.parametrize(
    "form", ["Mass_{}/1.{}/000000.dcm", "Mass_{}/07-20-2016-{}/1-1.dcm", "Mass_{}.png", "x/1.{1}/1-21.jpg"]
)
def test_cbis_ddsm_has_a_row_for_each_lesion_and_one_name_for_every_file(matched, form):
    rows = [
        ("P_1", 3, "LEFT", 1),
        ("P_1", 3, "LEFT", 1),
        ("P_2", 4, "RIGHT", 2),
        ("P_3", 0, "LEFT", 3),
        ("P_4", 1, "LEFT", 4),
    ]
    text = "patient_id,breast_density,left or right breast,image view,assessment,image file path,ROI mask file path\n"
    text += "".join(
        f'{p},{d},{s},CC,5,Mass_{p}_CC/1.{n}/000000.dcm,"Mass_{p}_CC_1/000001.dcm\n"\n' for p, d, s, n in rows
    )
    files = [form.format(f"P_{n}_CC", n) for n in (1, 2, 3)]
    assert matched(text, [*files, "Mass_P_1_CC_1/2.1/000000.dcm"]) == dict(zip(files, "cd-", strict=True))
    assert described(matched.manifest)[1] == ("P_2", "R", "CC")
    assert "Row 5 has the density 0" in matched.manifest.notes[0]


def test_embed_has_a_row_for_each_finding(matched):
    text = "empi_anon,acc_anon,side,asses,tissueden\nP1,11,,N,2.0\nP1,11,L,B,2.0\nP2,22,B,A,4.0\nP2,33,,N,5.0\n"
    assert matched(text, EXAMS) == LABELLED | {"33L": "-"}
    assert {info.laterality for info in matched.manifest.images} == {None}


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("Export of March\n\nAccession Number;Breast Density\n0011;B\n22;d\n44;a\n", "accession number"),
        ("StudyInstanceUID,density\n1.2.11,2\n1.2.22,4\n", "study UID"),
        ("SOP Instance UID,ACR\n1.11.76,II\n1.11.82,II\n1.22.76,IV\n", "SOP instance UID"),
        ("MRN,Exam Date,Density\nP1,4 March 2024,b\nP2,2024-03-04 09:30,d\nP2,2020-01-01,a\n", "patient and the date"),
    ],
)
def test_each_key_of_a_ris(matched, text, wording):
    assert matched(text, EXAMS) == LABELLED
    assert f"by {wording}" in matched.said


def test_columns_can_be_named(matched):
    assert matched("Nr,Dichte\n11,b\n22,d\n", EXAMS, labels_on="nr", density_column="Dichte") == LABELLED
    assert matched("patient,density\nP1,b\nP2,d\n", EXAMS[:3], labels_on="patient") == LABELLED
    assert matched("patient,date,density\nP1,04/03/2024,b\nP2,04/03/2024,d\n", EXAMS, date_order="dmy") == LABELLED


def test_a_row_for_each_breast_labels_that_breast(matched):
    assert matched("accession,side,density\n11,left,b\n11,right,c\n", EXAMS) == {"11L": "b", "11R": "c"}


def test_the_patient_tells_files_of_one_name_apart(matched):
    files = ["P1/L_CC.png", "P2/L_CC.png"]
    assert matched("patient,file,density\nP2,L_CC.png,d\nP1,L_CC.png,b\n", files) == dict(zip(files, "bd", strict=True))
    assert matched("file,density\nP2\\L_CC.png,d\nP3\\L_CC.png,b\n", files) == {files[1]: "d"}


def test_reports_give_labels_and_those_without_are_listed(matched):
    text = "accession,Befund\n11,There are scattered areas of fibroglandular density. BI-RADS 4\n"
    text += "22,The breasts are extremely dense.\n33,Negative for Mrs Doe. BI-RADS 1\n"
    assert matched(text, EXAMS) == LABELLED | {"33L": "-"}
    assert "Row 4 has a report that gives no density" in matched.manifest.notes[0]
    assert "Doe" not in repr(matched.manifest)
    assert matched(text + "22,Addendum: the breasts are heterogeneously dense.\n", EXAMS)["22L"] == "-"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("accession,density\n11,b\n11,c\n", {}, "Rows 2, 3 give one exam different labels"),
        ("accession,patient,density\n11,P1,b\n22,P7,c\n", {}, "Row 3 is of patient p7, and its image of p2"),
        ("accession,study_uid,density\n11,1.2.22,b\n22,1.2.11,c\n", {}, "but by accession number"),
        ("patient,date,density\nP1,04/03/2024,b\n", {}, "ambiguous"),
        ("patient,density\nP2,b\n", {"labels_on": "patient"}, "exams of 2 days"),
        ("patient,density\nP1,b\n", {}, "--labels-on names the column"),
        ("accession,density\n1.1E+01,b\n", {}, "rounded"),
        ("accession,density\n99,b\n", {}, "No row .* matches any of the 4 images"),
        ("accession,BIRADS,Age\n11,2,50\n", {}, "Its columns are: accession, BIRADS, Age.*0-6 assessment"),
        ("accession,BI-RADS\n11,2\n", {"density_column": "BI-RADS"}, "0-6 assessment"),
        ("accession,ACR\n11,2\n22,5\n", {}, "may be the 0-6 assessment"),
        ("accession,density\n11,0\n22,3\n", {}, "count from 0"),
        ("accession,ACR,density\n11,2,c\n", {}, "--density-column chooses"),
        ("accession,density\n11,b\n", {"density_column": "x"}, "no columns called 'x'"),
        ("number,density\n11,b\n", {}, "Its columns seem to be: number, density"),
    ],
)
def test_what_is_in_doubt_is_refused(matched, text, options, message):
    with pytest.raises(MammoDensityError, match=f"(?s){message}"):
        matched(text, EXAMS, **options)


def test_a_name_of_several_files_and_a_number_of_several_women_are_refused(matched):
    with pytest.raises(MammoDensityError, match="Row 2 matches 2 files"):
        matched("file,density\nL_CC.png,b\n", ["P1/L_CC.png", "P2/L_CC.png"])
    with pytest.raises(MammoDensityError, match="the images of 2 patients"):
        matched("accession,density\n11,b\n", [EXAMS[0], dicom("P2", 11, "R")])


@pytest.mark.parametrize("seed", range(5))
def test_no_order_or_loss_of_rows_and_files_gives_an_image_anothers_label(matched, seed):
    draw = random.Random(seed)
    truth = {f"P{n}/{year}/{side}_CC.png": draw.choice("abcd") for n in range(9) for year in (20, 22) for side in "LR"}
    rows, files = (draw.sample(sorted(truth), 25) for _ in range(2))
    text = "file path,density\n" + "".join(f"old/{row},{truth[row]}\n" for row in rows)
    assert matched(text, files) == {name: truth[name] for name in {*rows} & {*files}}


def test_a_table_of_a_header_alone_is_not_said_to_lack_the_density(matched):
    with pytest.raises(MammoDensityError, match="has no rows under its header"):
        matched("Accession No,Breast Density\n", EXAMS)

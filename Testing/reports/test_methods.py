from dataclasses import replace

from MammoDensityLib import analyze
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.reports.methods import flow, methods
from MammoDensityLib.reports.overview import survey
from MammoDensityLib.results import Skipped
from MammoDensityLib.version import __version__
from Testing.reports.examples import exam, image, result


def test_the_flow_accounts_for_every_file_and_exam():
    copies = [Skipped(f"{n}.dcm", f"is a duplicate of /data/{n}/a.dcm") for n in range(3)]
    whole = result(
        exam(),
        exam(image(), image("R", unfamiliar=True, weight=0), id="E2"),
        exam(image(unfamiliar=True), patient_id="P2"),
        exam(patient_id=None),
        skipped=(*copies, Skipped("notes.txt", "is no image")),
    )
    stages = flow(whole, survey(whole.exams), None)
    assert [(stage.count, dict(stage.left_out)) for stage in stages] == [
        (11, {"is a duplicate of …": 3, "is no image": 1}),
        (7, {"unfamiliar, in an exam that has other images": 1}),
        (6, {}),
        (4, {"all its images are unfamiliar": 1}),
        (3, {"without a patient ID": 1}),
        (1, {}),
    ]


def test_the_methods_cite_only_what_was_used():
    whole = result(replace(exam(), vas=None))
    whole = replace(whole, model=replace(whole.model, hashes={"birads": "ab12"}))
    text = methods(whole, survey(whole.exams), None)
    for part in (__version__, "model toy, version 7", "site profile Site A", "calibrated on 200 women", "Matthews"):
        assert part in text
    assert "Squires" not in text
    assert "VAS" not in text


def test_a_studys_report_says_how_each_womans_images_were_chosen(tmp_path):
    paths = [write_exam(tmp_path / str(seed), seed=seed, rows=200)[:2] for seed in range(2)]
    first, _ = (each.patient_id for each in analyze([*paths[0], *paths[1]], workers=0).exams)
    (tmp_path / "women.csv").write_text(f"patient_id,side\n{first},L\nnobody,R\n")
    study = {"join": tmp_path / "women.csv", "opposite": "side", "views": "CC", "exam": "last"}
    analyze([*paths[0], *paths[1]], workers=0, html=tmp_path / "report.html", **study)
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "her last exam, using the breast opposite the side in side (without one, both) and the CC view." in text
    assert 'of no woman in the sheet<td class="number">1' in text
    assert 'Women in the study<th class="number">2' in text
    assert 'no analysed image has this ID<td class="number">1' in text
    assert 'Women with numbers<th class="number">1' in text

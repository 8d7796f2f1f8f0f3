import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from MammoDensityLib import analyze
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.reports.gallery import write_gallery
from MammoDensityLib.results import Area, BreastResult, Change
from MammoDensityLib.tissue.label_image import DENSE, SEGMENTS
from Testing.reports.browser import screenshot
from Testing.reports.examples import exam, image, result


def area(percent):
    return Area(None, None, None, percent)


def woman(name, percents=(30, 30, 30, 30), **fields):
    """Her VAS is 31."""
    views = zip("RRLL", ("CC", "MLO") * 2, percents, strict=True)
    images = [image(side, view, area=area(percent), pixel_hash=name + side + view) for side, view, percent in views]
    breasts = [
        BreastResult(side, None, None, area(np.mean(percents[at : at + 2]))) for side, at in (("R", 0), ("L", 2))
    ]
    return exam(*images, patient_id=name, area=area(np.mean(percents)), breasts=breasts, **fields)


def written(folder, *exams):
    write_gallery(result(*exams), folder, lambda exam, image: folder / "pictures" / f"{image.pixel_hash}.jpg")
    return folder


def women_on(page):
    return re.findall(r"<h2>(.*?) <small>", page.read_text(encoding="utf-8"))


def test_faults_come_first_and_then_the_widest_gaps(tmp_path):
    odd = [
        woman("fault", review=("It runs off",), review_codes=("cut_off",)),
        woman("changed", change=Change("E0", 365, None, None, 40, None, 10)),
        woman("views", (8, 52, 30, 30)),
        woman("vas", (80, 80, 80, 80)),
        woman("breasts", (20, 20, 40, 40)),
    ]
    page = written(tmp_path, *(woman(f"plain{n}") for n in range(9)), *odd[::-1]) / "index.html"
    assert women_on(page)[:5] == [each.patient_id for each in odd]
    text = page.read_text(encoding="utf-8")
    assert "With a fault or an oddity: 5." in text
    assert "The breasts differ: 20% and 40% dense" in text


def test_every_exam_is_on_one_page_and_a_smaller_cohort_leaves_no_page_behind(tmp_path):
    exams = [woman(f"<i>{n}") for n in range(60)]
    pages = [written(tmp_path, *exams) / "index.html", *tmp_path.glob("page-*")]
    assert sorted(name for page in pages for name in women_on(page)) == sorted(f"&lt;i&gt;{n}" for n in range(60))
    for page, anchor, name in re.findall(r'"([^"#]+)#([^"]+)">(.*?)<', (tmp_path / "by-id.gallery.html").read_text()):
        assert f'id="{anchor}">\n  <h2>{name} ' in (tmp_path / page).read_text(encoding="utf-8")
    assert [path.name for path in written(tmp_path, *exams[:30]).glob("page-*")] == ["page-2.gallery.html"]


def test_the_audit_is_the_same_whatever_the_order_and_the_results(tmp_path):
    exams = [woman(f"w{n}") for n in range(200)]
    drawn = women_on(written(tmp_path, *exams) / "audit.gallery.html")
    others = [replace(each, area=area(n % 90)) for n, each in enumerate(exams[::-1])]
    assert women_on(written(tmp_path, *others) / "audit.gallery.html") == drawn
    assert len(set(drawn)) == 50
    assert {int(name[1:]) // 40 for name in drawn} == {0, 1, 2, 3, 4}


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        write_exam(f"all/{seed}", seed=seed, rows=200)
    return analyze("all", gallery="all/gallery", workers=0)


def test_a_run_draws_only_what_is_missing_and_does_not_read_its_own_gallery(cohort):
    pictures = {path: path.stat().st_mtime_ns for path in sorted(Path("all/gallery/pictures").iterdir())}
    assert len(pictures) == 8
    next(iter(pictures)).unlink()
    assert analyze("all", gallery="all/gallery", workers=0) == cohort
    assert [path.stat().st_mtime_ns == stamp for path, stamp in pictures.items()] == [False] * 4 + [True] * 4
    for section in Path("all/gallery/index.html").read_text(encoding="utf-8").split("<h2>")[1:]:
        sources = re.findall(r'<img src="pictures/([^_]+)_', section)
        assert sources == [section.partition(" <")[0]] * 4, "each picture is under its own woman"


def test_a_page_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "index.html").write_text("<h1>My site</h1>")
    with pytest.raises(MammoDensityError, match="--gallery would overwrite"):
        analyze(tmp_path / "none.dcm", gallery=tmp_path)


def test_a_browser_shows_the_outlines_also_after_the_folder_has_moved(cohort, tmp_path):
    moved = Path("all/gallery").rename("a gallery #2")
    screenshot(moved / "index.html", tmp_path / "seen.png")
    seen = np.asarray(Image.open(tmp_path / "seen.png").convert("RGB"), dtype=int)
    assert (abs(seen - SEGMENTS[DENSE].colour).max(axis=2) < 45).sum() > 2000

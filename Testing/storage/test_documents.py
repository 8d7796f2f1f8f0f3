import pytest

from MammoDensityLib import MammoDensityError, Result
from MammoDensityLib.profile.site_profile import read_profile
from MammoDensityLib.storage.atomic import atomic_path


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(MammoDensityError, match="format version 2, and this release reads up to 1"):
        Result.from_dict({"format_version": 2})


@pytest.mark.parametrize("document", [[], {}, {"format_version": "1"}, {"format_version": 1, "model": {"name": 3}}])
def test_another_kind_of_document_is_refused(document):
    with pytest.raises(MammoDensityError, match="damaged or is another kind"):
        Result.from_dict(document)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_scrap(tmp_path):
    target = tmp_path / "result.json"
    target.write_text("old")
    with pytest.raises(MammoDensityError, match=r"Cannot write .*No space"), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_every_wrong_key_of_a_document_is_named_with_the_way_to_it():
    document = {"format_version": 1, "model": {"name": 3, "profile": None}, "exams": [], "skipped": [{"path": "a"}]}
    with pytest.raises(MammoDensityError) as caught:
        Result.from_dict(document)
    for problem in "model: version is missing", "model: name: expected str, found 3", "skipped: reason is missing":
        assert problem in str(caught.value)


def test_a_file_that_is_nested_too_deeply_is_refused(tmp_path):
    (tmp_path / "site.json").write_text("[" * 100_000)
    with pytest.raises(MammoDensityError, match="Cannot read the site profile"):
        read_profile(tmp_path / "site.json")

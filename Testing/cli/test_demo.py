from MammoDensityLib.cli import main


def test_the_demo_says_that_it_is_synthetic_then_analyses_and_keeps_the_files(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "new folder"), "--workers", "1"]) == 0
    shown = capsys.readouterr().out
    assert shown.index("SYNTHETIC") < shown.index("BI-RADS") < shown.index("Research use only")
    assert "4 images" in shown
    assert "UNFAMILIAR" not in shown
    assert len(list((tmp_path / "new folder").glob("*.dcm"))) == 4


def test_a_folder_that_cannot_be_written_is_a_message(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--out", str(tmp_path / "file")]) == 1
    assert "Cannot write" in capsys.readouterr().err

import sys

from MammoDensityLib import progress


def test_a_log_gets_a_line_now_and_then_whose_estimate_ignores_resumed_work(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress, "monotonic", lambda: now)
    with progress.progress_bar("Analysing") as show:
        for now in range(0, 61, 10):
            show(1000 + now, 5000)
    assert capsys.readouterr().err.splitlines() == [
        "Analysing: 1,030 of 5,000 images, 1:06:10 left",
        "Analysing: 1,060 of 5,000 images, 1:05:40 left",
    ]


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.progress_bar("Analysing") as show:
        show(2, 8)
    out, err = capsys.readouterr()
    assert out == "" and "Analysing:  25%" in err and "2 of 8 images" in err

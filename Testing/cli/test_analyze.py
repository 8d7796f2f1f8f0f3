import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from MammoDensityLib.cli import main
from MammoDensityLib.cohort import to_files
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.pipeline.support import has_ended, wait_until, write_pictures

EVERY_OUTPUT = "--csv t.csv --json t.json --csv-images i.csv --html t.html --sr . --evidence pictures"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def analyze(*arguments):
    return main(["analyze", *map(str, arguments)])


def rows(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text(encoding="utf-8-sig"))))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_every_output_written_among_the_images_leaves_the_next_table_as_it_was(capsys):
    write_exam("exam", rows=128)
    write_pictures(Path("exports"), 1)
    Path("notes.txt").write_text("no image")
    assert analyze(".", *EVERY_OUTPUT.split()) == 0
    assert "No structured report for 1 file" in capsys.readouterr().err
    first = files()
    assert [len(rows(name)) for name in ("t.csv", "i.csv", "t.skipped.csv")] == [2, 6, 1]
    assert [sum(name.endswith(end) for name in first) for end in (".density-sr.dcm", ".evidence.png")] == [1, 5]

    Path(f".{'0' * 32}.partial.csv").write_text("left by a kill")
    assert analyze(".", *EVERY_OUTPUT.split()) == 0
    assert "Resuming: 5 of 5 images are already in t.journal.jsonl" in capsys.readouterr().err
    for name in ("t.csv", "i.csv", "t.skipped.csv", "t.json", "t.html"):
        assert Path(name).read_bytes() == first[name]


def test_a_manifest_the_level_and_the_read_out_reach_the_table():
    write_pictures(Path("in"), 2)
    Path("in/table.csv").write_text("path,Patient Id,site\n0.png,007,north\n1.png,007,north\ngone.png,008,south\n")
    assert analyze("--manifest", "in/table.csv", "--csv", "out/t.csv", "--level", 0.8, "--readout", "gamma") == 0
    [row] = rows("out/t.csv")
    wanted = {"patient_id": "007", "images": "2", "site": "north", "set_level": "0.8", "vas_readout": "gamma"}
    assert {name: row[name] for name in wanted} == wanted
    assert sorted(path.name for path in Path("out").iterdir()) == ["t.csv", "t.skipped.csv"]


def test_nothing_analysed_exits_non_zero_with_the_cause_and_force_overrides_it(data, capsys):
    scout = data / "dicom" / "hologic-stereo-scout.dcm"
    assert analyze(scout, "--json", "result.json") == 1
    out, err = capsys.readouterr()
    assert out == "" and "No exam was analysed" in err and "biopsy" in err
    document = json.loads(Path("result.json").read_bytes())
    assert (document["exams"], len(document["skipped"])) == ([], 1)
    assert analyze(scout, "--force") == 0
    assert "analysed on request" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give either files and folders, or --manifest"),
        ("in --manifest t.csv", "Give either files and folders, or --manifest"),
        ("absent --csv out.csv", "absent: does not exist"),
        ("empty", "is a folder with no files"),
        ("--manifest absent.csv", "absent.csv"),
        ("in --level 90", "level"),
        ("in --level nan", "level"),
        ("in --workers -1", "workers must be from 0 to 64"),
        ("in --workers 100000", "workers must be from 0 to 64"),
        ("in --device tpu", "tpu"),
        ("in --device cuda:99", "cuda:99"),
        ("in --model empty", "not a model folder"),
        ("in --profile in/0.png", "Cannot read the site profile"),
        ("in --readout logistic", "logistic"),
        ("in --json empty", "found a folder"),
        ("in --json in/0.png/result.json", "Cannot write in/0.png/result.json"),
        ("in --sr in/0.png", "Cannot write in/0.png"),
        ("in --json in/0.png", "--json would overwrite in/0.png, which is not an earlier output"),
        ("--manifest t.csv --csv t.csv", "--csv would overwrite the input t.csv"),
        ("--manifest t.csv --html in/../t.csv", "--html would overwrite the input t.csv"),
        ("t.csv --csv t.csv", "--csv would overwrite t.csv"),
        ("in --json out --csv out", "would both write"),
        ("in --json out --sr out/reports", "would both write"),
        ("in --csv out.csv --csv-images out.skipped.csv", "would both write"),
    ],
)
def test_a_mistake_is_explained_and_touches_no_file(arguments, message, capsys):
    Path("in").mkdir()
    Path("empty").mkdir()
    Path("in/0.png").write_bytes(b"\x89PNG\0")
    Path("t.csv").write_text("path\nin/0.png\n")
    before = files()
    assert analyze(*arguments.split()) == 1
    assert message in capsys.readouterr().err.replace("\\", "/")
    assert files() == before


def test_an_image_that_is_text_is_not_overwritten_either(capsys):
    header = "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 16 16\nencoding: ascii\n\n"
    Path("image.nrrd").write_text(header + "1 " * 256)
    assert analyze(".", "--json", "image.nrrd") == 1
    assert "--json would overwrite image.nrrd, which is not an earlier output" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("in --csv in/t.csv", "woman,born\n1,1950\n", "--csv would overwrite in/t.csv"),
        ("in --html in/t.csv", "notes", "--html would overwrite in/t.csv"),
        ("in/0.png --csv in/t.csv", "Our study\n\nID;Density\n1;b\n", "which is not an earlier output"),
        ("in --csv in/t.csv", "\ufeffexam_id,model,model_version,notice,density\r\n", "which is not an earlier output"),
    ],
)
def test_a_users_own_table_is_not_overwritten(arguments, text, message, capsys):
    write_pictures(Path("in"), 1)
    Path("in/t.csv").write_text(text, encoding="utf-8")
    before = files()
    assert analyze(*arguments.split()) == 1
    assert message in capsys.readouterr().err.replace("\\", "/")
    assert files() == before


@pytest.mark.parametrize("name", ["other.png", "0.png"])
def test_adapt_overwrites_no_image_whether_or_not_the_table_lists_it(name, capsys):
    write_pictures(Path(), 2)[1].rename("other.png")
    Path("t.csv").write_text("path,patient_id,density\n0.png,1,b\n")
    before = files()
    assert main(["adapt", "--manifest", "t.csv", "--out", name]) == 1
    assert f"--out would overwrite {name}" in capsys.readouterr().err
    assert files() == before


def test_an_earlier_output_that_the_shell_lists_among_the_inputs_is_written_again():
    write_pictures(Path(), 1)
    assert analyze("0.png", "--csv", "t.csv") == analyze("0.png", "t.csv", "--csv", "t.csv") == 0
    assert not Path("t.skipped.csv").exists()


def test_the_folder_of_structured_reports_holds_only_dicom(capsys):
    for seed in range(2):
        write_exam(f"in/{seed}", rows=128, seed=seed)
    assert analyze("in", "--sr", "reports") == analyze("in", "--sr", "reports") == 0
    assert "Resuming: 8 of 8" in capsys.readouterr().err
    assert [path.read_bytes()[128:132] for path in Path("reports").iterdir()] == [b"DICM"] * 2


def test_an_output_that_fails_after_the_work_loses_no_other(monkeypatch, capsys):
    write_pictures(Path("in"), 1)
    run = Pipeline.stream

    def run_and_block_two_outputs(*arguments, **options):
        Path("t.json").mkdir()
        Path("pictures").touch()
        return run(*arguments, **options)

    monkeypatch.setattr(Pipeline, "stream", run_and_block_two_outputs)
    monkeypatch.setattr(to_files, "write_csv", lambda *_: 1 / 0)
    assert analyze("in", "--csv", "t.csv", "--json", "t.json", "--html", "t.html", "--evidence", "pictures") == 1
    out, err = capsys.readouterr()
    assert all(text in err for text in ("Cannot write t.csv", "Cannot write t.json", "Cannot draw the evidence"))
    assert "BI-RADS" in out and "BI-RADS" in Path("t.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_an_output_is_written_through_a_link():
    Path("notes.txt").write_text("no image")
    Path("target.json").touch()
    Path("link.json").symlink_to("target.json")
    analyze("notes.txt", "--json", "link.json")
    assert Path("link.json").is_symlink() and json.loads(Path("target.json").read_bytes())["skipped"]


def test_a_name_that_the_terminal_cannot_encode_is_escaped(monkeypatch):
    write_pictures(Path(), 1)[0].rename("乳房.png")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert analyze(".") == 0
    assert rb"Exam \u4e73\u623f.png" in sys.stdout.buffer.getvalue()


STALLING_COMMAND = f"""
import signal, sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from MammoDensityLib import cli
from MammoDensityLib.pipeline import pipeline
from Testing.pipeline.support import FaultyDecoder
pipeline.Decoder = FaultyDecoder
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
sys.exit(cli.main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("stop", "status", "said"), [("SIGINT", 130, b"mammodensity: interrupted\n"), ("SIGKILL", -9, b"")]
)
def test_after_a_stop_the_same_command_gives_the_table_of_an_unbroken_run(stop, status, said, capsys):
    write_pictures(Path("in"), 4)[2].rename("in/2-hang.png")
    journal = Path("t.journal.jsonl")
    arguments = [sys.executable, "-c", STALLING_COMMAND, "analyze", "in", "--csv", "t.csv"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as command:
        wait_until(lambda: journal.exists() and journal.read_bytes().count(b"\n") == 2)
        workers = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(getattr(signal, stop))
        assert command.communicate()[1].endswith(said)
    assert workers and command.returncode == status and not Path("t.csv").exists()
    wait_until(lambda: all(has_ended(worker.pid) for worker in workers), seconds=20)

    assert analyze("in", "--csv", "t.csv") == analyze("in", "--csv", "unbroken.csv") == 0
    assert capsys.readouterr().err.startswith("Resuming: 2 of 4 images")
    assert Path("t.csv").read_bytes() == Path("unbroken.csv").read_bytes()


@pytest.mark.parametrize(("arguments", "unused"), [("--help", "numpy"), ("analyze absent", "torch")])
def test_help_and_mistakes_do_not_wait_for_heavy_imports(arguments, unused):
    script = "import atexit, sys, MammoDensityLib.cli as cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    run = subprocess.run([sys.executable, "-c", script, *arguments.split()], capture_output=True, text=True)
    assert "Traceback" not in run.stderr
    assert {"argparse", unused} & {*run.stdout.split()} == {"argparse"}

import json

from experiments.matthews import main
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.models.bundle import read_bundle
from Testing.training.support import write_rows


def test_the_experiment_trains_on_one_table_and_measures_the_other(small, rows, tmp_path, capsys):
    (tmp_path / "cbis-ddsm").mkdir()
    write_rows(tmp_path / "cbis-ddsm" / "train.csv", rows[:48:2])
    write_rows(tmp_path / "cbis-ddsm" / "test.csv", rows[48:88:4])

    assert main([str(tmp_path), "--out", str(tmp_path / "run"), "--epochs", "1", "--workers", "0"]) == 0

    figures = json.loads((tmp_path / "run" / "figures.json").read_text())
    assert figures["patients"] == 10
    assert f"| Accuracy | {figures['accuracy']['value']:.2f}" in capsys.readouterr().out
    fitted_on = read_bundle(tmp_path / "run" / "model").training_data.pixel_hashes
    assert set(fitted_on) == {read_mammogram(row["path"]).pixel_hash for row in rows[:48:2]}

import pytest

from MammoDensityLib.errors import MammoDensityError
from Testing.training.support import recipe_of, train
from training.fits.papers.recipe import PaperRecipe
from training.recipe import read_recipe


def test_matthews_has_the_values_of_appendix_e1():
    recipe = recipe_of("matthews")
    assert (recipe.architecture, recipe.pretrained, recipe.size) == ("preact-resnet34-gn", False, (416, 320))
    assert (recipe.learning_rate, recipe.weight_decay, recipe.batch_size) == (1e-4, 1e-3, 256)
    assert (recipe.epochs, recipe.epoch_images, recipe.class_shares) == (100, 100_000, (0.1, 0.4, 0.4, 0.1))
    assert recipe.gradient_checkpointing


@pytest.mark.parametrize("head", ["regression", "classification", "ordinal"])
def test_the_squires_recipes_differ_only_in_the_head(head):
    recipe = recipe_of(f"squires-{head}")
    assert (recipe.name, recipe.head) == (f"squires-{head}", head)
    assert (recipe.architecture, recipe.pretrained, recipe.preprocessing) == ("resnet18", True, "squires")
    assert (recipe.size, recipe.batch_size, recipe.epochs, recipe.weight_decay) == ((640, 512), 16, 20, 0)


def test_a_file_changes_the_keys_of_its_base(tmp_path):
    path = tmp_path / "ours.toml"
    path.write_text('base = "squires-ordinal"\nepochs = 3\nlicence = "CC BY 4.0"\n', encoding="utf-8-sig")
    expected = recipe_of("squires-ordinal", name="ours", epochs=3, licence="CC BY 4.0")
    assert PaperRecipe.checked(read_recipe(str(path))) == expected


def test_every_wrong_key_is_named_at_once():
    keys = read_recipe("matthews") | {"learning_rte": 1, "zebra": 1, "epochs": 0, "size": [64], "batch_size": True}
    del keys["head"]
    with pytest.raises(MammoDensityError) as refusal:
        PaperRecipe.checked(keys | {"weight_decay": float("nan"), "pretrained": True})
    for expected in (
        "head is missing",
        "unknown key 'learning_rte'; did you mean learning_rate?",
        "unknown key 'zebra'; the keys are name, fit,",
        "epochs must be a whole number from 1",
        "size must be 2 values",
        "batch_size must be a whole number",
        "weight_decay must be a number of at least 0; found nan",
        "only resnet18 has published weights",
    ):
        assert expected in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "give a TOML file or one of .*matthews"),
        ("epochs: 3", "as TOML"),
        ('base = "mathews"', "found 'mathews'"),
    ],
)
def test_a_recipe_that_cannot_be_read_says_why(tmp_path, text, message):
    if text:
        (tmp_path / "ours.toml").write_text(text)
    with pytest.raises(MammoDensityError, match=message):
        read_recipe(str(tmp_path / "ours.toml"))


@pytest.mark.parametrize(
    ("base", "key", "message"),
    [
        ("default", "ridge = 0.5", "unknown key 'ridge'"),
        ("default", 'fit = "frozen"', "ridge is missing"),
        ("default-1", 'non_commercial = ["ours"]', "unknown key 'non_commercial'"),
    ],
)
def test_a_key_that_the_base_lacks_is_refused_and_selects_no_other_fit(tmp_path, capsys, base, key, message):
    (tmp_path / "ours.toml").write_text(f'base = "{base}"\n{key}')
    assert train(tmp_path / "ours.toml", "table.csv", tmp_path / "model") == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("fit", ['"frozn"', '["frozen"]', "1"])
def test_an_unknown_fit_is_refused_with_the_known_ones(tmp_path, capsys, fit):
    (tmp_path / "ours.toml").write_text(f"fit = {fit}")
    assert train(tmp_path / "ours.toml", "table.csv", tmp_path / "model") == 1
    assert "must be one of gradient, frozen" in capsys.readouterr().err

import pytest

from tcl_absa.training.recipes import Recipe, load_recipe, parse_settings
from tcl_absa.training.record import as_recorded

WEIGHTS = ("orthogonal_weight", "syn_sem_weight", "sem_syn_weight", "key_phrase_weight")


@pytest.mark.parametrize("name", ["paper-glove", "paper-bert", "small", "base", "large"])
def test_built_in_recipes_survive_the_run_record(name):
    recipe = load_recipe(name)
    assert Recipe.from_dict(recipe.to_dict()) == recipe
    assert recipe.model["finds_aspects"] == recipe.model["residual"] == (not name.startswith("paper"))


def test_a_file_extends_another_with_values_per_dataset(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "paper-glove"\nepochs = 3\n[datasets.lap14]\nepochs = 4\n')
    (tmp_path / "b.toml").write_text('extends = "a.toml"\ndropout = 0\n')
    recipe = load_recipe(str(tmp_path / "b.toml"), "lap14")
    assert [recipe.model[name] for name in WEIGHTS] == [0.5, 0.7, 0.7, 0.8]
    assert (recipe.name, recipe.epochs, recipe.model["dropout"]) == ("b", 4, 0.0)
    changed = recipe.changed(parse_settings(["learning_rate=1e-3", "residual=True", "encoder=a/b", "epochs=2"]))
    assert (changed.learning_rate, changed.model["residual"], changed.encoder, changed.min_steps) == (
        1e-3,
        True,
        "a/b",
        0,
    )


@pytest.mark.parametrize(
    ("setting", "prefix"), [("encoder", ""), ("parser", ""), ("vectors", ""), ("vectors", "spacy:")]
)
def test_a_recorded_recipe_holds_no_local_path(setting, prefix, tmp_path):
    for given, recorded in [(tmp_path / "mine", "mine"), ("owner/name", "owner/name")]:
        recipe = load_recipe("small").changed({setting: f"{prefix}{given}"})
        assert getattr(as_recorded(recipe), setting) == prefix + recorded


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("epoch = 3", "Did you mean epochs"),
        ("epochs = 1.5", "whole number"),
        ("epochs = 0", "at least 1"),
        ("learning_rate = nan", "0 or more"),
        ('optimizer = "sgd"', "adamw, adam"),
        ("dropout = 2", "below 1"),
        ("format_version = 2", "format 2"),
        ('extends = "a.toml"', "extends itself"),
        ("epochs =", "not valid"),
    ],
)
def test_a_bad_recipe_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.toml").write_text(content)
    with pytest.raises(ValueError, match=message):
        load_recipe(str(tmp_path / "a.toml"))


def test_a_misspelt_dataset_table_is_an_error(tmp_path):
    (tmp_path / "a.toml").write_text('epochs = 3\n[datasets.rest14]\nepochs = 5\n[datasets."me/lap15"]\nepochs = 6')
    assert [load_recipe(str(tmp_path / "a.toml"), name).epochs for name in ("rest14", "lap14")] == [5, 3]
    (tmp_path / "a.toml").write_text("[datasets.Lap4]\nepochs = 4")
    with pytest.raises(ValueError, match=r"\[datasets.Lap4\]. Did you mean lap14"):
        load_recipe(str(tmp_path / "a.toml"), "twitter")


def test_a_recipe_with_a_dropped_setting_still_loads(tmp_path, capsys):
    (tmp_path / "a.toml").write_text("epochs = 3\nneutral_bias = { mams = 1.5 }")
    assert load_recipe(str(tmp_path / "a.toml")).epochs == 3 and "no longer" in capsys.readouterr().err

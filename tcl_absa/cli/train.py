"""`prepare` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ..console import say
from . import options as o

if TYPE_CHECKING:
    from ..preparation import DataChoice
    from ..recipes import Recipe

RecipeName = Annotated[
    str | None, Option(metavar="NAME|FILE", help="small, base (the default), large, paper-glove, paper-bert or a file.")
]
TrainFile = Annotated[Path | None, Option("--train", help="A labelled file.")]
DevFile = Annotated[Path | None, Option("--dev", help="A labelled file to choose the epoch on; else 10% of --train.")]
Vectors = Annotated[str | None, Option(metavar="FILE", help="For paper-glove: GloVe text, or spacy:en_core_web_lg.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one value of the recipe.")]


def data_choice(given: dict[str, Any], **files: Path | None) -> "DataChoice":
    """The data that a command's options name."""
    from preprocessing.examples import ReadOptions

    from ..preparation import DataChoice

    names = [name.strip() for name in (given["dataset"] or "").split(",") if name.strip()]
    return DataChoice(
        datasets=list(dict.fromkeys(names)),
        files={split: path for split, path in files.items() if path is not None},
        data_dir=given["data_dir"] and Path(given["data_dir"]),
        options=ReadOptions(**{name: given[name] for name in ReadOptions.__dataclass_fields__}),
        token=given["token"],
    )


def _changed(recipe: "Recipe", settings: list[str] | None, **shortcuts: Any) -> "Recipe":
    from ..recipes import parse_settings

    given = {name: value for name, value in shortcuts.items() if value is not None}
    return recipe.changed(parse_settings(settings or []) | given)


def prepare(
    context: Context,
    output: Annotated[Path, Option(help="The folder to write.")],
    recipe: RecipeName = None,
    dataset: o.Datasets = None,
    train_file: TrainFile = None,
    dev_file: DevFile = None,
    vectors: Vectors = None,
    settings: Settings = None,
    data_dir: o.DataDir = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    label_column: o.LabelColumn = None,
    start_column: o.StartColumn = None,
    end_column: o.EndColumn = None,
    sheet: o.Sheet = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    overwrite: o.Overwrite = False,
    token: o.Token = None,
) -> None:
    """Save features, to train on a host that has no spaCy or `datasets`."""
    o.require_one({"--dataset": dataset, "--train": train_file})
    if train_file is None:
        o.refuse("without --train", {"--dev": dev_file})
    from preprocessing.atomic import check_output_folder
    from preprocessing.feature_files import FEATURE_FILES

    from ..preparation import prepare_features
    from ..recipes import load_recipe

    chosen = _changed(load_recipe(recipe or "base", dataset), settings, vectors=vectors)
    check_output_folder(output, overwrite=overwrite, own=FEATURE_FILES)
    prepare_features(data_choice(context.params, train=train_file, dev=dev_file), chosen).save(output)
    say(f"Saved the features to {output}.")


def train(
    context: Context,
    output: Annotated[Path, Option(help="The checkpoint folder to write.")],
    recipe: RecipeName = None,
    dataset: o.Datasets = None,
    train_file: TrainFile = None,
    dev_file: DevFile = None,
    features: Annotated[Path | None, Option(help="The output of `prepare`.")] = None,
    start_from: Annotated[str | None, Option("--from", metavar="CHECKPOINT", help="Fine-tune this checkpoint.")] = None,
    vectors: Vectors = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed repeats a run.")] = 0,
    epochs: Annotated[int | None, Option(min=1, help="Train for exactly this many epochs.")] = None,
    settings: Settings = None,
    resume: o.Resume = False,
    overwrite: o.Overwrite = False,
    push_to_hub: Annotated[str | None, Option(metavar="REPO", help="Push the checkpoint to this repository.")] = None,
    public: o.Public = False,
    log_with: Annotated[list[str] | None, Option(help="An Accelerate tracker, such as tensorboard.")] = None,
    data_dir: o.DataDir = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    label_column: o.LabelColumn = None,
    start_column: o.StartColumn = None,
    end_column: o.EndColumn = None,
    sheet: o.Sheet = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Train or fine-tune a checkpoint. Several datasets can be joined with commas."""
    o.require_one({"--dataset": dataset, "--train": train_file, "--features": features})
    if train_file is None:
        o.refuse("without --train", {"--dev": dev_file})
    if start_from is None:
        o.refuse("without --from", {"--revision": revision})
    if push_to_hub is None:
        o.refuse("without --push-to-hub", {"--public": public})
    from preprocessing.examples import ReadOptions
    from preprocessing.feature_files import Features

    from ..checkpoints import load_checkpoint
    from ..hub.publishing import check_destination, publish
    from ..recipes import Recipe, load_recipe
    from ..training import run
    from ..training.models import check_recipe_fits, checkpoint_recipe

    repository = check_destination(push_to_hub, public=public, token=token) if push_to_hub else None
    start = load_checkpoint(start_from, token=token, revision=revision) if start_from else None
    data: DataChoice | Features = data_choice(context.params, train=train_file, dev=dev_file)
    if features is not None:
        reading = {f"--{name.replace('_', '-')}": context.params[name] for name in ReadOptions.__dataclass_fields__}
        o.refuse("with --features", {"--from": start_from, **reading})
        data = Features.load(features)
        dataset = ",".join(source["name"] for source in data.data["sources"])
        default = Recipe.from_dict(data.recipe)
        vectors = vectors or default.vectors
    else:
        default = checkpoint_recipe(start) if start else load_recipe("base", dataset)
        vectors = vectors or default.vectors or None
    chosen = _changed(load_recipe(recipe, dataset) if recipe else default, settings, vectors=vectors, epochs=epochs)
    if start or features:
        check_recipe_fits(chosen, default.to_dict(), weights=start is not None)
    record = run.train(run.Run(chosen, data, output, seed, start, resume, overwrite, log_with or []))
    if record and repository:
        publish(output, repository, public=public, token=token)

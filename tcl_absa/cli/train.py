"""`prepare` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ..console import say
from . import options as o

if TYPE_CHECKING:
    from ..training.data_choice import DataChoice
    from ..training.recipes import Recipe

RecipeName = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="small, base (the default), large, paper-glove, paper-bert, a rival such as cdt, or a file.",
    ),
]
TrainFile = Annotated[Path | None, Option("--train", help="A labelled file.")]
DevFile = Annotated[Path | None, Option("--dev", help="A labelled file to choose the epoch on; else 10% of --train.")]
Vectors = Annotated[str | None, Option(metavar="FILE", help="For a BiLSTM: GloVe text, or spacy:en_core_web_lg.")]
TeacherName = Annotated[str | None, Option(metavar="CHECKPOINT", help="Also learn from this checkpoint's judgements.")]
Unlabelled = Annotated[Path | None, Option(help="A file of reviews for --teacher to label.")]
UnlabelledColumn = Annotated[str | None, Option(help="The text column of --unlabelled, if its name is unusual.")]
UnlabelledSheet = Annotated[str | None, Option(help="The sheet of --unlabelled, in an XLSX file.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one value of the recipe.")]


def data_choice(given: dict[str, Any], **files: Path | None) -> "DataChoice":
    """The data that a command's options name."""
    from preprocessing.examples import ReadOptions

    from ..tables.review_files import InputChoice
    from ..training.data_choice import DataChoice
    from ..training.distillation import Teacher

    datasets = o.split_names(given["dataset"])
    if given["dataset"] is not None and not datasets:
        raise ValueError("--dataset names no dataset.")
    teacher = reviews = None
    if given.get("unlabelled") is not None:
        sheet, column = given["unlabelled_sheet"], given["unlabelled_column"]
        reviews = InputChoice(Path(given["unlabelled"]), sheet, [column] if column else [], find_aspects=True)
    if given.get("teacher") is not None:
        teacher = Teacher(given["teacher"], reviews, given["token"])
    return DataChoice(
        datasets=datasets,
        files={split: path for split, path in files.items() if path is not None},
        data_dir=given["data_dir"] and Path(given["data_dir"]),
        options=ReadOptions(**{name: given[name] for name in ReadOptions.__dataclass_fields__}),
        token=given["token"],
        teacher=teacher,
    )


def _check_data_options(given: dict[str, Any], **others: Any) -> None:
    """Unlabelled reviews and a teacher may stand alone."""
    labelled = {"--dataset": given["dataset"], "--train": given["train_file"]}
    labelled |= {f"--{name}": value for name, value in others.items()}
    if given["teacher"] is None:
        o.refuse("without --teacher", {"--unlabelled": given["unlabelled"]})
    if given["unlabelled"] is None:
        own = {"--unlabelled-column": given["unlabelled_column"], "--unlabelled-sheet": given["unlabelled_sheet"]}
        o.refuse("without --unlabelled", own)
    if given["unlabelled"] is None or any(labelled.values()):
        o.require_one(labelled)
    else:
        reason = "without labelled data. For --unlabelled, there are --unlabelled-column and --unlabelled-sheet"
        o.refuse(reason, {"--text-column": given["text_column"], "--sheet": given["sheet"]})
    if given["train_file"] is None:
        o.refuse("without --train", {"--dev": given["dev_file"]})


def _changed(recipe: "Recipe", settings: list[str] | None, **shortcuts: Any) -> "Recipe":
    from ..training.recipes import parse_settings

    given = {name: value for name, value in shortcuts.items() if value is not None}
    return recipe.changed(parse_settings(settings or []) | given)


def prepare(
    context: Context,
    output: Annotated[Path, Option(help="The folder to write.")],
    recipe: RecipeName = None,
    dataset: o.Datasets = None,
    train_file: TrainFile = None,
    dev_file: DevFile = None,
    teacher: TeacherName = None,
    unlabelled: Unlabelled = None,
    unlabelled_column: UnlabelledColumn = None,
    unlabelled_sheet: UnlabelledSheet = None,
    vectors: Vectors = None,
    settings: Settings = None,
    data_dir: o.DataDir = None,
    text_column: o.TextColumn = None,
    aspect_column: o.AspectColumn = None,
    label_column: o.LabelColumn = None,
    start_column: o.StartColumn = None,
    end_column: o.EndColumn = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    overwrite: o.Overwrite = False,
    token: o.Token = None,
) -> None:
    """Save features, to train on a host that has no spaCy or `datasets`."""
    _check_data_options(context.params)
    from preprocessing.feature_files import FEATURE_FILES

    from ..outputs import check_output_folder
    from ..training.preparation import prepare_features
    from ..training.recipes import load_recipe

    data = data_choice(context.params, train=train_file, dev=dev_file)
    chosen = _changed(load_recipe(recipe or "base", data.trained_on), settings, vectors=vectors)
    check_output_folder(output, overwrite=overwrite, own=FEATURE_FILES)
    prepare_features(data, chosen).save(output)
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
    teacher: TeacherName = None,
    unlabelled: Unlabelled = None,
    unlabelled_column: UnlabelledColumn = None,
    unlabelled_sheet: UnlabelledSheet = None,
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
    encoding: o.Encoding = None,
    keep_conflict: o.KeepConflict = False,
    skip_missing: o.SkipMissing = False,
    partly_labelled: o.PartlyLabelled = False,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Train or fine-tune a checkpoint. Several datasets can be joined with commas."""
    _check_data_options(context.params, features=features)
    if start_from is None:
        o.refuse("without --from", {"--revision": revision})
    if push_to_hub is None:
        o.refuse("without --push-to-hub", {"--public": public})
    from preprocessing.examples import ReadOptions
    from preprocessing.feature_files import Features

    from ..checkpoints.loading import load_checkpoint
    from ..checkpoints.publishing import check_destination, publish
    from ..research.rivals import with_its_model
    from ..training import run
    from ..training.models import check_recipe_fits, checkpoint_recipe
    from ..training.recipes import Recipe, load_recipe

    repository = check_destination(push_to_hub, public=public, token=token) if push_to_hub else None
    start = load_checkpoint(start_from, token=token, revision=revision) if start_from else None
    data: DataChoice | Features
    if features is None:
        data = data_choice(context.params, train=train_file, dev=dev_file)
        default = load_recipe("base", data.trained_on)
    else:
        reading = {f"--{name.replace('_', '-')}": context.params[name] for name in ReadOptions.__dataclass_fields__}
        o.refuse("with --features", {"--teacher": teacher, **reading})
        data = Features.load(features)
        default = Recipe.from_dict(data.recipe)
    default = checkpoint_recipe(start) if start else default
    named = load_recipe(recipe, data.trained_on) if recipe else default
    chosen = _changed(named, settings, vectors=vectors or default.vectors or None, epochs=epochs)
    if chosen.rival:
        o.refuse(
            f"with the rival {chosen.rival}, which has no checkpoint",
            {"--from": start_from, "--push-to-hub": push_to_hub},
        )
    if start:
        check_recipe_fits(chosen, default.to_dict(), weights=True)
    elif isinstance(data, Features):
        check_recipe_fits(chosen, data.recipe, weights=False)
    record = run.train(with_its_model(run.Run(chosen, data, output, seed, start, resume, overwrite, log_with or [])))
    if record and repository:
        publish(output, repository, public=public, token=token)

"""`visualize`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console import say
from . import options as o


class FigureKind(StrEnum):
    tree = "tree"
    spaces = "spaces"
    classes = "classes"


def visualize(
    figure: Annotated[FigureKind, Argument(metavar="FIGURE", help="tree, spaces or classes: the paper's 2, 6 and 7.")],
    checkpoints: Annotated[list[str], Argument(metavar="CHECKPOINT...", help="Each gets a panel; tree takes one.")],
    output: Annotated[Path, Option(help="A .png or .svg file.")],
    text: Annotated[str | None, Option(help="For tree: the sentence.")] = None,
    aspect: Annotated[str | None, Option(metavar="TERM", help="For tree: the aspect, unless it is [[marked]].")] = None,
    dataset: o.Datasets = None,
    test: Annotated[Path | None, Option(help="A labelled file, in place of --dataset.")] = None,
    title: Annotated[list[str] | None, Option(help="A panel's title; once for each checkpoint.")] = None,
    overwrite: o.Overwrite = False,
    data_dir: o.DataDir = None,
    token: o.Token = None,
    revision: o.Revision = None,
) -> None:
    """Draw a sentence's trees, or t-SNE maps of the two vector spaces or of the classes."""
    if figure is FigureKind.tree:
        o.refuse("with tree", {"--dataset": dataset, "--test": test, "--title": title})
        if text is None or len(checkpoints) > 1:
            raise ValueError("tree needs --text, and one checkpoint, whose parser it uses.")
    else:
        o.refuse(f"with {figure}", {"--text": text, "--aspect": aspect})
        o.require_one({"--dataset": dataset, "--test": test})
        if title and len(title) != len(checkpoints):
            raise ValueError(f"There are {len(checkpoints)} checkpoints but {len(title)} titles.")
    from ..research.figures import check_figure_path, save_figure

    check_figure_path(output, overwrite=overwrite)
    from ..checkpoints.loading import load_checkpoint
    from ..evaluation.rows import feature_rows
    from ..research.figures import trees, vectors
    from ..runtime.opening import open_reader
    from ..training.data_choice import DataChoice

    if text is not None:
        tokenizer = open_reader(checkpoints[0], token=token, revision=revision, precision="fp32").tokenizer
        drawn = trees.draw_trees(trees.trees_of(tokenizer, text, aspect))
    else:
        sources = DataChoice(o.split_names(dataset), {"test": test} if test else {}, data_dir, token=token).load("test")
        examples = [example for source in sources if source.splits for example in source.splits["test"].examples]
        models = []
        for at, name in enumerate(checkpoints):
            loaded = load_checkpoint(name, token=token, revision=revision)
            if figure is FigureKind.spaces and loaded.model.is_baseline:
                raise ValueError(f"{name} is a baseline, which has no syntactic and semantic spaces.")
            rows = feature_rows(examples, loaded.tokenizer, loaded.model.config.label_names, sources[0].name)
            models.append(vectors.vectors_of(loaded, rows, title[at] if title else loaded.name))
            if figure is FigureKind.spaces:
                print(f"{models[-1].title}: {vectors.space_scores(models[-1])}")
        drawn = (vectors.draw_spaces if figure is FigureKind.spaces else vectors.draw_classes)(models)
    save_figure(drawn, output)
    say(f"Saved the figure to {output}.")

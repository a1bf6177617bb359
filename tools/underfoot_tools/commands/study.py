import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from . import PATH, POSITIVE, cluster_option, dataset_options, input_option

if TYPE_CHECKING:
    from underfoot_export.data.dataset import Dataset
    from underfoot_tools.reports.tables import Table

TEST_SHARE = 0.34  # of a dataset with no splits; the paper has 10 of 29


def _options(name: str, frames: tuple[int, int]) -> Any:
    options: list[Any] = [
        dataset_options,
        click.option(
            "-o", "--output", type=PATH, default=f"study-{name}", help="The folder for the report, CSV and models."
        ),
        click.option("--train-frames", type=click.IntRange(2, 2000), default=frames[0], help="At most, evenly spaced."),
        click.option("--test-frames", type=click.IntRange(1, 2000), default=frames[1], help="At most, evenly spaced."),
        cluster_option,
    ]

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@click.group()
def study() -> None:
    """Redo a paper's experiments on your data. Repeat the command to carry on after a stop."""


@study.command()
@_options("ground", (19, 10))
@click.option("--budget-ms", type=POSITIVE, default=33.0, help="The best model must take no longer, on this machine.")
@click.option("--steps", type=click.IntRange(1), help="Cut each network's training short, for a quick look.")
def ground(output: Path, budget_ms: float, steps: int | None, cluster: str | None, **data: Any) -> None:
    """The ground-vehicle paper's tables and figures, and the best model for a budget."""
    _claim(output)
    train, test = _splits(**data)
    from underfoot.model.shipped import DEFAULT_MODELS
    from underfoot_export import parallel
    from underfoot_tools.study.ground import study_ground
    from underfoot_tools.study.notebook import Notebook

    intake = train.for_model(None).intake
    notebook, base = (
        Notebook(output, [train, test], ("ground", steps)),
        DEFAULT_MODELS.get(intake.kind) if intake else None,
    )
    with parallel.cluster(cluster):
        _show(output, *study_ground(train, test, notebook, budget_ms, base, steps))


@study.command()
@_options("infrared", (200, 100))
@input_option
@click.option("--textons", type=click.IntRange(2, 8192), default=1000, help="Each vocabulary's size.")
def infrared(output: Path, kind: Any, textons: int, cluster: str | None, **data: Any) -> None:
    """The infrared paper's tables."""
    _claim(output)
    train, test = _splits(**data)
    from underfoot_export import parallel
    from underfoot_tools.study.infrared import study_infrared
    from underfoot_tools.study.notebook import Notebook

    train = train.for_model(kind, one_channel=True)
    notebook = Notebook(output, [train, test], ("infrared", textons))
    with parallel.cluster(cluster):
        _show(output, *study_infrared(train, test, notebook, textons, kind))


def _claim(folder: Path) -> None:
    from underfoot.system.claims import claimed

    click.get_current_context().with_resource(claimed(folder))


def _splits(
    dataset: Path, classes: Path | None, images: Path | None, band: int | None, train_frames: int, test_frames: int
) -> tuple["Dataset", "Dataset"]:
    os.environ.setdefault("TQDM_DISABLE", "1")  # a line for each experiment says more than a hundred bars
    from dataclasses import replace

    from underfoot.system.extras import require

    require("train")
    from underfoot_export.data.checks import checked_dataset
    from underfoot_export.data.dataset import open_dataset

    whole = open_dataset(dataset, ["train"], classes, band, images, for_checking=True)
    # The frames are our choice, so a class that they happen to lack is no mistake of the user's.
    whole = replace(whole, table=replace(whole.table, derived=True))
    others = [sample for sample in whole.others if sample.split == "valid"] or whole.others
    held = others
    if not held:
        count = round(max(train_frames / (1 - TEST_SHARE), test_frames / TEST_SHARE))
        rest, test = checked_dataset(whole.thinned(count)).cut(TEST_SHARE)
        if not test.samples:
            raise UnderfootError(f"{dataset}: expected frames to test on, but each holds a rare class; label more")
        whole, held = rest, list(test.samples)
        logging.getLogger(__name__).info(
            "No split is given, so %d frames in blocks are kept for testing.", min(len(held), test_frames)
        )
    train = checked_dataset(replace(whole.thinned(train_frames), others=others))
    return train, replace(train, samples=held, counts=None).thinned(test_frames)


def _show(output: Path, verdict: str, tables: "list[Table]") -> None:
    click.echo("\n".join([*map(str, tables), verdict, f"The report is {output / 'report.html'}."]))

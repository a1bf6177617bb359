import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot_export.training.methods import every_option
from underfoot_export.training.options import Range

from . import PATH, POSITIVE, cluster_option, dataset_options, input_option
from .train_flags import number_in

if TYPE_CHECKING:
    from underfoot_tools.reports.tables import Table

Command = Callable[..., None]


def _study_options(name: str, *, train_frames: int, test_frames: int) -> Callable[[Command], Command]:
    spacing = "At most, evenly spaced."
    options: list[Any] = [
        dataset_options,
        click.option(
            "-o", "--output", type=PATH, default=f"study-{name}", help="The folder for the report, CSV and models."
        ),
        click.option("--train-frames", type=click.IntRange(2, 2000), default=train_frames, help=spacing),
        click.option("--test-frames", type=click.IntRange(1, 2000), default=test_frames, help=spacing),
        cluster_option,
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _training_option(name: str, help: str) -> Callable[[Command], Command]:
    """A flag with the range and the default that it has in `train`."""
    declared = every_option()[name]
    assert isinstance(declared.within, Range)
    return click.option(*declared.flags(name), type=number_in(declared.within), default=declared.default, help=help)


@click.group()
def study() -> None:
    """Redo a paper's experiments on your data. Repeat the command to carry on after a stop."""


@study.command()
@_study_options("ground", train_frames=19, test_frames=10)
@click.option("--budget-ms", type=POSITIVE, default=33.0, help="The best model must take no longer, on this machine.")
@_training_option("steps", "Cut each network's training short, for a quick look.")
def ground(*, output: Path, budget_ms: float, steps: int | None, cluster: str | None, **data: Any) -> None:
    """The ground-vehicle paper's tables and figures, and the best model for a budget."""
    _begin(output)
    from underfoot_export import parallel
    from underfoot_tools.study.frames import study_frames
    from underfoot_tools.study.ground import study_ground
    from underfoot_tools.study.notebook import Notebook

    train, test = study_frames(**data)
    notebook = Notebook(output, [train, test], ("ground", steps))
    with parallel.cluster(cluster):
        verdict, tables = study_ground(train, test, notebook, budget_ms=budget_ms, steps=steps)
    _show(output, verdict, tables)


@study.command()
@_study_options("infrared", train_frames=200, test_frames=100)
@input_option
@_training_option("textons", "Each vocabulary's size.")
def infrared(*, output: Path, kind: Any, textons: int, cluster: str | None, **data: Any) -> None:
    """The infrared paper's tables."""
    _begin(output)
    from underfoot_export import parallel
    from underfoot_tools.study.frames import study_frames
    from underfoot_tools.study.infrared import study_infrared
    from underfoot_tools.study.notebook import Notebook

    train, test = study_frames(**data)
    train = train.for_model(kind, one_channel=True)
    notebook = Notebook(output, [train, test], ("infrared", textons))
    with parallel.cluster(cluster):
        verdict, tables = study_infrared(train, test, notebook, textons=textons, kind=kind)
    _show(output, verdict, tables)


def _begin(folder: Path) -> None:
    """Claim the folder, and see that a study can run, before anything slow is imported."""
    from underfoot.system.claims import claimed
    from underfoot.system.extras import require

    click.get_current_context().with_resource(claimed(folder))
    require("train")
    os.environ.setdefault("TQDM_DISABLE", "1")  # a line for each experiment says more than a hundred bars


def _show(output: Path, verdict: str, tables: "list[Table]") -> None:
    click.echo("\n".join([*map(str, tables), verdict, f"The report is {output / 'report.html'}."]))

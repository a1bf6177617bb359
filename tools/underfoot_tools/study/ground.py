"""The ground-vehicle paper's experiments, with our own methods beside them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import cv2
import msgspec
import numpy as np

from underfoot import Labeler
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import evaluate
from underfoot_export.training.methods import SurfOptions
from underfoot_export.training.shared.svm_search import Search, search_svm
from underfoot_export.training.surf.points import training_points
from underfoot_tools.profiling.timings import timings
from underfoot_tools.reports.page import Part
from underfoot_tools.reports.plots import heat_map
from underfoot_tools.reports.scores import Scored, examples
from underfoot_tools.reports.tables import Table

from . import ground_plots
from .claims import Errors, ground_claims
from .notebook import Notebook
from .plan import Plan

TITLE = "The ground-vehicle study"
SIZE = (640, 480)
SHOWN = ("USURF36SVM", "USURF36NN3", "USURF36MLP60", "cells-mlp")
OTHER_DESCRIPTORS = {"SURF64": "surf-64", "USURF64": "u-surf-64", "USURF32": "u-surf-32", "USURF32abs": "u-surf-32abs"}


class Trial(msgspec.Struct, kw_only=True):
    """What is kept of one model's experiment."""

    command: str
    training_errors: list[float]
    test_errors: list[float]
    miou: float
    coefficients: int
    ms: float
    p99_ms: float

    @property
    def test_error(self) -> float:
        return float(np.mean(self.test_errors))


def experiments(search: Search | None, base: str | None, steps: int | None) -> dict[str, Plan]:
    """The models to train, by the paper's own names."""
    plans = {}
    for name, descriptor in OTHER_DESCRIPTORS.items():
        plans[name] = Plan("surf-knn", {"neighbours": 1, "descriptor": descriptor})
    for k in range(1, 6):
        plans[f"USURF36NN{k}"] = Plan("surf-knn", {"neighbours": k})
    for letters, subset in (("DF", "dense"), ("NDF", "non-dense")):
        for k in (1, 3):
            plans[f"USURF36{letters}{k}"] = Plan("surf-knn", {"neighbours": k, "subset": subset})
    for units in (40, 60):
        plans[f"USURF36MLP{units}"] = Plan("surf-mlp", {"steps": steps, "trainer": "lm", "hidden": (units, units)})
    plans["USURF36MLP60RP"] = Plan("surf-mlp", {"steps": steps, "trainer": "rprop"})
    plans["USURF36MLP60Adam"] = Plan("surf-mlp", {"steps": steps})
    plans["USURF36SVM"] = Plan("surf-svm")
    if search:
        penalty, gamma = search.best
        plans["USURF36SVM"] = Plan("surf-svm", {"svm_c": penalty, "svm_gamma": gamma})
    views = 10 * steps if steps else None
    plans["cells-mlp"] = Plan("cells-mlp", {"steps": steps, "views": views})
    if base:
        plans["adapted"] = Plan("cells-context", {"steps": steps}, base=base)
    if find_spec("torch"):
        plans["cells-context"] = Plan("cells-context", {"steps": steps or 500, "views": views or 2000})
    return plans


def study_ground(
    train: Dataset, test: Dataset, notebook: Notebook, *, budget_ms: float, steps: int | None
) -> tuple[str, list[Table]]:
    """Run the study, and give its verdict and tables for the terminal. `train` is checked; neither has an intake."""
    intake = train.for_model(None).intake
    base = DEFAULT_MODELS.get(intake.kind) if intake else None
    grey = train.for_model(None, one_channel=True)
    search = notebook.once("search", Search, partial(_search, grey))
    work = partial(_trial, train=train, test=test, notebook=notebook)
    plans = experiments(search, base, steps)
    trials = notebook.each_once(Trial, {name: partial(work, name, plan) for name, plan in plans.items()})
    if not trials:
        notebook.give_up(TITLE)

    training_errors = {name: trial.training_errors for name, trial in trials.items()}
    test_errors = {name: trial.test_errors for name, trial in trials.items()}
    models = _models(trials, notebook)
    tables = {
        "models": models,
        "claims": ground_claims(
            [Errors(name, trial.test_errors, trial.coefficients) for name, trial in trials.items()]
        ),
        "training-errors": _errors("Table 2: pixels wrong in each training frame (%)", train, training_errors),
        "test-errors": _errors("Table 3: pixels wrong in each test frame (%)", test, test_errors),
    }
    introduction = (
        f"{len(train.samples)} training and {len(test.samples)} test frames. Times are for a {SIZE[0]}x{SIZE[1]} "
        "frame on one core of this machine; `underfoot profile` gives your board's."
    )
    if "adapted" in trials:
        introduction += f" `adapted` starts from {base}, which may have seen these places."
    results = {name: (trial.ms, trial.test_error) for name, trial in trials.items()}
    parts: list[Part] = [introduction, ground_plots.error_against_time(results, budget_ms), *tables.values()]
    if search:
        tables["svm-search"], picture = _search_grid(search)
        parts.append(picture)

    pictures: dict[str, Callable[[], Part]] = {
        "The feature space": partial(ground_plots.feature_space, grey),
        "The interest points": partial(ground_plots.points, grey),
    }
    labelers = {name: Labeler(notebook.model(name)) for name in SHOWN if name in trials}
    if labelers:
        for title, dataset in (("A training frame", train), ("A test frame", test)):
            pictures[title] = partial(_example, title, dataset, labelers)
    parts += filter(None, (notebook.attempt(name, draw) for name, draw in pictures.items()))

    verdict = _verdict(trials, budget_ms, notebook)
    notebook.publish(TITLE, verdict, parts, tables=tables)
    without_commands = replace(models, header=models.header[:-1], rows=[row[:-1] for row in models.rows])
    return verdict, [without_commands, tables["claims"]]


def _search(grey: Dataset) -> Search:
    return search_svm(training_points(grey, SurfOptions(method="surf-svm"), np.random.default_rng(0)).rows)


def _trial(name: str, plan: Plan, *, train: Dataset, test: Dataset, notebook: Notebook) -> Trial:
    trained = plan.train(train, notebook.model(name))
    labeler = Labeler(trained.model)
    seen = evaluate(labeler, train)
    unseen = evaluate(labeler, test)
    few = test.thinned(10)
    frames = [cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA) for frame, _ in map(few.read, few.samples)]
    median, tail = np.percentile(timings([labeler], frames, 20), (50, 99)).tolist()
    return Trial(
        command=plan.command,
        training_errors=seen.errors,
        test_errors=unseen.errors,
        miou=unseen.scores()["miou"],
        coefficients=trained.coefficients,
        ms=median,
        p99_ms=tail,
    )


def _models(trials: dict[str, Trial], notebook: Notebook) -> Table:
    rows = []
    for name, trial in trials.items():
        size = round(notebook.model(name).stat().st_size / 1000)
        rows.append(
            [name, trial.test_error, trial.miou, trial.coefficients, size, trial.ms, trial.p99_ms, trial.command]
        )
    header = ["Model", "Test error %", "mIoU", "Coefficients", "kB", "Median ms", "p99 ms", "Command"]
    return Table("Each model", header, rows, decimals=2)


def _errors(title: str, dataset: Dataset, errors: dict[str, list[float]]) -> Table:
    rows = []
    for name, by_frame in errors.items():
        deviation = float(np.std(by_frame, ddof=1)) if len(by_frame) > 1 else 0.0
        rows.append([name, float(np.mean(by_frame)), deviation, *by_frame])
    return Table(title, ["Model", "Mean", "Deviation", *(sample.image.stem for sample in dataset.samples)], rows)


def _search_grid(search: Search) -> tuple[Table, Part]:
    gammas = [f"{gamma:g}" for gamma in search.gammas]
    penalties = [f"{penalty:g}" for penalty in search.penalties]
    rows = [[gamma, *row] for gamma, row in zip(gammas, search.accuracy, strict=True)]
    grid = Table("Table 1: points right across folds (%)", ["gamma \\ C", *penalties], rows, decimals=2)
    picture = heat_map(
        grid.title, np.array(search.accuracy), rows=gammas, columns=penalties, axes_names=("gamma", "C"), digits=1
    )
    return grid, picture


def _example(title: str, dataset: Dataset, labelers: dict[str, Labeler]) -> Part:
    """The middle frame under each model's labels, in two rows."""
    shown = dataset.only([len(dataset.samples) // 2])
    models = [Scored(name, labeler, evaluate(labeler, shown)) for name, labeler in labelers.items()]
    gallery = examples(title, models, shown, frames=[0])
    (row,) = gallery.rows
    return replace(gallery, rows=[row[:3], row[3:]])


def _verdict(trials: dict[str, Trial], budget_ms: float, notebook: Notebook) -> str:
    fitting = [name for name, trial in trials.items() if trial.p99_ms <= budget_ms]
    if not fitting:
        quickest = min(trials, key=lambda name: trials[name].p99_ms)
        return f"No model fits {budget_ms:g} ms; the quickest, {quickest}, needs {trials[quickest].p99_ms:.2f} ms."
    best = min(fitting, key=lambda name: trials[name].test_error)
    return (
        f"The best model within {budget_ms:g} ms is {best}: {trials[best].test_error:.1f}% of pixels wrong, "
        f"with a p99 of {trials[best].p99_ms:.2f} ms. It is {notebook.model(best)}."
    )

"""The ground-vehicle paper's experiments, with our own methods beside them."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import cv2
import msgspec
import numpy as np

from underfoot import Labeler
from underfoot_export import training
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import write_model
from underfoot_export.scoring.tally import evaluate
from underfoot_export.training import Options
from underfoot_export.training.surf import training_set
from underfoot_export.training.svm_search import Search, search_svm
from underfoot_tools.profiling.timings import timings
from underfoot_tools.reports.page import Part
from underfoot_tools.reports.plots import heat_map
from underfoot_tools.reports.scores import Scored, examples
from underfoot_tools.reports.tables import Table

from . import ground_plots
from .claims import Errors, ground_claims
from .notebook import Notebook, command_for

log = logging.getLogger(__name__)

TITLE = "The ground-vehicle study"
SIZE = (640, 480)
SHOWN = ("USURF36SVM", "USURF36NN3", "USURF36MLP60", "cells-mlp")


class Trial(msgspec.Struct):
    command: str
    training_errors: list[float]
    test_errors: list[float]
    miou: float
    coefficients: int
    ms: float
    p99_ms: float


def experiments(search: Search | None, base: str | None, steps: int | None) -> dict[str, Options]:
    """By the paper's own names."""
    knn, mlp = partial(Options, "surf-knn", neighbours=1), partial(Options, "surf-mlp", steps=steps)
    found = {
        name.upper().replace("-", "").replace("ABS", "abs"): knn(descriptor=name)
        for name in ("surf-64", "u-surf-64", "u-surf-32", "u-surf-32abs")
    }
    found |= {f"USURF36NN{k}": knn(neighbours=k) for k in range(1, 6)}
    found |= {f"USURF36DF{k}": knn(neighbours=k, subset="dense") for k in (1, 3)}
    found |= {f"USURF36NDF{k}": knn(neighbours=k, subset="non-dense") for k in (1, 3)}
    found |= {f"USURF36MLP{units}": mlp(trainer="lm", hidden=(units, units)) for units in (40, 60)}
    found |= {"USURF36MLP60RP": mlp(trainer="rprop"), "USURF36MLP60Adam": mlp()}
    found["USURF36SVM"] = Options("surf-svm")
    if search:
        found["USURF36SVM"] = Options("surf-svm", svm_c=search.best[0], svm_gamma=search.best[1])
    found["cells-mlp"] = Options("cells-mlp", steps=steps, views=steps and 10 * steps)
    if base:
        found["adapted"] = Options("cells-context", base, steps=steps)
    if find_spec("torch"):
        found["cells-context"] = Options("cells-context", steps=steps or 500, views=10 * steps if steps else 2000)
    return found


def study_ground(
    train: Dataset, test: Dataset, notebook: Notebook, budget_ms: float, base: str | None, steps: int | None
) -> tuple[str, list[Table]]:
    """`train` is checked, and neither has an intake yet. Gives the verdict, and tables for the terminal."""
    grey = train.for_model(None, one_channel=True)
    rng = np.random.default_rng(0)
    search = notebook.once("search", Search, lambda: search_svm(training_set(grey, Options("surf-svm"), rng)[0]))
    plans = experiments(search, base, steps)
    done = notebook.each_once(
        Trial, {name: partial(_trial, options, train, test, notebook, name) for name, options in plans.items()}
    )
    if not done:
        notebook.give_up(TITLE)
    models = Table(
        "Each model",
        ["Model", "Test error %", "mIoU", "Coefficients", "kB", "Median ms", "p99 ms", "Command"],
        [
            [
                name,
                float(np.mean(t.test_errors)),
                t.miou,
                t.coefficients,
                round(notebook.model(name).stat().st_size / 1000),
                t.ms,
                t.p99_ms,
                t.command,
            ]
            for name, t in done.items()
        ],
        2,
    )
    tables = {
        "models": models,
        "claims": ground_claims({name: Errors(t.test_errors, t.coefficients) for name, t in done.items()}),
        "training-errors": _errors(
            "Table 2: pixels wrong in each training frame (%)", train, {n: t.training_errors for n, t in done.items()}
        ),
        "test-errors": _errors(
            "Table 3: pixels wrong in each test frame (%)", test, {n: t.test_errors for n, t in done.items()}
        ),
    }
    verdict = _verdict(done, budget_ms, notebook)
    parts: list[Part] = [
        f"{len(train.samples)} training and {len(test.samples)} test frames. Times are for a {SIZE[0]}x{SIZE[1]} "
        "frame on "
        "one core of this machine; `underfoot profile` gives your board's."
        + f" `adapted` starts from {base}, which may have seen these places."
        * ("adapted" in done),
        ground_plots.error_against_time({n: (t.ms, float(np.mean(t.test_errors))) for n, t in done.items()}, budget_ms),
        *tables.values(),
    ]
    if search:
        tables["svm-search"], picture = _search_grid(search)
        parts.append(picture)
    labelers = {name: Labeler(notebook.model(name)) for name in SHOWN if name in done}
    pictures: dict[str, Callable[[], Part]] = {
        "The feature space": partial(ground_plots.feature_space, grey),
        "The interest points": partial(ground_plots.points, grey),
    }
    if labelers:
        for title, dataset in (("A training frame", train), ("A test frame", test)):
            pictures[title] = partial(_example, title, dataset, labelers)
    parts += filter(None, (notebook.attempt(name, draw) for name, draw in pictures.items()))
    notebook.publish(TITLE, verdict, parts, tables)
    return verdict, [
        replace(models, header=models.header[:-1], rows=[row[:-1] for row in models.rows]),
        tables["claims"],
    ]


def _search_grid(search: Search) -> tuple[Table, Part]:
    gammas, penalties = ([f"{value:g}" for value in values] for values in (search.gammas, search.penalties))
    rows = [[gamma, *row] for gamma, row in zip(gammas, search.accuracy, strict=True)]
    grid = Table("Table 1: points right across folds (%)", ["gamma \\ C", *penalties], rows, 2)
    return grid, heat_map(grid.title, np.array(search.accuracy), gammas, penalties, ("gamma", "C"), 1)


def _example(title: str, dataset: Dataset, labelers: dict[str, Labeler]) -> Part:
    shown = dataset.only([len(dataset.samples) // 2])
    models = [Scored(name, labeler, evaluate(labeler, shown)) for name, labeler in labelers.items()]
    gallery = examples(title, models, shown, [0])
    return replace(gallery, rows=[gallery.rows[0][:3], gallery.rows[0][3:]])


def _trial(options: Options, train: Dataset, test: Dataset, notebook: Notebook, name: str) -> Trial:
    compiled = training.train(train.for_model(None, one_channel=options.method.startswith("surf")), options)
    write_model(notebook.model(name), compiled)
    labeler = Labeler(notebook.model(name))
    seen, unseen = evaluate(labeler, train), evaluate(labeler, test)
    frames = [
        cv2.resize(test.read(sample)[0], SIZE, interpolation=cv2.INTER_AREA) for sample in test.thinned(10).samples
    ]
    (median, tail), miou = np.percentile(timings([labeler], frames, 20), (50, 99)).tolist(), unseen.scores()["miou"]
    return Trial(command_for(options), seen.errors, unseen.errors, miou, compiled.coefficients, median, tail)


def _errors(title: str, dataset: Dataset, errors: dict[str, list[float]]) -> Table:
    rows = [[name, float(np.mean(e)), float(np.std(e, ddof=len(e) > 1)), *e] for name, e in errors.items()]
    return Table(title, ["Model", "Mean", "Deviation", *(sample.image.stem for sample in dataset.samples)], rows)


def _verdict(trials: dict[str, Trial], budget_ms: float, notebook: Notebook) -> str:
    if not (fitting := [name for name, trial in trials.items() if trial.p99_ms <= budget_ms]):
        quickest = min(trials, key=lambda name: trials[name].p99_ms)
        return f"No model fits {budget_ms:g} ms; the quickest, {quickest}, needs {trials[quickest].p99_ms:.2f} ms."
    best = min(fitting, key=lambda name: np.mean(trials[name].test_errors))
    return (
        f"The best model within {budget_ms:g} ms is {best}: {np.mean(trials[best].test_errors):.1f}% of pixels wrong, "
        f"with a p99 of {trials[best].p99_ms:.2f} ms. It is {notebook.model(best)}."
    )

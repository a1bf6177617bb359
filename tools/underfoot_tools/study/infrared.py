"""The infrared paper's experiments."""

from dataclasses import replace
from functools import partial

import cv2
import msgspec
import numpy as np

from underfoot import Labeler
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.limits import Kind
from underfoot.model.extract import Textons
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.tally import evaluate
from underfoot_export.training.methods import TextonSvmOptions
from underfoot_export.training.shared.rows import Rows
from underfoot_export.training.shared.svm_search import search_svm
from underfoot_export.training.textons.histograms import BALANCE, region_rows, single_features
from underfoot_export.training.textons.trainer import GAMMA, projected
from underfoot_tools.reports.page import Gallery, Part, tinted
from underfoot_tools.reports.plots import heat_map
from underfoot_tools.reports.tables import Table

from .claims import infrared_claims
from .notebook import Notebook
from .plan import Plan

TITLE = "The infrared study"
FOLDS = 5
CLASSIFIERS = {"Naive Bayes": "Bayes", "SVM": "Both"}
FEATURES = {"SIFT": "sift", "GRIF": "grif", "Intensity": "intensity", "Texton": "texton", "Both": "both"}
BANDS = [
    TerrainClass("R", "#ff0000"),
    TerrainClass("B", "#0000ff"),
    TerrainClass("G", "#00c000"),
    TerrainClass("Y", "#ffff00"),
]
CLOSENESS = (
    "GRIF is rebuilt from an outline of its parts: edge direction and edge density in the 21 cells of a disc, "
    "without hue, which infrared lacks. It has not been compared with its authors' text or code. Each patch counts "
    "for the pixels nearest to its middle, where the paper gives it to a region that holds 60% of it. Folds keep "
    "frames whole; vocabularies are learned from all training frames, without their labels."
)


class Trial(msgspec.Struct, kw_only=True):
    """What is kept of one model's experiment. Shares are percentages."""

    command: str
    across_folds: float | None
    marked: float
    one_candidate: float
    two_candidates: float
    miou: float
    confusion: list[list[int]]
    own_shares: list[float | None]


def experiments(textons: int) -> dict[str, Plan]:
    """The models to train: the paper's SVM on each feature, its naive Bayes, and our SVM on superpixels."""
    on_bands = {"segmentation": "bands", "textons": textons}
    plans = {name: Plan("texton-svm", on_bands | {"words": words}) for name, words in FEATURES.items()}
    plans["Intensity"] = Plan("texton-svm", {"segmentation": "bands", "words": "intensity"})  # it has no vocabulary
    plans["Bayes"] = Plan("texton-bayes", on_bands)
    plans["Superpixels"] = Plan("texton-svm", {"segmentation": "superpixels", "textons": textons})
    return plans


def study_infrared(
    train: Dataset, test: Dataset, notebook: Notebook, *, textons: int, kind: Kind | None
) -> tuple[str, list[Table]]:
    """Run the study, and give its verdict and tables for the terminal. `train` is checked, and has its intake."""
    plans = experiments(textons)
    work = partial(_trial, train=train, test=test, notebook=notebook, kind=kind)
    trials = notebook.each_once(Trial, {name: partial(work, name, plan) for name, plan in plans.items()})
    if not trials:
        notebook.give_up(TITLE)
    singles = {
        name: notebook.once(f"single-{name}", float, partial(_single, train, plans[name]))
        for name in ("SIFT", "GRIF", "Texton")
    }
    tables = _comparisons(trials, singles)
    parts: list[Part] = [f"{len(train.samples)} training and {len(test.samples)} test frames. {CLOSENESS}"]
    parts += tables.values()
    shown = [tables[name] for name in ("vocabularies", "features", "candidates", "claims")]
    names = train.table.names
    if "Both" in trials:
        confusion = trials["Both"].confusion
        title = "Table 4: the SVM's automatic regions, by main class and label"
        rows = [[name, *row] for name, row in zip(names, confusion, strict=True)]
        tables["confusion"] = Table(title, ["True class", *names], rows)
        parts.append(
            heat_map(title, np.array(confusion), rows=names, columns=names, axes_names=("main class", "label"))
        )
    classifiers = {title: name for title, name in CLASSIFIERS.items() if name in trials}
    if classifiers:
        labelers = {title: Labeler(notebook.model(name), input=kind) for title, name in classifiers.items()}
        if example := notebook.attempt("The example", partial(_example, test, labelers)):
            gallery, tables["example"] = example
            parts += [tables["example"], gallery]
        tables["probabilities"] = Table(
            "Table 6: the mean probability that marked regions get for their true class (%)",
            ["Classifier", *names],
            [[title, *trials[name].own_shares] for title, name in classifiers.items()],
        )
        parts.append(tables["probabilities"])
    best = max(trials, key=lambda name: trials[name].miou)
    verdict = f"The best model is {best}, with {trials[best].miou} mIoU. It is {notebook.model(best)}."
    notebook.publish(TITLE, verdict, parts, tables=tables)
    return verdict, shown


def _comparisons(trials: dict[str, Trial], singles: dict[str, float | None]) -> dict[str, Table]:
    """The claims and the first three tables, without the trials that failed."""
    features = {name: trials[name] for name in FEATURES if name in trials}
    measures = {
        "five folds": {name: trial.across_folds for name, trial in features.items() if trial.across_folds is not None},
        "marked regions": {name: trial.marked for name, trial in features.items()},
        "automatic regions": {name: trial.one_candidate for name, trial in features.items()},
    }
    columns = ["SIFT", "GRIF", "Texton", "Both"]
    by_vocabulary = [
        ["Histograms of regions", *map(measures["five folds"].get, columns)],
        ["Single features", *map(singles.get, columns)],
    ]
    by_feature = [
        [name, trial.across_folds, trial.marked, trial.one_candidate, trial.miou, trial.command]
        for name, trial in features.items()
    ]
    classifiers = CLASSIFIERS | {"SVM on superpixels, which is not in the paper": "Superpixels"}
    by_classifier = [
        [title, trials[name].one_candidate, trials[name].two_candidates, trials[name].miou]
        for title, name in classifiers.items()
        if name in trials
    ]
    return {
        "claims": infrared_claims(measures),
        "vocabularies": Table(
            "Table 1: right across five folds of the training frames (%)", ["", *columns], by_vocabulary
        ),
        "features": Table(
            "Table 2: the SVM with each feature (%)",
            ["Feature", *map(str.capitalize, measures), "mIoU", "Command"],
            by_feature,
        ),
        "candidates": Table(
            "Table 3: automatic regions right (%)",
            ["Classifier", "One candidate", "Two candidates", "mIoU"],
            by_classifier,
        ),
    }


def _trial(name: str, plan: Plan, *, train: Dataset, test: Dataset, notebook: Notebook, kind: Kind | None) -> Trial:
    model = plan.train(train, notebook.model(name), kind).model
    across_folds = None
    if name in FEATURES:
        assert isinstance(model.spec.extractor, Textons)
        rows, _ = projected(region_rows(train, model.spec.extractor, seed=0), seed=0)
        across_folds = _across_folds(rows, GAMMA)
    tally = evaluate(Labeler(model, input=kind), test)
    regions = tally.regions
    labels = range(len(train.table.classes))
    own_shares = {label: 100 * float(np.mean(shares)) for label, shares in regions.own_shares.items()}
    return Trial(
        command=plan.command,
        across_folds=across_folds,
        marked=100 * regions.marked_right / max(regions.marked, 1),
        one_candidate=100 * regions.first_right / regions.automatic,
        two_candidates=100 * regions.either_right / regions.automatic,
        miou=tally.scores()["miou"],
        confusion=[[regions.confusion[true, given] for given in labels] for true in labels],
        own_shares=[own_shares.get(label) for label in labels],
    )


def _single(train: Dataset, plan: Plan) -> float:
    """The accuracy of an SVM on the features themselves, with classes as even as the regions' are."""
    rows = single_features(train, TextonSvmOptions(method=plan.method, **plan.options))
    rows = rows[rows.labels != UNKNOWN].thinned(4000, np.random.default_rng(0), BALANCE)
    rows = replace(rows, values=rows.values / (rows.values.std(0) + 1e-6))
    return _across_folds(rows, gamma=1 / rows.values.shape[1])


def _across_folds(rows: Rows, gamma: float) -> float:
    return search_svm(rows, [TextonSvmOptions.svm_c], [gamma], folds=FOLDS).accuracy[0][0]


def _example(test: Dataset, labelers: dict[str, Labeler]) -> tuple[Gallery, Table]:
    """The pictures and the bands of one frame: of a few, the one with the most classes."""
    frame, truth = max(map(test.read, test.thinned(20).samples), key=lambda pair: _large_classes(pair[1]))
    bands = next(iter(labelers.values())).extract(frame).regions
    assert bands is not None
    results = {title: labeler(frame) for title, labeler in labelers.items()}
    pictures = [
        ("The frame", tinted(frame)),
        ("Its labels", tinted(frame, truth, test.table.classes)),
        ("Bands R, B, G and Y, from dark to bright", tinted(frame, cv2.convertScaleAbs(bands), BANDS)),
    ]
    if "SVM" in results:
        pictures.append(("The SVM's labels", tinted(frame, results["SVM"].labels, labelers["SVM"].spec.classes)))
    rows = []
    for place, band in enumerate(np.unique(bands)):
        row = [BANDS[band].name]
        for result in results.values():
            row.append(", ".join(f"{name} {share:.0%}" for name, share in result.regions[place].classes.items()))
        rows.append(row)
    title = "Table 5: each band of one frame, with every class above 20%"
    table = Table(title, ["Band", *labelers], rows, decimals=None)
    return Gallery("That frame", [pictures], test.table.classes), table


def _large_classes(labels: np.ndarray) -> int:
    return int((np.bincount(labels.ravel()) > 0.05 * labels.size).sum())

"""The infrared paper's experiments."""

from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import msgspec
import numpy as np

from underfoot import Labeler
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.frames import Kind
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.writer import write_model
from underfoot_export.scoring.tally import evaluate
from underfoot_export.training import Options, textons
from underfoot_export.training.svm_search import search_svm
from underfoot_tools.reports.page import Gallery, Part, tinted
from underfoot_tools.reports.plots import heat_map
from underfoot_tools.reports.tables import Table

from .claims import infrared_claims
from .notebook import Notebook, command_for

TITLE = "The infrared study"
FOLDS = 5
CLASSIFIERS = {"Naive Bayes": "Bayes", "SVM": "Both"}
FEATURES: dict[str, Any] = {
    "SIFT": "sift",
    "GRIF": "grif",
    "Intensity": "intensity",
    "Texton": "texton",
    "Both": "both",
}
BANDS = [
    TerrainClass(name, colour)
    for name, colour in (("R", "#ff0000"), ("B", "#0000ff"), ("G", "#00c000"), ("Y", "#ffff00"))
]
CLOSENESS = (
    "GRIF is rebuilt from an outline of its parts: edge direction and edge density in the 21 cells of a disc, "
    "without hue, which infrared lacks. It has not been compared with its authors' text or code. Each patch counts "
    "for the "
    "pixels nearest to its middle, where the paper gives it to a region that holds 60% of it. Folds keep frames "
    "whole; vocabularies are learned from all training frames, without their labels."
)


class Trial(msgspec.Struct):
    command: str
    across_folds: float | None
    marked: float
    one_candidate: float
    two_candidates: float
    miou: float
    confusion: list[list[int]]
    own_shares: list[float | None]


def study_infrared(
    train: Dataset, test: Dataset, notebook: Notebook, words: int, kind: Kind | None
) -> tuple[str, list[Table]]:
    svm = Options("texton-svm", segmentation="bands", textons=words)
    plans = {name: replace(svm, words=feature) for name, feature in FEATURES.items()}
    plans["Intensity"] = replace(plans["Intensity"], textons=Options.textons)  # it has no vocabulary
    plans |= {"Bayes": replace(svm, method="texton-bayes"), "Superpixels": replace(svm, segmentation="superpixels")}
    trials = notebook.each_once(
        Trial, {name: partial(_trial, options, train, test, notebook, name, kind) for name, options in plans.items()}
    )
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
    if both := trials.get("Both"):
        title = "Table 4: the SVM's automatic regions, by main class and label"
        rows = [[name, *row] for name, row in zip(names, both.confusion, strict=True)]
        tables["confusion"] = Table(title, ["True class", *names], rows)
        parts.append(heat_map(title, np.array(both.confusion), names, names, ("main class", "label")))
    if classifiers := {title: name for title, name in CLASSIFIERS.items() if name in trials}:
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
    notebook.publish(TITLE, verdict, parts, tables)
    return verdict, shown


def _comparisons(trials: dict[str, Trial], singles: dict[str, float | None]) -> dict[str, Table]:
    """The claims and the first three tables, without the trials that failed."""
    features = [name for name in FEATURES if name in trials]
    columns = ["SIFT", "GRIF", "Texton", "Both"]
    measures = {
        title: {name: getattr(trials[name], key) for name in features}
        for title, key in (
            ("five folds", "across_folds"),
            ("marked regions", "marked"),
            ("automatic regions", "one_candidate"),
        )
    }
    classifiers = CLASSIFIERS | {"SVM on superpixels, which is not in the paper": "Superpixels"}
    return {
        "claims": infrared_claims(measures),
        "vocabularies": Table(
            "Table 1: right across five folds of the training frames (%)",
            ["", *columns],
            [
                ["Histograms of regions", *map(measures["five folds"].get, columns)],
                ["Single features", *map(singles.get, columns)],
            ],
        ),
        "features": Table(
            "Table 2: the SVM with each feature (%)",
            ["Feature", *map(str.capitalize, measures), "mIoU", "Command"],
            [
                [name, *(m[name] for m in measures.values()), trials[name].miou, trials[name].command]
                for name in features
            ],
        ),
        "candidates": Table(
            "Table 3: automatic regions right (%)",
            ["Classifier", "One candidate", "Two candidates", "mIoU"],
            [
                [title, trials[name].one_candidate, trials[name].two_candidates, trials[name].miou]
                for title, name in classifiers.items()
                if name in trials
            ],
        ),
    }


def _trial(options: Options, train: Dataset, test: Dataset, notebook: Notebook, name: str, kind: Kind | None) -> Trial:
    extractor, rows = textons.training_set(train, options)
    write_model(notebook.model(name), textons.fit(train, options, extractor, rows))
    across_folds = None
    if name in FEATURES:
        across_folds = search_svm(textons.projected(rows, 0)[0], [options.svm_c], [textons.GAMMA], FOLDS).accuracy[0][0]
    tally = evaluate(Labeler(notebook.model(name), input=kind), test)
    regions, labels = tally.regions, range(len(train.table.classes))
    return Trial(
        command_for(options),
        across_folds,
        100 * regions.marked_right / max(regions.marked, 1),
        float(100 * regions.first_right / regions.automatic),
        float(100 * regions.either_right / regions.automatic),
        tally.scores()["miou"],
        [[regions.confusion[true, given] for given in labels] for true in labels],
        [100 * float(np.mean(regions.own_shares[label])) if label in regions.own_shares else None for label in labels],
    )


def _single(train: Dataset, options: Options) -> float:
    """An SVM on the features themselves, with classes as even as the regions' are."""
    rows = textons.single_features(train.thinned(textons.MOST_FRAMES), options)
    rows = rows[rows.labels != UNKNOWN].thinned(4000, np.random.default_rng(0), textons.BALANCE)
    rows = replace(rows, values=rows.values / (rows.values.std(0) + 1e-6))
    return search_svm(rows, [options.svm_c], [1 / rows.values.shape[1]], FOLDS).accuracy[0][0]


def _example(test: Dataset, labelers: dict[str, Labeler]) -> tuple[Gallery, Table]:
    """Of a few frames, the one with the most classes."""
    frame, truth = max(
        map(test.read, test.thinned(20).samples),
        key=lambda pair: (np.bincount(pair[1].ravel()) > 0.05 * pair[1].size).sum(),
    )
    bands = next(iter(labelers.values())).extract(frame).regions
    assert bands is not None
    results = {title: labeler(frame) for title, labeler in labelers.items()}
    pictures = [("The frame", tinted(frame)), ("Its labels", tinted(frame, truth, test.table.classes))]
    pictures.append(("Bands R, B, G and Y, from dark to bright", tinted(frame, cv2.convertScaleAbs(bands), BANDS)))
    if "SVM" in results:
        pictures.append(("The SVM's labels", tinted(frame, results["SVM"].labels, labelers["SVM"].spec.classes)))
    rows = [
        [
            BANDS[band].name,
            *(
                ", ".join(f"{name} {share:.0%}" for name, share in result.regions[place].classes.items())
                for result in results.values()
            ),
        ]
        for place, band in enumerate(np.unique(bands))
    ]
    table = Table("Table 5: each band of one frame, with every class above 20%", ["Band", *labelers], rows, None)
    return Gallery("That frame", [pictures], test.table.classes), table

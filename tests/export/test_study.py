import csv
import json
import shlex
import shutil

import pytest
from PIL import Image, ImageOps

from underfoot import Labeler, UnderfootError
from underfoot_export.training import job
from underfoot_export.training.shared import svm_search
from underfoot_tools.study import ground
from underfoot_tools.study.plan import Plan


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


@pytest.mark.long
def test_an_interrupted_ground_study_resumes_and_its_figures_are_its_models(underfoot, dataset, tmp_path, monkeypatch):
    out = tmp_path / "study"
    trained = []
    command = "study", "ground", dataset, "-o", out, "--train-frames", 3, "--steps", 2, "--budget-ms", 1000
    monkeypatch.setattr(svm_search, "MOST_ROWS", 400)

    def failing_once(training, run=job.run):
        trained.append(training)
        if len(trained) == 4:
            raise OSError("power cut")
        return run(training)

    monkeypatch.setattr(job, "run", failing_once)
    assert "power cut" in underfoot.fails(*command)
    said, models, errors = underfoot(*command), table(out / "models.csv"), table(out / "test-errors.csv")
    assert len(trained) == len(models) + 1 and {"SURF64", "USURF36NDF3", "USURF36MLP60RP", "cells-mlp"} < set(models)
    assert f"within 1000 ms is {min(models, key=lambda name: float(models[name]['Test error %']))}" in said
    assert (
        models["USURF36MLP60"]["Coefficients"] == str(37 * 60 + 61 * 60 + 61 * 4)
        and len(table(out / "claims.csv")) == 7
    )
    scores = json.loads(underfoot("evaluate", out / "models/USURF36SVM.onnx", dataset, "--json"))
    assert abs(100 - scores["pixel_accuracy"] - float(errors["USURF36SVM"]["Mean"])) < 0.06
    page = (out / "report.html").read_text()
    assert all(words in page for words in ("64-3-64 autoencoder: non-dense", "Error against time", "detected in red"))
    assert "No model fits" in underfoot(*command, "--budget-ms", 0.001) and len(trained) == len(models) + 1
    assert "other frames or settings" in underfoot.fails(*command, "--train-frames", 4)


@pytest.mark.long
def test_the_infrared_study_has_every_table(underfoot, flight, tmp_path):
    underfoot("study", "infrared", flight, "-o", tmp_path / "study", "--textons", 12)
    features, page = table(tmp_path / "study/features.csv"), (tmp_path / "study/report.html").read_text()
    assert (
        list(features) == ["SIFT", "GRIF", "Intensity", "Texton", "Both"] and float(features["Both"]["Five folds"]) > 70
    )
    assert all(f"Table {number}" in page for number in range(1, 7)) and "GRIF is rebuilt" in page
    assert [Labeler(tmp_path / f"study/models/{name}.onnx").spec.extractor.columns for name in features] == [
        12,
        12,
        256,
        12,
        268,
    ]
    underfoot("train", flight, *shlex.split(features["GRIF"]["Command"])[3:], "-o", tmp_path / "m.onnx")
    assert json.loads(underfoot("evaluate", tmp_path / "m.onnx", flight, "--json"))["miou"] == float(
        features["GRIF"]["mIoU"]
    )


def refusing_all_but(monkeypatch, *wanted):
    """Each model is trained as usual, unless its graph is said not to match."""

    def run_or_refuse(training, run=job.run):
        if training.output.stem not in wanted:
            raise UnderfootError("the graph differs")
        return run(training)

    monkeypatch.setattr(job, "run", run_or_refuse)


def test_failed_experiments_do_not_lose_the_ground_report(underfoot, dataset, tmp_path, monkeypatch):
    plans = {"USURF36NN1": Plan("surf-knn"), "SURF64": Plan("surf-knn")}
    monkeypatch.setattr(ground, "experiments", lambda *_: plans)
    monkeypatch.setattr(ground, "search_svm", lambda rows: svm_search.search_svm(rows[rows.frames == 0]))
    refusing_all_but(monkeypatch, "USURF36NN1")
    underfoot("study", "ground", dataset, "-o", tmp_path, "--train-frames", 2, "--test-frames", 1)
    page = (tmp_path / "report.html").read_text()
    assert list(table(tmp_path / "models.csv")) == ["USURF36NN1"]
    assert "SURF64 failed: the graph differs" in page and "search failed: expected at least two" in page


@pytest.mark.parametrize("working", ["Intensity", "Bayes"])
def test_failed_experiments_do_not_lose_the_infrared_report(underfoot, flight, tmp_path, monkeypatch, working):
    refusing_all_but(monkeypatch, working)
    said = underfoot("study", "infrared", flight, "-o", tmp_path, "--textons", 4, "--train-frames", 3)
    assert f"The best model is {working}" in said and "not tested" in said
    assert "Both failed: the graph differs" in (tmp_path / "report.html").read_text()


@pytest.mark.long
def test_a_study_keeps_to_its_frame_counts_and_resumes_only_on_the_same_pictures(underfoot, flight, tmp_path):
    root = shutil.copytree(flight / "train", tmp_path / "frames")
    shutil.copy(flight / "classes.csv", root)
    frames = "--train-frames", 5, "--test-frames", 1
    command = "study", "infrared", root, "-o", tmp_path / "study", "--textons", 4, *frames
    underfoot(*command)
    assert "5 training and 1 test frames" in (tmp_path / "study/report.html").read_text()
    for path in root.glob("images/*"):
        ImageOps.mirror(Image.open(path)).save(path)
    assert "other frames or settings" in underfoot.fails(*command)

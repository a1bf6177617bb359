"""Training as a library."""

import re
import shutil
import subprocess
import sys

import pytest

from underfoot import Labeler, UnderfootError
from underfoot_export.training.job import Job, run
from underfoot_export.training.methods import every_option

QUICK = {"views": 8, "steps": 50, "hidden": (10,)}


def test_a_job_gives_the_commands_model(underfoot, dataset, tmp_path):
    flags = "--method", "cells-mlp", "--views", 8, "--steps", 50, "--hidden", 10
    underfoot("train", dataset, *flags, "-o", tmp_path / "command")
    job = Job(dataset=str(dataset), output=str(tmp_path / "job"), method="cells-mlp", options=QUICK)
    assert run(job).model.data == (tmp_path / "job").read_bytes() == (tmp_path / "command").read_bytes()
    with pytest.raises(UnderfootError, match="exists already"):
        run(job)


def test_a_job_with_no_output_picks_trains_and_scores_and_writes_nothing(flight, tmp_path, monkeypatch):
    root = shutil.copytree(flight / "train", tmp_path / "frames")
    shutil.copy(flight / "classes.csv", root)
    monkeypatch.chdir(tmp_path)
    files = set(tmp_path.rglob("*"))
    said = []
    trained = run(Job(dataset=root, input="nir", options=QUICK), announce=said.append)
    assert said[0].startswith("Picked --method cells-mlp") and trained.view == "above"
    assert len(trained.learned.samples) + len(trained.held.samples) == 12 and trained.scores["pixel_accuracy"] > 30
    assert Labeler(trained.model).classes == trained.learned.table.names
    assert set(tmp_path.rglob("*")) == files


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"method": "forest"}, "--method must be one of cells-mlp"),
        ({"options": {"epochs": 3}}, "found 'epochs'"),
        ({"options": {"checkpoint": "here"}}, "found 'checkpoint'"),
        ({"options": {"steps": 0}}, "--steps must be a whole number from 1, and is 0"),
        ({"options": {"steps": 2.5}}, "whole number"),
        ({"options": {"seed": None}}, "--seed must be"),
        ({"options": {"caution": float("nan")}}, "from 0 to 5"),
        ({"options": {"hidden": 60}}, "eight layers"),
        ({"options": {"view": "below"}}, "ahead, above"),
        ({"options": {"svm_search": "no"}}, "must be a bool"),
        ({"method": "cells-mlp", "options": {"neighbours": 2}}, "does nothing with cells-mlp"),
        ({"valid_share": 0.9}, "--valid-share must be"),
        ({"input": "color"}, "--input must be one of colour"),
        ({"drivable": "grass"}, "such as ['grass']"),
    ],
    ids=str,
)
def test_a_bad_job_is_refused_before_any_file_is_read(tmp_path, fields, message):
    with pytest.raises(UnderfootError, match=re.escape(message)):
        run(Job(dataset=tmp_path / "nothing", **fields))


def test_help_lists_every_option_with_the_papers_apart_and_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "underfoot_tools", "train", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    usual, papers = finished.stdout.split("Options of the papers' methods:")
    for name, declared in every_option().items():
        assert declared.flags(name)[-1] + " " in finished.stdout
    assert "--hidden" in usual and "--from" in usual and "--svm-c" in papers and "--textons" in papers
    assert not re.search(r"\| +(numpy|numba|cv2|onnx|sklearn|torch)$", finished.stderr, re.MULTILINE)

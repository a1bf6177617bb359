"""A flag changes the result, or is refused by name."""

import shutil

import numpy as np
import pytest

from underfoot.model.file import load_model

ADAPT = ("--from", "offroad", "--steps", 2, "--views", 8)


@pytest.mark.parametrize(
    ("context", "flag"),
    [
        ("--method cells-mlp --views 4", "--caution 1"),
        ("--method cells-mlp --views 4", "--batch 32"),
        ("--method cells-mlp --views 4", "--holdout 0.1"),
        ("--method cells-mlp --views 4", "--simulated 0.1"),
        ("--method cells-mlp --views 4", "--teacher nobody"),
        ("--method cells-mlp --views 4", "--outliers 0.1"),
        ("--method cells-mlp --views 4", "--textons 10"),
        ("--method cells-mlp --views 4", "--kelvin-per-count 0.01"),
        ("--method cells-mlp --views 4", "--valid-share 0.15"),
        ("--method cells-mlp --views 4 --landable grass", "--drivable grass"),
        ("--method cells-context --views 4 --steps 2", "--caution 1"),  # no class is a rare hazard
        ("--method cells-context --views 4 --steps 2 --view above", "--simulated 0.1"),
        ("--from offroad --steps 2", "--hidden 60,60"),
        ("--from offroad --steps 2", "--holdout 0.01"),  # less than a frame
        ("--steps 2", "--svm-c 2"),
        ("--steps 2 --view above --views 4", "--caution 1"),  # picks cells-mlp
        ("--method surf-knn", "--steps 5"),
        ("--method surf-knn", "--views 5"),
        ("--method surf-knn", "--segmentation bands"),
        ("--method surf-knn", "--trainer adam"),
        ("--method surf-svm --svm-search", "--svm-gamma 2"),
        ("--method texton-bayes --textons 4", "--view ahead"),
        ("--method texton-bayes --words intensity", "--textons 4"),
    ],
)
def test_train_refuses_a_flag_that_would_do_nothing(underfoot, dataset, tmp_path, context, flag):
    said = underfoot.fails("train", dataset, *context.split(), *flag.split(), "-o", tmp_path / "m")
    assert flag.split()[0] in said and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("context", "flag"),
    [
        (ADAPT, ("--batch", 3)),
        (ADAPT, ("--holdout", 0.25)),
        (ADAPT, ("--simulated", 0.5)),
        (("--method", "cells-context", "--steps", 2, "--views", 8), ("--holdout", 0.25)),
        (("--method", "surf-knn"), ("--view", "above")),
    ],
    ids=str,
)
def test_train_honours_a_flag_that_it_accepts(underfoot, dataset, tmp_path, context, flag):
    underfoot("train", dataset, *context, "-o", tmp_path / "without")
    underfoot("train", dataset, *context, *flag, "-o", tmp_path / "with")
    assert (tmp_path / "with").read_bytes() != (tmp_path / "without").read_bytes()


def test_a_valid_share_holds_for_a_few_frames_too(underfoot, dataset, tmp_path):
    root = shutil.copytree(dataset / "train", tmp_path / "few")
    shutil.copy(dataset / "classes.csv", root)
    for path in root.glob("*/000[4-7].png"):
        path.unlink()
    assert "frames kept out" in underfoot("train", root, *ADAPT, "--valid-share", 0.5, "-o", tmp_path / "m")


def test_a_base_hands_on_its_range_of_temperatures(underfoot, flight, tmp_path):
    quick = "--steps", 2, "--views", 8
    underfoot("train", flight, "--method", "cells-context", "--range-celsius", 0, 51, *quick, "-o", tmp_path / "a")
    underfoot("train", flight, "--from", tmp_path / "a", *quick, "-o", tmp_path / "b")
    assert load_model(tmp_path / "b").spec.mapping == load_model(tmp_path / "a").spec.mapping


@pytest.mark.parametrize(
    ("name", "flag"), [("w.npz", "--trust builtins.print"), ("svm.txt", "--softmax"), ("svm.txt", "--activation tanh")]
)
def test_export_refuses_a_flag_for_another_format(underfoot, tmp_path, name, flag):
    (tmp_path / "c.csv").write_text("id,name\n0,a\n1,b\n")
    np.savez(tmp_path / "w.npz", w1=np.ones((36, 2)), b1=np.zeros(2))
    header = "svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 0 1\nnr_sv 1 1\nSV\n"
    (tmp_path / "svm.txt").write_text(header + "1 1:0.5\n-1 2:0.5\n")
    command = "export", tmp_path / name, "--extractor", "surf", "--classes", tmp_path / "c.csv", "-o", tmp_path / "m"
    assert flag.split()[0] in underfoot.fails(*command, *flag.split())
    assert "Wrote" in underfoot(*command)

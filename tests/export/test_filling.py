"""The edges of a teacher's labels."""

import cv2
import numpy as np
import torch

from underfoot_export.training.teacher.filling import labels_from, tightened
from underfoot_export.training.teacher.outliner import NO_OUTLINES, SIDE, _sound_outlines


def post_on_grass(swelling):
    frame = np.full((320, 320, 3), (60, 150, 60), np.uint8)
    frame[100:220, 140:180] = 200
    post = np.zeros((320, 320), np.uint8)
    post[100 - swelling : 220 + swelling, 140 - swelling : 180 + swelling] = 1
    return frame, post


def test_a_swollen_opinion_shrinks_to_the_thing_itself():
    frame, truth = post_on_grass(0)
    _, swollen = post_on_grass(10)
    tokens = swollen[5::10, 5::10]
    labels = labels_from(np.array([1 - tokens, tokens]), frame, NO_OUTLINES)
    assert (swollen != truth).sum() == 3600
    assert (labels != truth).sum() < 600


def test_rough_labels_are_believed_only_inside_their_true_edges_and_not_where_they_leave_much_out():
    frame, truth = post_on_grass(0)
    _, rough = post_on_grass(10)
    frame[:60] = rough[:60] = 255
    rough[280:284, 40:44] = 1
    believed = tightened(rough, frame, NO_OUTLINES, classes=2)
    known = believed != 255
    np.testing.assert_array_equal(believed[known], truth[known])
    assert known[60:].mean() > 0.85
    assert not known[:60].any()


def outlines_of(*masks):
    return np.array([cv2.resize(np.uint8(mask), (SIDE, SIDE)) for mask in masks])


def test_outlines_find_the_edges_of_a_thing_that_has_the_grounds_own_colour():
    frame, truth = post_on_grass(0)
    _, swollen = post_on_grass(10)
    frame[:] = frame[0, 0]
    tokens = swollen[5::10, 5::10]
    opinions = np.array([1 - tokens, tokens])
    outlines = outlines_of(truth, 1 - truth)
    assert (labels_from(opinions, frame, NO_OUTLINES) != truth).sum() > 2000
    assert (labels_from(opinions, frame, outlines) != truth).sum() < 400
    assert (tightened(swollen, frame, outlines, classes=2) != truth).sum() < 600


def test_an_outline_around_two_classes_has_no_vote():
    frame, truth = post_on_grass(0)
    both = np.zeros_like(truth)
    both[100:220, 140:225] = 1
    tokens = truth[5::10, 5::10]
    assert (labels_from(np.array([1 - tokens, tokens]), frame, outlines_of(both)) != truth).sum() < 400


def test_only_sure_and_sharp_outlines_are_kept_and_each_only_once():
    logits = torch.full((5, 112, 112), -9.0)
    logits[0, :50] = logits[1, :52] = logits[2, 60:] = logits[3, :, :20] = 9
    logits[4] = torch.linspace(-1.5, 1.5, 112)  # it has no edge to speak of
    outlines = _sound_outlines(logits, torch.tensor([0.9, 0.95, 0.8, 0.5, 0.99]))
    assert outlines.sum((1, 2)).tolist() == [104 * SIDE, 104 * SIDE]
    assert outlines[0, 0, 0] and outlines[1, -1, 0]

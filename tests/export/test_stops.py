import json

import numpy as np

from underfoot_export.scoring.stops import StopTally

TRAIL, ROCK = 0, 1


def with_rock(side, at=(80, 40)):
    labels = np.full((120, 160), TRAIL, np.uint8)
    labels[at[0] : at[0] + side, at[1] : at[1] + side] = ROCK
    return labels


def tallied(truth, labels, unfamiliar=False):
    tally = StopTally()
    tally.add(truth, labels, [TRAIL], unfamiliar=unfamiliar)
    return tally


def test_a_stop_is_needless_if_the_way_is_clear_and_missed_if_it_is_not():
    clear = with_rock(0)
    assert tallied(clear, with_rock(5)) == StopTally(clear=1)  # 25 of the way's 3,200 pixels
    assert tallied(clear, with_rock(6)) == StopTally(clear=1, needless=1)
    assert tallied(clear, with_rock(39, at=(80, 0))) == StopTally(clear=1)  # beside the way
    assert tallied(clear, clear, unfamiliar=True) == StopTally(clear=1, needless=1)
    assert tallied(with_rock(20), clear) == StopTally(blocked=1, missed=1)
    assert tallied(with_rock(20), with_rock(20)) == StopTally(blocked=1)


def test_what_has_no_label_is_not_judged():
    bonnet = with_rock(0)
    bonnet[110:] = 255
    assert tallied(bonnet, with_rock(10, at=(110, 60))) == StopTally(clear=1)
    bonnet[90:] = 255
    assert tallied(bonnet, with_rock(30)) == StopTally()


def test_evaluate_gives_needless_stops(underfoot, dataset):
    assert "Needless stops" in underfoot("evaluate", "offroad", dataset)
    scores = json.loads(underfoot("evaluate", "offroad", dataset, "--json"))
    assert scores["needless_stops"] == 0
    assert scores["ground_as_blocked"] < 10

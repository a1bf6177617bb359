"""Whether each of the papers' claims holds on this data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from underfoot_tools.reports.tables import Table

HEADER = ["The paper's claim", "Here", "Evidence"]
NOT_TESTED = ("not tested", "a model could not be trained")
LITTLE = 2.0  # points of error; the paper calls differences of up to about this comparable
Verdict = tuple[str, str]  # the outcome, and the evidence


@dataclass(frozen=True)
class Errors:
    """One model's errors on the test frames."""

    name: str
    by_frame: list[float]
    coefficients: int

    @property
    def mean(self) -> float:
        return float(np.mean(self.by_frame))


def _beats(ours: Errors, *others: Errors) -> Verdict:
    """Whether ours beats the best of the others, frame by frame. A lead within two standard errors is unclear."""
    rival = min(others, key=lambda errors: errors.mean)
    gaps = np.subtract(rival.by_frame, ours.by_frame)
    doubt = gaps.std(ddof=1) / len(gaps) ** 0.5 if len(gaps) > 1 else np.inf
    outcome = "unclear" if abs(gaps.mean()) <= 2 * doubt else _held(gaps.mean() > 0)
    return outcome, f"{ours.name} {ours.mean:.1f}% wrong, {rival.name} {rival.mean:.1f}%; standard error {doubt:.1f}"


def _alike(*models: Errors) -> Verdict:
    means = [errors.mean for errors in models]
    return _held(np.ptp(means) <= LITTLE), f"from {min(means):.1f}% to {max(means):.1f}% wrong"


def _suffices(part: Errors, whole: Errors) -> Verdict:
    _, evidence = _beats(part, whole)
    return _held(part.mean <= whole.mean + LITTLE), evidence


def _stores_little(mlp: Errors, knn: Errors) -> Verdict:
    share = mlp.coefficients / knn.coefficients
    return _held(share < 0.025), f"{mlp.coefficients:,} of {knn.coefficients:,} coefficients: {share:.1%}"


_NEAREST = [f"USURF36NN{k}" for k in range(1, 6)]
# Each claim's judge, and the models that it is given.
GROUND_CLAIMS: dict[str, tuple[Callable[..., Verdict], list[str]]] = {
    "U-SURF-36 beats the other descriptors": (_beats, ["USURF36NN1", "SURF64", "USURF64", "USURF32", "USURF32abs"]),
    "k matters little": (_alike, _NEAREST),
    "Non-dense features suffice": (_suffices, ["USURF36NDF3", "USURF36NN3"]),
    "60 units beat 40": (_beats, ["USURF36MLP60", "USURF36MLP40"]),
    "Levenberg-Marquardt beats RPROP": (_beats, ["USURF36MLP60", "USURF36MLP60RP"]),
    "The SVM is best": (_beats, ["USURF36SVM", *_NEAREST, "USURF36MLP40", "USURF36MLP60", "USURF36MLP60RP"]),
    "The MLP needs 1.6% of the storage": (_stores_little, ["USURF36MLP60", "USURF36NN1"]),
}
# What intensity with textons is claimed to beat.
INFRARED_CLAIMS = {
    "Intensity with textons beats either alone": ("Intensity", "Texton"),
    "Intensity with textons beats SIFT and GRIF": ("SIFT", "GRIF"),
}


def ground_claims(models: list[Errors]) -> Table:
    by_name = {errors.name: errors for errors in models}
    rows = []
    for claim, (judge, names) in GROUND_CLAIMS.items():
        verdict: Verdict = NOT_TESTED
        if set(names) <= set(by_name):
            verdict = judge(*(by_name[name] for name in names))
        rows.append([claim, *verdict])
    return Table("The paper's claims", HEADER, rows, decimals=None)


def infrared_claims(measures: dict[str, dict[str, float]]) -> Table:
    """The infrared paper's claims. `measures` has each feature's accuracy under each way of testing."""
    rows = [[claim, *_both_beats(rivals, measures)] for claim, rivals in INFRARED_CLAIMS.items()]
    return Table("The paper's claims", HEADER, rows, decimals=None)


def _both_beats(rivals: tuple[str, ...], measures: dict[str, dict[str, float]]) -> Verdict:
    wins = []
    evidence = []
    for measure, accuracy in measures.items():
        if not {"Both", *rivals} <= set(accuracy):
            return NOT_TESTED
        rival = max(rivals, key=accuracy.__getitem__)
        wins.append(accuracy["Both"] > accuracy[rival])
        evidence.append(f"{measure} {accuracy['Both']:.1f}% against {rival} {accuracy[rival]:.1f}%")
    outcome = "in part" if any(wins) and not all(wins) else _held(all(wins))
    return outcome, "; ".join(evidence)


def _held(condition: object) -> str:
    return "held" if condition else "did not hold"

"""Whether each of the papers' claims holds on this data."""

from dataclasses import dataclass

import numpy as np

from underfoot_tools.reports.tables import Table

HEADER = ["The paper's claim", "Here", "Evidence"]
NOT_TESTED = ("not tested", "a model could not be trained")
LITTLE = 2.0  # points of error; the paper calls differences of up to about this comparable


@dataclass(frozen=True)
class Errors:
    by_frame: list[float]
    coefficients: int

    @property
    def mean(self) -> float:
        return float(np.mean(self.by_frame))


def ground_claims(errors: dict[str, Errors]) -> Table:
    def beats(ours: str, *others: str) -> tuple[str, str]:
        """Against the best of the others, frame by frame; a lead within two standard errors is unclear."""
        rival = min(others, key=lambda name: errors[name].mean)
        gaps = np.subtract(errors[rival].by_frame, errors[ours].by_frame)
        doubt = gaps.std(ddof=1) / len(gaps) ** 0.5 if len(gaps) > 1 else np.inf
        outcome = "unclear" if abs(gaps.mean()) <= 2 * doubt else "held" if gaps.mean() > 0 else "did not hold"
        return (
            outcome,
            f"{ours} {errors[ours].mean:.1f}% wrong, {rival} {errors[rival].mean:.1f}%; standard error {doubt:.1f}",
        )

    def alike(*names: str) -> tuple[str, str]:
        means = [errors[name].mean for name in names]
        return _held(np.ptp(means) <= LITTLE), f"from {min(means):.1f}% to {max(means):.1f}% wrong"

    def suffices(part: str, whole: str) -> tuple[str, str]:
        return _held(errors[part].mean <= errors[whole].mean + LITTLE), beats(part, whole)[1]

    def storage(mlp: str, knn: str) -> tuple[str, str]:
        share = errors[mlp].coefficients / errors[knn].coefficients
        return _held(
            share < 0.025
        ), f"{errors[mlp].coefficients:,} of {errors[knn].coefficients:,} coefficients: {share:.1%}"

    nearest = [f"USURF36NN{k}" for k in range(1, 6)]
    claims = {
        "U-SURF-36 beats the other descriptors": (beats, "USURF36NN1", "SURF64", "USURF64", "USURF32", "USURF32abs"),
        "k matters little": (alike, *nearest),
        "Non-dense features suffice": (suffices, "USURF36NDF3", "USURF36NN3"),
        "60 units beat 40": (beats, "USURF36MLP60", "USURF36MLP40"),
        "Levenberg-Marquardt beats RPROP": (beats, "USURF36MLP60", "USURF36MLP60RP"),
        "The SVM is best": (beats, "USURF36SVM", *nearest, "USURF36MLP40", "USURF36MLP60", "USURF36MLP60RP"),
        "The MLP needs 1.6% of the storage": (storage, "USURF36MLP60", "USURF36NN1"),
    }
    rows = [
        [claim, *(judge(*names) if set(names) <= set(errors) else NOT_TESTED)]  # type: ignore[operator]
        for claim, (judge, *names) in claims.items()
    ]
    return Table("The paper's claims", HEADER, rows, None)


def infrared_claims(measures: dict[str, dict[str, float]]) -> Table:
    """`measures` has each feature's accuracy under each way of testing."""
    rows = []
    for claim, rivals in (("beats either alone", ("Intensity", "Texton")), ("beats SIFT and GRIF", ("SIFT", "GRIF"))):
        title = f"Intensity with textons {claim}"
        if not all({"Both", *rivals} <= set(accuracy) for accuracy in measures.values()):
            rows.append([title, *NOT_TESTED])
            continue
        wins, evidence = [], []
        for measure, accuracy in measures.items():
            rival = max(rivals, key=accuracy.__getitem__)
            wins.append(accuracy["Both"] > accuracy[rival])
            evidence.append(f"{measure} {accuracy['Both']:.1f}% against {rival} {accuracy[rival]:.1f}%")
        outcome = "in part" if any(wins) and not all(wins) else _held(all(wins))
        rows.append([title, outcome, "; ".join(evidence)])
    return Table("The paper's claims", HEADER, rows, None)


def _held(condition: object) -> str:
    return "held" if condition else "did not hold"

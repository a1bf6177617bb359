"""A profile as a verdict, as tables and as plots."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from underfoot_tools.reports.tables import Table

from .board import BoardSample
from .figures import AGE, Profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_LATENCY_HEADER = ["Stage", "mean", "p50", "p99", "p99.9", "worst"]
_NO_PLOTS = (
    "The plots need matplotlib, which a board's release leaves out. Save the figures with --json FILE, "
    "and draw them on a laptop: underfoot profile FILE --html PAGE"
)


def verdict(profile: Profile) -> str:
    return f"{'PASS' if profile.passed else 'FAIL'}: {profile.grounds()}"


def finding(profile: Profile) -> str:
    """What a page opens with."""
    total = profile.stages["total"]
    outcome = "keeps" if profile.passed else "does not show that it keeps"
    return (
        f"This run {outcome} its budget. A typical frame of the {profile.frames:,} took {total.p50:.2f} ms to label, "
        f"and the slowest {total.worst:.2f} ms. {verdict(profile)}."
    )


def tables(profile: Profile, other: Profile | None) -> list[Table]:
    latencies = [[stage, *astuple(latency)] for stage, latency in profile.stages.items()]
    found = [Table("Latency in ms", _LATENCY_HEADER, latencies, decimals=2), _facts_table(profile, other)]
    if other:
        found.append(_changes_table(profile, other))
    if profile.shipped_p99_ms:
        fits = [[name, ms, "yes" if ms <= profile.budget_ms else "no"] for name, ms in profile.shipped_p99_ms.items()]
        header = ["Model", "p99 in ms", "Fits the budget"]
        found.append(Table("Shipped models on these frames", header, fits, decimals=2))
    return found


def _changes_table(profile: Profile, other: Profile) -> Table:
    rows = []
    for stage, latency in profile.stages.items():
        if stage in other.stages:
            pairs = zip(astuple(other.stages[stage]), astuple(latency), strict=True)
            rows.append([stage, *(f"{before:.2f} -> {after:.2f}" for before, after in pairs)])
    return Table("From the other run to this one, in ms", _LATENCY_HEADER, rows)


def _facts_table(profile: Profile, other: Profile | None) -> Table:
    columns = {"This run": _facts(profile)}
    if other:
        columns["The other"] = _facts(other)
    rows = [[name, *(facts[name] for facts in columns.values())] for name in columns["This run"]]
    return Table("The run", ["", *columns], rows)


def _facts(profile: Profile) -> dict[str, str]:
    statuses = ", ".join(f"{count} {status}" for status, count in profile.statuses.items())
    ages = "lower bounds: the source has no exact timestamps"
    if profile.ages_are_exact:
        ages = "from the sensor's timestamps"
    missing = "not reported by this machine" if profile.samples else "not recorded"
    sampled = _sampled_facts(profile.samples)
    return {
        "Source": profile.source,
        "Model": ", ".join(profile.models),
        "Frames": f"{profile.frames} in {profile.seconds:.1f} s: {statuses}",
        "Dropped": f"{profile.dropped} frames",
        "Jitter": f"{profile.jitter_ms:.2f} ms between outputs",
        "Ages": ages,
        **{name: sampled.get(name, missing) for name in ("CPU", "Memory", "Temperature", "Throttling")},
        "Power mode": profile.power_mode or missing,
    }


def _sampled_facts(samples: Sequence[BoardSample]) -> dict[str, str]:
    """The facts that the samples tell."""
    if not samples:
        return {}
    cpu_percent = sum(sample.cpu_percent for sample in samples) / len(samples)
    most_mb = max(sample.memory_mb for sample in samples)
    facts = {
        "CPU": f"{cpu_percent:.0f}% of one core",
        "Memory": f"{samples[0].memory_mb:.0f} MB at first, {most_mb:.0f} MB at most",
    }
    degrees = [sample.celsius for sample in samples if sample.celsius is not None]
    if degrees:
        facts["Temperature"] = f"{max(degrees):.0f} C at most"
    told = [sample.throttling for sample in samples if sample.throttling is not None]
    if told:
        facts["Throttling"] = ", ".join(sorted({flag for flags in told for flag in flags})) or "none"
    return facts


def plots(profile: Profile, other: Profile | None) -> "Sequence[Figure | str]":
    """The plots for a page. On a board a sentence takes their place, so that a long run still gets its tables."""
    if find_spec("matplotlib") is None:
        log.warning(_NO_PLOTS)
        return [_NO_PLOTS]
    figures = [_latency_plot(profile, other)]
    if len(profile.samples) >= 2:
        figures.append(_board_plot(profile.samples))
    return figures


def _latency_plot(profile: Profile, other: Profile | None) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((10, 3.4), layout="constrained")
    timeline, tail = figure.subplots(1, 2, width_ratios=(3, 2))
    seconds, totals, ages = zip(*profile.timeline, strict=True)
    timeline.plot(seconds, totals, linewidth=0.8, label="labelling")
    timeline.plot(seconds, ages, linewidth=0.8, color="grey", label=AGE)
    timeline.axhline(profile.budget_ms, color="red", linestyle="--", label="budget")
    timeline.set(title="Latency through the run", xlabel="seconds", ylabel="ms", ylim=(0, None))
    timeline.legend()

    tail.plot(*zip(*profile.tail, strict=True), label="this run")
    if other:
        tail.plot(*zip(*other.tail, strict=True), label="the other")
    tail.axvline(profile.budget_ms, color="red", linestyle="--", label="budget")
    tail.set(title="Share of frames at least this slow", xlabel="ms to label", yscale="log", xlim=(0, None))
    tail.legend()
    return figure


def _board_plot(samples: Sequence[BoardSample]) -> "Figure":
    from matplotlib.figure import Figure

    series = {
        "CPU, % of one core": [sample.cpu_percent for sample in samples],
        "Memory, MB": [sample.memory_mb for sample in samples],
    }
    if samples[0].celsius:
        series["Temperature, C"] = [sample.celsius or 0 for sample in samples]
    figure = Figure((10, 2.6), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, len(series)), series.items(), strict=True):
        axes.plot([sample.seconds for sample in samples], values)
        axes.set(title=title, xlabel="seconds", ylim=(0, 1.15 * max(values) + 1))
    return figure

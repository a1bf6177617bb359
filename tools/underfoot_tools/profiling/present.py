"""Profiles as tables and as a page."""

from typing import TYPE_CHECKING

from msgspec.structs import astuple

from underfoot_tools.reports.tables import Table

from .figures import AGE, Profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ["mean", "p50", "p99", "p99.9", "worst"]


def verdict(profile: Profile) -> str:
    tail = f"p99.9 is {profile.stages['total'].p99_9:.2f} ms against a budget of {profile.budget_ms:g} ms"
    return "; ".join([f"{'PASS' if profile.passed else 'FAIL'}: {tail}", *profile.failures()])


def tables(profile: Profile, other: Profile | None) -> list[Table]:
    rows = [[stage, *astuple(latency)] for stage, latency in profile.stages.items()]
    runs = [profile, other] if other else [profile]
    facts = [_facts(run) for run in runs]
    found = [
        Table("Latency in ms", ["Stage", *_COLUMNS], rows, 2),
        Table(
            "The run",
            ["", "This run", "The other"][: len(runs) + 1],
            [[name, *(run[name] for run in facts)] for name in facts[0]],
        ),
    ]
    if other:
        changes = [
            [
                stage,
                *(
                    f"{theirs:.2f} -> {ours:.2f}"
                    for ours, theirs in zip(astuple(latency), astuple(other.stages[stage]), strict=True)
                ),
            ]
            for stage, latency in profile.stages.items()
            if stage in other.stages
        ]
        found.append(Table("From the other run to this one, in ms", ["Stage", *_COLUMNS], changes))
    if profile.shipped_p99_ms:
        fits = [[name, ms, "yes" if ms <= profile.budget_ms else "no"] for name, ms in profile.shipped_p99_ms.items()]
        found.append(Table("Shipped models on these frames", ["Model", "p99 in ms", "Fits the budget"], fits, 2))
    return found


def _facts(profile: Profile) -> dict[str, str]:
    samples = profile.samples
    missing = "not reported by this machine" if samples else "not recorded"
    degrees = [sample.celsius for sample in samples if sample.celsius is not None]
    flags = [sample.throttling for sample in samples if sample.throttling is not None]
    return {
        "Source": profile.source,
        "Model": ", ".join(profile.models),
        "Frames": f"{profile.frames} in {profile.seconds:.1f} s: "
        + ", ".join(f"{n} {status}" for status, n in profile.statuses.items()),
        "Dropped": f"{profile.dropped} frames",
        "Jitter": f"{profile.jitter_ms:.2f} ms between outputs",
        "Ages": "from the sensor's timestamps"
        if profile.ages_are_exact
        else "lower bounds: the source has no exact timestamps",
        "CPU": f"{sum(s.cpu_percent for s in samples) / len(samples):.0f}% of one core" if samples else missing,
        "Memory": f"{samples[0].memory_mb:.0f} MB at first, {max(s.memory_mb for s in samples):.0f} MB at most"
        if samples
        else missing,
        "Temperature": f"{max(degrees):.0f} C at most" if degrees else missing,
        "Throttling": ", ".join(sorted({flag for now in flags for flag in now})) or "none" if flags else missing,
        "Power mode": profile.power_mode or missing,
    }


def plots(profile: Profile, other: Profile | None) -> list["Figure"]:
    from matplotlib.figure import Figure

    latency = Figure((10, 3.4), layout="constrained")
    timeline, tail = latency.subplots(1, 2, width_ratios=(3, 2))
    seconds, totals, ages = zip(*profile.timeline, strict=True)
    timeline.plot(seconds, totals, linewidth=0.8, label="labelling")
    timeline.plot(seconds, ages, linewidth=0.8, color="grey", label=AGE)
    timeline.axhline(profile.budget_ms, color="red", linestyle="--", label="budget")
    timeline.set(title="Latency through the run", xlabel="seconds", ylabel="ms", ylim=(0, None))
    for run, name in ((profile, "this run"), (other, "the other")):
        if run:
            tail.plot(*zip(*run.tail, strict=True), label=name)
    tail.axvline(profile.budget_ms, color="red", linestyle="--", label="budget")
    tail.set(title="Share of frames at least this slow", xlabel="ms to label", yscale="log", xlim=(0, None))
    for axes in (timeline, tail):
        axes.legend()
    if len(profile.samples) < 2:
        return [latency]
    series = {"cpu_percent": "CPU, % of one core", "memory_mb": "Memory, MB"}
    series |= {"celsius": "Temperature, C"} if profile.samples[0].celsius else {}
    board = Figure((10, 2.6), layout="constrained")
    for axes, (field, title) in zip(board.subplots(1, len(series)), series.items(), strict=True):
        values = [getattr(sample, field) or 0 for sample in profile.samples]
        axes.plot([sample.seconds for sample in profile.samples], values)
        axes.set(title=title, xlabel="seconds", ylim=(0, 1.15 * max(values) + 1))
    return [latency, board]

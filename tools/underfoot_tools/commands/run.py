import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from .loop_options import config_of, follow, loop_options, refuse_if_cut_short

if TYPE_CHECKING:
    from underfoot import Loop
    from underfoot.config.loading import Config

RUNS = Path("underfoot-runs")


@click.command()
@loop_options
@click.option("--no-output", is_flag=True, help="Write nothing.")
def run(frames: int | None, no_output: bool, **flags: Any) -> None:
    """Label images, a video, a camera or sim:, into --out or a new folder in underfoot-runs/.

    `underfoot cameras` gives the SOURCE of each attached camera.
    """
    from underfoot.system.claims import new_stamped

    config = config_of(flags)
    with ExitStack() as cleanup:
        if no_output:
            config = config.changed({"output.folder": "", "record.file": ""})
        elif not (config.output.folder or config.record.file or config.ros.enabled or config.view.enabled):
            config = config.changed({"output.folder": str(cleanup.enter_context(new_stamped(RUNS)))})
        _run(config, frames)


def _run(config: "Config", frames: int | None) -> None:
    loop = config.loop(frames)
    for address in filter(None, (getattr(sink, "address", None) for sink in loop.sinks)):
        click.echo(f"The view is at {address}" + "#TOKEN" * bool(config.view.token), err=True)
    if loop.source.live and not frames:
        click.echo(f"Labelling {loop.source.name}; press Ctrl-C to stop.", err=True)
    for _ in follow(loop, frames):
        pass
    click.echo(_summary(loop, [out for out in (config.output.folder, config.record.file) if out]))
    refuse_if_cut_short(loop)
    if loop.summary.frames and loop.summary.unreadable == loop.summary.frames:
        raise UnderfootError(f"{loop.source.name}: none of its {loop.summary.frames} frames could be read")


def _described(out: str) -> str:
    return f"{out} ({', '.join(sorted(p.name for p in Path(out).glob('*'))[:6])})" if Path(out).is_dir() else out


def _summary(loop: "Loop", outputs: list[str]) -> str:
    summary = loop.summary
    counts = {status: summary.statuses[status] for status in ("ok", "late", "stale", "blind", "unfamiliar")}
    counts["blind"] -= summary.unreadable
    counts |= {"unreadable": summary.unreadable, "dropped": summary.dropped, "stepped down": summary.stepped_down}
    shown = ", ".join(f"{number} {what}" for what, number in counts.items() if number or what in ("ok", "late"))
    lines = {
        "Source": loop.source.name,
        "Model": ", ".join(summary.models) or loop.labeler.model.name,
        "Frames": f"{summary.frames} in {time.monotonic() - summary.started:.1f} s: {shown}",
        "Time": summary.worst_ms
        and f"median {summary.percentile_ms(50):.2f} ms, p99 {summary.percentile_ms(99):.2f} ms, "
        f"worst {summary.worst_ms:.2f} ms; budget {loop.budget_ms:g} ms",
        "Skipped": ", ".join(f"{number} by {sink}" for sink, number in summary.sink_drops.items()),
        "Output": summary.frames and ", ".join(map(_described, outputs)),
    }
    return "\n".join(f"{title:8}{text}" for title, text in lines.items() if text)

import signal
import time
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import PATH, POSITIVE, band_option, input_option, prior_option

if TYPE_CHECKING:
    from underfoot import Loop

RUNS = Path("underfoot-runs")


@click.command()
@click.argument("source")
@click.option("--model", help="A shipped model's name, or a file.  [default: offroad, or offroad-mono for grey frames]")
@click.option("--budget-ms", type=POSITIVE, default=33.0, help="A frame that takes longer is late.")
@click.option("--out", type=PATH, help=f"The folder to write.  [default: a new one in {RUNS}/]")
@input_option
@band_option
@prior_option
@click.option("--frames", type=click.IntRange(1), help="Stop after this many.")
@click.option("--threads", type=click.IntRange(1, 64), default=1, help="Threads for one frame.")
@click.option("--smooth/--no-smooth", default=None, help="Steady labels over time.  [default: on, except for images]")
@click.option("--overlay/--no-overlay", default=True, help="Write a video of the labels over the frames.")
def run(
    source: str,
    model: str | None,
    budget_ms: float,
    out: Path | None,
    frames: int | None,
    threads: int,
    smooth: bool | None,
    overlay: bool,
    kind: Any,
    band: int | None,
    priors: dict[str, float],
) -> None:
    """Label an image, a folder, a video, a camera (its number) or sim:."""
    import cv2
    from tqdm import tqdm

    from underfoot import Loop, UnderfootError, open_source
    from underfoot.sinks.folder import folder_sinks

    cv2.setNumThreads(1)  # decoding and writing have a thread each already
    loop = Loop(
        open_source(source, band),
        model,
        input=kind,
        priors=priors,
        budget_ms=budget_ms,
        threads=threads,
        smooth=smooth,
        frames=frames,
    )
    out = out or _new_folder()
    caption = "SIMULATED" if source.startswith("sim:") else ""
    loop.sinks += folder_sinks(out, loop.labeler.spec.classes, loop.source.fps, overlay, caption)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.stop())
    if loop.source.live and not frames:
        click.echo(f"Labelling {loop.source.name}; press Ctrl-C to stop.", err=True)
    total = min(filter(None, (frames, loop.source.count)), default=None)
    for _ in tqdm(iter(loop), "Labelling", total, leave=False, unit=" frames", disable=None):
        pass
    click.echo(_summary(loop, budget_ms, out))
    if loop.summary.frames and loop.summary.unreadable == loop.summary.frames:
        raise UnderfootError(f"{loop.source.name}: none of its {loop.summary.frames} frames could be read")


def _new_folder() -> Path:
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    return next(folder for n in count() if not (folder := RUNS / (f"{stamp}_{n}" if n else stamp)).exists())


def _summary(loop: "Loop", budget_ms: float, out: Path) -> str:
    summary = loop.summary
    counts = {status: summary.statuses[status] for status in ("ok", "late", "stale", "blind", "unfamiliar")}
    counts |= {
        "blind": counts["blind"] - summary.unreadable,
        "unreadable": summary.unreadable,
        "dropped": summary.dropped,
    }
    lines = {
        "Source": loop.source.name,
        "Model": ", ".join(summary.models) or loop.labeler.model.name,
        "Frames": f"{summary.frames} in {time.monotonic() - summary.started:.1f} s: "
        + ", ".join(f"{number} {what}" for what, number in counts.items() if number or what in ("ok", "late")),
        "Time": f"median {summary.percentile_ms(50):.2f} ms, p99 {summary.percentile_ms(99):.2f} ms, "
        f"worst {summary.worst_ms:.2f} ms; budget {budget_ms:g} ms",
        "Skipped": ", ".join(f"{number} by {sink}" for sink, number in summary.sink_drops.items()),
        "Output": f"{out} ({', '.join(sorted(path.name for path in out.glob('*'))[:6])})" if out.is_dir() else "",
    }
    return "\n".join(f"{title:8}{text}" for title, text in lines.items() if text)

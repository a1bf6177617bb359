"""Following a loop from a command: its progress, the signals that stop it, and its summary."""

import signal
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
from tqdm import tqdm

from underfoot import Loop, Report, UnderfootError
from underfoot.system.memory import tune_allocator

MOST_NAMES = 6  # of a folder's files, in the summary


def follow(loop: Loop, frames: int | None) -> Iterator[Report]:
    """The loop's reports behind a progress bar, until it ends or a signal stops it."""
    cv2.setNumThreads(1)  # decoding has threads of its own already
    tune_allocator()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.stop())
    total = min(filter(None, (frames, loop.source.count)), default=None)
    return iter(tqdm(loop.shared_reports(), desc="Labelling", total=total, leave=False, unit=" frames", disable=None))


def refuse_if_cut_short(loop: Loop) -> None:
    if loop.cut_short:
        of_all = f" of {loop.source.count}" if loop.source.count else ""
        raise UnderfootError(
            f"{loop.source.name}: stopped early, after {loop.summary.frames}{of_all} frames; "
            "what was written is whole, but covers only those"
        )


def summary_text(loop: Loop) -> str:
    summary = loop.summary
    lines = {
        "Source": loop.source.name,
        "Model": ", ".join(summary.models) or loop.labeler.model.name,
        "Frames": f"{summary.frames} in {time.monotonic() - summary.started:.1f} s: {_counts(loop)}",
    }
    if summary.worst_ms:
        lines["Time"] = (
            f"median {summary.percentile_ms(50):.2f} ms, p99 {summary.percentile_ms(99):.2f} ms, "
            f"worst {summary.worst_ms:.2f} ms; budget {loop.settings.budget.ms:g} ms"
        )
    lines["Skipped"] = ", ".join(f"{count} by {sink}" for sink, count in summary.sink_drops.items())
    if summary.frames:
        places = filter(None, (loop.settings.output.folder, loop.settings.record.file))
        lines["Output"] = ", ".join(map(_described, places))
    return "\n".join(f"{title:8}{text}" for title, text in lines.items() if text)


def _counts(loop: Loop) -> str:
    summary = loop.summary
    counts = {status: summary.statuses[status] for status in ("ok", "late", "stale", "blind", "unfamiliar")}
    counts["blind"] -= summary.unreadable
    counts |= {"unreadable": summary.unreadable, "dropped": summary.dropped, "stepped down": summary.stepped_down}
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count or what in ("ok", "late"))


def _described(place: str) -> str:
    if not Path(place).is_dir():
        return place
    names = sorted(path.name for path in Path(place).glob("*"))
    return f"{place} ({', '.join(names[:MOST_NAMES])})"

"""The flags that `run` and `profile` share. Each overrides one key of the config."""

import ctypes
import platform
import re
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from underfoot import UnderfootError

from . import PATH, POSITIVE, band_option, input_option, prior_option

if TYPE_CHECKING:
    from underfoot import Loop, Report
    from underfoot.config.loading import Config

M_ARENA_MAX = -8
KEYS = {
    "source": "source.address",
    "size": "source.size",
    "fps": "source.fps",
    "sensor_mode": "source.sensor_mode",
    "band": "source.band",
    "kind": "source.input",
    "wait": "source.wait",
    "model": "model.name",
    "fallback": "model.fallbacks",
    "threads": "model.threads",
    "smooth": "model.smooth",
    "priors": "model.priors",
    "budget_ms": "budget.ms",
    "max_age_ms": "budget.max_age_ms",
    "cpu": "budget.cpus",
    "priority": "budget.priority",
    "rotation": "mounting.rotation",
    "mask": "mounting.mask",
    "out": "output.folder",
    "overlay": "output.overlay",
    "fault": "fault.kind",
    "topic": "source.topic",
    "ros": "ros.enabled",
    "view": "view.enabled",
    "record": "record.file",
    "raw": "record.raw",
    "calibration": "mounting.calibration",
    "height_m": "ground.height_m",
    "pitch_deg": "ground.pitch_deg",
}


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)):
        raise click.BadParameter("expected a width and a height, such as 640x480.")
    return int(sides[1]), int(sides[2])


_OPTIONS = [
    click.argument("source", required=False),
    click.option("--config", type=PATH, help="A TOML file of settings, which these flags override."),
    click.option(
        "--model", help="A shipped model's name, or a file.  [default: offroad, or offroad-mono for grey frames]"
    ),
    click.option("--budget-ms", type=POSITIVE, help="A frame that takes longer is late.  [default: 33]"),
    click.option("--out", metavar="DIR", help="The folder for label maps, frames.jsonl and the overlay; or NAME.mcap."),
    click.option("--record", metavar="NAME.mcap", help="Write a recording, beside any other output."),
    click.option(
        "--raw/--no-raw", default=None, help="Record the camera's frames too, so that the run can be replayed."
    ),
    click.option("--ros/--no-ros", default=None, help="Publish ROS 2 topics over Zenoh."),
    click.option("--view/--no-view", default=None, help="Serve a live view to this machine's browser."),
    click.option("--calibration", metavar="FILE", help="The camera's, from ROS or OpenCV; for the cost grid."),
    click.option("--height-m", type=POSITIVE, help="The camera's height above the ground; for the cost grid."),
    click.option("--pitch-deg", type=float, help="How far the camera looks down; for the cost grid."),
    click.option("--topic", help="The image topic to read from a ROS 2 bag."),
    click.option(
        "--overlay/--no-overlay", default=None, help="Write a video of the labels over the frames.  [default: on]"
    ),
    click.option("--frames", type=click.IntRange(1), help="Stop after this many."),
    click.option("--size", metavar="WxH", callback=_size, help="To ask of a camera."),
    click.option("--fps", type=POSITIVE, help="To ask of a camera, or to replay files at."),
    click.option(
        "--sensor-mode",
        type=click.Choice(["full", "auto"]),
        help="A ribbon camera's whole field of view, or its driver's choice, which may be a crop.  [default: full]",
    ),
    click.option("--wait/--no-wait", default=None, help="Keep trying a sensor that is missing at the start."),
    input_option,
    band_option,
    click.option("--rotation", type=int, help="Turn frames clockwise by 90, 180 or 270 degrees."),
    click.option("--mask", metavar="PNG", help="The vehicle's own body in white, which is always unknown."),
    prior_option,
    click.option(
        "--smooth/--no-smooth", default=None, help="Steady labels over time.  [default: on, except for images]"
    ),
    click.option("--fallback", multiple=True, metavar="MODEL", help="A faster model to step down to."),
    click.option("--max-age-ms", type=POSITIVE, help="An older frame is stale.  [default: 250]"),
    click.option("--threads", type=int, help="Threads for one frame.  [default: 1]"),
    click.option("--cpu", type=int, multiple=True, help="Pin labelling to this core."),
    click.option("--priority", type=int, help="A real-time priority, 1 to 99."),
    click.option(
        "--fault", metavar="KIND", help="Inject off, stuck, garbage, wrong, slow, delayed, intermittent or covered."
    ),
]


def loop_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def config_of(flags: dict[str, Any]) -> "Config":
    from underfoot import load_config

    return load_config(flags["config"], {key: flags[flag] for flag, key in KEYS.items() if flags[flag] not in ((), {})})


def follow(loop: "Loop", frames: int | None) -> Iterator["Report"]:
    """The loop's reports behind a progress bar, until it ends or a signal stops it."""
    import cv2
    from tqdm import tqdm

    cv2.setNumThreads(1)  # decoding and writing have a thread each already
    if platform.libc_ver()[0] == "glibc":  # which would keep megabytes of freed frames for each thread
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.stop())
    total = min(filter(None, (frames, loop.source.count)), default=None)
    return iter(tqdm(loop.shared_reports(), "Labelling", total, leave=False, unit=" frames", disable=None))


def refuse_if_cut_short(loop: "Loop") -> None:
    if loop.cut_short:
        of_all = f" of {loop.source.count}" if loop.source.count else ""
        raise UnderfootError(
            f"{loop.source.name}: stopped early, after {loop.summary.frames}{of_all} frames; "
            "what was written is whole, but covers only those"
        )

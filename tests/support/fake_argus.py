"""Stands in for gst-launch-1.0 on a Jetson, as nvarguscamerasrc's source and reports from the field describe it.

$FAKE_ARGUS is a folder. Blue tells each pixel's place across the sensor, and green its place down it.
"""

import os
import re
import signal
import sys
import time
from pathlib import Path

# Each mode's size, its fastest rate, and the width and height that it reads from the middle of the sensor.
SENSORS = {
    "imx219": [
        ((3280, 2464), 21.0, (3280, 2464)),
        ((3280, 1848), 28.000001, (3280, 1848)),
        ((1920, 1080), 29.999999, (1920, 1080)),
        ((1640, 1232), 29.999999, (3280, 2464)),
        ((1280, 720), 59.999999, (2560, 1440)),
    ],
    "imx477": [((3840, 2160), 29.999999, (3840, 2160)), ((1920, 1080), 59.999999, (3840, 2160))],
}
FOLDER = Path(os.environ["FAKE_ARGUS"])
MODES = SENSORS[(FOLDER / "sensor").read_text()]
SESSION = FOLDER / "session"  # a client that does not end its stream leaves this, and the daemon then refuses others


def setting(text, name, default):
    found = re.search(rf"\b{name}=(\d+)", text)
    return int(found[1]) if found else default


def levels(count, first, last, share):
    """`first` and `last` are shares of the mode, which itself covers that share of the sensor."""
    places = (first + (last - first) * (index + 0.5) / count for index in range(count))
    return [round(255 * (0.5 + share * (place - 0.5))) for place in places]


def picture(source, converter):
    size = setting(source, "width", 1920), setting(source, "height", 1080)
    rate = setting(source, "framerate", 30)
    fitting = [mode for mode in MODES if mode[0][0] >= size[0] and mode[0][1] >= size[1] and round(mode[1]) >= rate]
    if not fitting:
        sys.exit("Frame Rate specified is greater than supported")
    read, sensor = min(fitting)[2], MODES[0][0]
    left, right = setting(converter, "left", 0) / size[0], setting(converter, "right", size[0]) / size[0]
    top, bottom = setting(converter, "top", 0) / size[1], setting(converter, "bottom", size[1]) / size[1]
    blues = levels(setting(converter, "width", 2), left, right, read[0] / sensor[0])
    greens = levels(setting(converter, "height", 2), top, bottom, read[1] / sensor[1])
    row = bytes(level for blue in blues for level in (blue, 0, 0, 0))
    pixels = bytearray(row * len(greens))
    pixels[1::4] = b"".join(bytes([green]) * len(blues) for green in greens)
    return pixels


def main(pipeline):
    if SESSION.exists():
        sys.exit("Error generated. Failed to create CaptureSession")
    interrupts = []
    signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    for (width, height), fps, _ in MODES:
        print(f"GST_ARGUS: {width} x {height} FR = {fps:f} fps Duration = {1e9 / fps:.0f} ; Analog Gain range\n")
    source, _, converter = pipeline.partition("nvvidconv")
    pixels = picture(source, converter)
    SESSION.touch()
    with open(setting(pipeline, "fd", None), "wb") as sink:
        for _ in range(setting(source, "num-buffers", 10**6)):
            sink.write(pixels)
            time.sleep(0.01)
            if interrupts:
                break
    if "-e" in sys.argv or not interrupts:
        SESSION.unlink()


main(" ".join(sys.argv[1:]))

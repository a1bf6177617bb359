"""Stand-ins for drivers, with the habits that their documentation and source describe."""

import errno
import time
from concurrent import futures

import cv2
import numpy as np

from fakes import noisy

# Each mode's size, its fastest rate, and the x, y, width and height that it reads from the sensor.
PI_MODES = {
    "imx219": [
        ((640, 480), 206.65, (1000, 752, 1280, 960)),
        ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
    ],
    "imx708": [
        ((1536, 864), 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 14.35, (0, 0, 4608, 2592)),
    ],
}


def seen(scene, sensor, part, size):
    """`scene` fills the whole sensor, of which a part is read and scaled to that size."""
    across, down = scene.shape[1] / sensor[0], len(scene) / sensor[1]
    x, y, width, height = part
    rows = slice(round(y * down), round((y + height) * down))
    columns = slice(round(x * across), round((x + width) * across))
    return cv2.resize(scene[rows, columns], size)


class Picamera2:
    """Tests make a subclass, with a list of `instances` of its own."""

    scene = None  # BGR
    model = "imx219"
    attached = True
    busy = False
    stall_after = None
    leaked = 0  # file descriptors, of 1,024
    listings = 0  # of the modes
    instances = []  # noqa: RUF012

    def __init__(self, number):
        if self.leaked >= 1024:
            raise OSError(errno.EMFILE, "Too many open files")
        missing = number >= len(self.global_camera_info())
        if missing or self.busy:
            type(self).leaked += 1
            raise IndexError("list index out of range") if missing else RuntimeError("Camera __init__ failed.")
        self.instances.append(self)
        self.free_buffers, self.queued_jobs, self.taken, self.closed = 6, 0, 0, False

    @classmethod
    def global_camera_info(cls):
        return [{"Model": cls.model, "Id": f"/base/axi/i2c@88000/{cls.model}@1a"}] if cls.attached else []

    @property
    def sensor_modes(self):
        type(self).listings += 1
        self.configuration = None  # it tries each mode in turn
        return [
            {"size": size, "fps": fps, "crop_limits": part, "bit_depth": 10} for size, fps, part in PI_MODES[self.model]
        ]

    def create_video_configuration(self, main, controls, queue=True, sensor=None):
        return {"format": "XBGR8888", **main, **controls, "sensor": sensor}

    def configure(self, configuration):
        """Left to itself, libcamera takes the mode nearest in size, whatever it crops."""
        self.configuration = configuration
        wanted = configuration["sensor"]["output_size"] if configuration["sensor"] else configuration["size"]
        self.mode = next(mode for mode in PI_MODES[self.model] if mode[0][0] >= wanted[0] and mode[0][1] >= wanted[1])

    def start(self):
        self.rng = np.random.default_rng(len(self.instances))
        self.period = 1 / min(self.configuration["FrameRate"], self.mode[1])

    def capture_request(self, wait=None):
        assert wait, "would block for ever"
        delay = self.period if self.taken else 8 * self.period
        if not self.free_buffers or self.taken == self.stall_after or delay >= wait:
            self.queued_jobs += 1
            self.sleep(wait)
            raise futures.TimeoutError
        self.sleep(delay)
        self.free_buffers, self.taken = self.free_buffers - 1, self.taken + 1
        return self

    def sleep(self, seconds):
        time.sleep(seconds)

    def make_array(self, name):
        """The image processor cuts the mode's picture to the shape that was asked for."""
        size = self.configuration["size"]
        x, y, width, height = self.mode[2]
        scale = min(width / size[0], height / size[1])
        across, down = scale * size[0], scale * size[1]
        part = x + (width - across) / 2, y + (height - down) / 2, across, down
        frame = noisy(seen(self.scene, PI_MODES[self.model][-1][0], part, size), self.rng, 0.3)
        return frame if self.configuration["format"] == "RGB888" else frame[..., ::-1]

    def get_metadata(self):
        return {
            "SensorTimestamp": time.monotonic_ns(),
            "ExposureTime": 20_000,
            "FrameDuration": 1e6 * self.period,
        }

    def release(self):
        self.free_buffers += 1

    def cancel_all_and_flush(self):
        self.queued_jobs = 0

    def close(self):
        assert not self.queued_jobs, "would block for ever"
        self.closed = True


def v4l2(frames, fourcc):
    """A cv2.VideoCapture whose device has one mode, and is unplugged after these frames."""

    class VideoCapture:
        def __init__(self, device, api):
            assert api == cv2.CAP_V4L2
            self.waiting = list(frames)
            height, width = frames[0].shape[:2]
            self.settings = {cv2.CAP_PROP_CONVERT_RGB: 1, cv2.CAP_PROP_FPS: 30}
            self.mode = {
                cv2.CAP_PROP_FRAME_WIDTH: width,
                cv2.CAP_PROP_FRAME_HEIGHT: height,
                cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*fourcc),
            }

        def isOpened(self):
            return True

        def set(self, key, value):
            self.settings[key] = value

        def get(self, key):
            return {**self.settings, **self.mode, cv2.CAP_PROP_POS_MSEC: 1000 * time.monotonic() - 40}[key]

        def read(self):
            if not self.waiting:
                return False, None
            frame = self.waiting.pop(0)
            if frame.dtype == np.uint16 and self.settings[cv2.CAP_PROP_CONVERT_RGB]:
                return True, cv2.cvtColor((frame >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
            if fourcc == "BGR3":  # as OpenCV 4.11 does
                return True, frame.reshape(1, -1)
            return True, frame.view(np.uint8).reshape(
                *frame.shape, 2
            ) if frame.ndim == 2 and fourcc == "YUYV" else frame

        def release(self):
            pass

    return VideoCapture

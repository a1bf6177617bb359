"""A script for OpenCV 3.4.2's own interpreter, which times U-SURF on saved frames."""

import sys
import time

import cv2
import numpy as np

if __name__ == "__main__":
    cv2.setNumThreads(1)
    given = np.load(sys.argv[1])
    times = []
    found: dict = {}
    surf = cv2.xfeatures2d.SURF_create(400, upright=True)  # type: ignore[attr-defined]
    for index, grey in enumerate(given["frames"]):
        start = time.perf_counter()
        points, descriptors = surf.detectAndCompute(grey, None)
        times.append(time.perf_counter() - start)
        # A filter of 9 pixels stands for a scale of 1.2.
        found[f"points{index}"] = [(*point.pt, point.size * 1.2 / 9, point.response) for point in points]
        found[f"descriptors{index}"] = descriptors
    np.savez(sys.argv[2], ms=1000 * np.median(times), **found)

"""CPU time on one thread, as a ratio to a yardstick that is timed in the same run.

python benchmarks/speed.py [DATASET PX_PER_DEGREE]

The yardstick Y is SciPy's Gaussian filter, sigma 35, on a 768×1024 float64 array.
With a data set, the whole ``gazelab analyze`` command is timed too, on every core.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from gazelab.analysis import gaze_map, saliency, score
from gazelab.analysis.attention import attend
from gazelab.analysis.models.itti import itti_maps
from gazelab.recording import detect_fixations
from scipy.ndimage import gaussian_filter
from skimage import data
from threadpoolctl import threadpool_limits


def cpu_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def cases(rng: np.random.Generator) -> dict[str, Callable[[], object]]:
    found: dict[str, Callable[[], object]] = {}
    for width, height, n in [(320, 240, 15), (1024, 768, 150), (2048, 1536, 15_000)]:
        rgb = cv2.resize(data.coffee(), (width, height), interpolation=cv2.INTER_CUBIC)
        x, y = rng.uniform(0, width, n), rng.uniform(0, height, n)
        values, size = rng.random((height, width), np.float32), f"{width}x{height}"
        found |= {
            f"itti, {size}": partial(saliency, rgb, "itti"),
            f"five winners, {size}": partial(attend, itti_maps(rgb)),
            f"gaze_map, {size}, {n} fixations": partial(gaze_map, x, y, (height, width), 35),
            f"score, {size}, {n} fixations": partial(score, values, x, y, sigma_px=35),
        }
    for n in (10_000, 1_000_000):
        gaze = np.repeat(rng.uniform(-10, 10, (2, n // 125)), 125, axis=1)
        gaze += rng.normal(0, 0.03, gaze.shape)
        found[f"detect_fixations, {n} samples"] = partial(
            detect_fixations, 2.0 * np.arange(n), *gaze
        )
    return found


def main() -> None:
    rng = np.random.default_rng(0)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yardstick_s = cpu_s(partial(gaussian_filter, rng.random((768, 1024)), 35))
        print(f"Y = {yardstick_s * 1000:.0f} ms")
        for name, work in cases(rng).items():
            seconds = cpu_s(work)
            print(f"{name:<42}{seconds * 1000:8.1f} ms{seconds / yardstick_s:8.3f} Y")
    if len(sys.argv) == 3:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "gazelab.cli", "analyze", sys.argv[1], "--out", out]
            start = time.perf_counter()
            subprocess.run(
                [*command, "--px-per-degree", sys.argv[2]], check=True, stdout=subprocess.DEVNULL
            )
            seconds = time.perf_counter() - start
        print(f"{'gazelab analyze, wall clock':<42}{seconds:8.1f} s {seconds / yardstick_s:8.0f} Y")


if __name__ == "__main__":
    main()

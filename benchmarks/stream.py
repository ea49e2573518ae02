"""The whole protocol at 2000 Hz binocular: lost samples, memory and image timing.

python benchmarks/stream.py PHOTOGRAPHS    a folder of 190 or more
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from gazelab.recording import read
from gazelab.stimuli import create_study
from replay import samples_lost


def main(folder: Path) -> None:
    study = create_study(folder, Path(sys.argv[1]), faces="cascade")
    study.file.write_text(study.text.replace("rate_hz = 500", "rate_hz = 2000"))
    command = [sys.executable, "-m", "gazelab.cli", "run", folder, "--participant", "p"]
    with subprocess.Popen([*command, "--tracker", "replay", "--unattended"]) as run:
        process = psutil.Process(run.pid)
        for seconds in (40, 110, 110, 110):
            time.sleep(seconds)
            family = [process, *process.children(recursive=True)]
            megabytes = [p.memory_info().rss // 10**6 for p in family if "-m" in p.cmdline()]
            print(f"MB in the session and the server after {seconds} s more: {megabytes}")
    recording = read(study.session_folder / "p.h5")
    off_ms = (recording.trials["offset_ms"] - recording.trials["onset_ms"] - 2000).abs()
    print(f"{len(recording.samples)} samples, {samples_lost(recording)} lost")
    print(f"{np.mean(off_ms <= 1000 / 60):.1%} of {len(off_ms)} durations within a 60 Hz frame")
    print(f"Median error {off_ms.median():.1f} ms, worst {off_ms.max():.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

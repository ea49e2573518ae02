"""Text files of any size, as EyeLink's and SMI's converters write them."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

FIXATION_ROWS = 250
TRIAL_FIXATIONS = 12
IMAGES = 10  # trials name these in turn, as a generated study does


def gaze_cells(cell: str) -> list[str]:
    """A trial's rows of both eyes, after their time stamps."""
    rng = np.random.default_rng(0)
    looks = np.repeat(rng.uniform(100, 900, (TRIAL_FIXATIONS, 3)), FIXATION_ROWS, axis=0)
    rows = np.tile(looks, 2) + rng.normal(0, 1, (len(looks), 6))
    return [cell * len(row) % tuple(row) for row in rows]


def asc() -> Iterator[str]:
    """Both eyes at 1000 Hz, with a saccade every 250 ms and a blink in each trial."""
    eyes, sides, flags, cells = "LEFT\tRIGHT", "LR", ".....", gaze_cells("\t%7.1f")
    cells[1000:1100] = ["\t   .\t   .\t    0.0" * 2] * 100
    head = "** DATE: Wed Mar  8 09:25:20 2023\n** TYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED\n"
    for trial in count():
        t = 1_000_000 + trial * (len(cells) + 10)
        kind = f"GAZE\t{eyes}\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2"
        lines = [
            f"MSG\t{t} TRIALID {trial}\nMSG\t{t} RECCFG CR 1000 2 1 {sides}",
            f"MSG\t{t} GAZE_COORDS 0.00 0.00 1279.00 1023.00\nSTART\t{t} \t{eyes}\tSAMPLES\tEVENTS",
            f"PRESCALER\t1\nVPRESCALER\t1\nPUPIL\tAREA\nEVENTS\t{kind}\nSAMPLES\t{kind}",
            f"MSG\t{t} !V IMGLOAD FILL {trial % IMAGES:05d}.jpg",
        ]
        for first in range(0, len(cells), FIXATION_ROWS):
            at = t + first
            lines += [f"{at + n}{cells[first + n]}\t{flags}" for n in range(FIXATION_ROWS)]
            for side in sides:
                lines += [
                    f"SFIX {side}   {at}\nEFIX {side}   {at}\t{at + 219}\t220\t  1.0\t  2.0\t  900",
                    f"SSACC {side}  {at + 220}\nESACC {side}  {at + 220}\t{at + 249}\t30"
                    + "\t  10.0" * 6,
                ]
        lines.append(f"END\t{t + len(cells)} \tSAMPLES\tEVENTS\tRES\t  37.17\t  37.75\n")
        yield head * (trial == 0) + "\n".join(lines)


def smi() -> Iterator[str]:
    """250 Hz and both eyes, with few columns: the more there are, the more can be skipped."""
    cells = gaze_cells("\t%.2f")
    names = [f"{eye} {name} [px]" for eye in "LR" for name in ("POR X", "POR Y", "Dia X")]
    head = "## [iView]\n## Sample Rate:\t250\n## Calibration Area:\t1280\t1024\n"
    head += "\t".join(["Time", "Type", "Trial", *names, "Timing", "Stimulus"]) + "\n"
    for trial in count(1):
        t = 10**9 + trial * len(cells) * 4000
        rows = (f"{t + 4000 * n}\tSMP\t{trial}{c}\t0\t{trial}.jpg\n" for n, c in enumerate(cells))
        yield f"{head * (trial == 1)}{t}\tMSG\t{trial}\t# Message: {trial}.jpg\n{''.join(rows)}"


def write(path: Path, trials: Iterator[str], megabytes: float) -> Path:
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(next(trials))
    return path

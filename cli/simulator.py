"""The command that stands in for an SMI tracker."""

import threading
from pathlib import Path
from typing import Annotated, Literal

from typer import Option


def simulate_smi(
    port: Annotated[int, Option(min=1, max=65535, help="Where it listens.")] = 4444,
    reply_port: Annotated[int, Option(min=1, max=65535, help="Where it sends.")] = 5555,
    rate_hz: Annotated[int, Option(min=30, max=2000, help="Samples a second.")] = 250,
    drop: Annotated[float, Option(min=0, max=1, help="The share of datagrams lost.")] = 0,
    garble: Annotated[float, Option(min=0, max=1, help="The share damaged.")] = 0,
    delay_ms: Annotated[float, Option(min=0, help="The longest delay, which reorders them.")] = 0,
    lose_eye: Annotated[
        Literal["left", "right", "both"] | None, Option(help="The eye that is never seen.")
    ] = None,
    silent_after_s: Annotated[float | None, Option(min=0, help="When it goes silent.")] = None,
    average: Annotated[bool, Option("--average", help="Send one position for both eyes.")] = False,
    drift_ppm: Annotated[float, Option(help="How much its clock gains.")] = 0,
    noise_px: Annotated[float, Option(min=0, help="The standard deviation of gaze.")] = 1,
    offset_px: Annotated[float, Option(help="Added to x, as a bad calibration would.")] = 0,
    folder: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Where it saves, as plain text.")
    ] = None,
) -> None:
    """Pretend to be iView X on this computer, to rehearse with. Ctrl-C ends it."""
    from ..experiment.smi_simulator import Faults, Simulator

    faults = Faults(
        drop=drop,
        garble=garble,
        delay_ms=delay_ms,
        lost_eye=lose_eye or "",
        average=average,
        drift_ppm=drift_ppm,
        noise_px=noise_px,
        offset_px=offset_px,
    )
    simulator = Simulator(port, reply_port, faults, rate_hz=rate_hz, folder=folder)
    if silent_after_s is not None:
        timer = threading.Timer(silent_after_s, setattr, [faults, "silent", True])
        timer.daemon = True
        timer.start()
    print(
        f"Listening on 127.0.0.1:{port}, sending to port {reply_port}. Ctrl-C ends it.", flush=True
    )
    simulator.serve()

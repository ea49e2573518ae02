"""Commands as a user starts them, and those that take more than a line to set up."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from gazelab.experiment.smi_simulator import Faults, Simulator
from inputs import edit, fresh

_GAZELAB = [sys.executable, "-m", "gazelab.cli"]


def gazelab(*arguments: object, **variables: str) -> None:
    command = [*_GAZELAB, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"gazelab {arguments[0]} failed:\n{done.stdout}{done.stderr}")


def run(study: Path) -> None:
    gazelab("run", study, "--participant", fresh().name, "--tracker", "replay", "--unattended")


def import_file(given: tuple[Path, Path]) -> None:
    screen = ["--screen-cm", "37.5x30", "--distance-cm", "70"]
    gazelab("import", given[0], "--images", given[1], *screen, "--out", fresh())


def fetch(study: Path) -> None:
    """From the simulator. A home of its own keeps this away from a real tracker's records."""
    simulator = Simulator(0, reply_port := _free_port(), Faults())
    threading.Thread(target=simulator.serve, daemon=True).start()
    edit(study, address='"127.0.0.1"', send_port=simulator.port, receive_port=reply_port)
    (records := fresh() / ".psychopy3").mkdir(parents=True)
    (records / "gazelab-iview-127.0.0.1.txt").write_text("waiting.idf")
    gazelab("fetch", study, "--participant", "p000", HOME=str(records.parent))
    simulator.running = False


def start_simulator(_: None) -> None:
    ports = ["--port", str(_free_port()), "--reply-port", str(_free_port())]
    with subprocess.Popen([*_GAZELAB, "simulate-smi", *ports], stdout=subprocess.PIPE) as process:
        listening = process.stdout and process.stdout.readline()
        process.kill()
    if not listening:
        sys.exit("gazelab simulate-smi failed")


def _free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

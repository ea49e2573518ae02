"""Sessions in the background, a person at a virtual screen, and a simulated iView X."""

import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from gazelab.experiment.smi_simulator import Faults, Simulator
from gazelab.recording import read
from helpers import GAZELAB, edit, make_study
from PIL import ImageGrab

needs_x = pytest.mark.skipif(
    not shutil.which("xdotool"), reason="needs Linux with Xvfb and xdotool"
)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Running:
    """``gazelab run`` in the background."""

    def __init__(self, process):
        self.process, self.log, self._lines = process, "", queue.Queue()
        threading.Thread(
            target=lambda: [*map(self._lines.put, process.stderr), self._lines.put("")], daemon=True
        ).start()

    def wait_for(self, text):
        line = None
        while line is None or text not in line:
            try:
                self.log += (line := self._lines.get(timeout=120))
            except queue.Empty:
                line = ""
            assert line, f"{text!r} never came after:\n{self.log}"

    def heard(self):
        while not self._lines.empty():
            self.log += self._lines.get()
        return self.log

    def finish(self):
        self.log += "".join(iter(lambda: self._lines.get(timeout=90), ""))
        assert "Traceback" not in self.log, self.log
        return self.process.wait(30)

    def family(self):
        return [me := psutil.Process(self.process.pid), *me.children(recursive=True)]

    def server(self):
        return [p for p in self.family() if "gazelab.experiment.server" in p.cmdline()][-1]


@contextmanager
def running(study, *arguments, command="run", **options):
    who = ["--participant", "p1"] if command == "run" else []
    command = [*GAZELAB, command, study, *who, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Running(process)
        finally:
            process.kill()


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return until(lambda: all(map(ended, processes)), 20)


def n_trials(study):
    return len(read(study / "sessions/p1.h5").trials)


class Desktop:
    """A person at a virtual screen."""

    def __init__(self, name):
        self.name, self.env = name, os.environ | {"DISPLAY": name, "LC_ALL": "C.UTF-8"}

    def do(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=self.env, check=True)

    def look(self):
        return np.array(ImageGrab.grab(xdisplay=self.name))

    def press(self, *keys):
        """Press each key once the screen is still, and wait for the screen to answer it."""
        for key in keys:
            assert any(self._answers(key) for _ in range(2)), f"the screen ignores {key}"

    def _answers(self, key):
        # A screen drops keys from before it appeared, so a slow machine may need a second press.
        before = None
        while not np.array_equal(before, before := self.look()):
            time.sleep(0.3)
        self.do("key", key)
        deadline = time.monotonic() + 10
        while np.array_equal(self.look(), before) and time.monotonic() < deadline:
            time.sleep(0.02)
        return time.monotonic() < deadline

    @contextmanager
    def pressing(self, *keys):
        """An operator who presses ``keys`` over and over, which answers every usual prompt."""
        done = threading.Event()

        def press():
            while not done.wait(0.25):
                self.do("key", *keys)

        (thread := threading.Thread(target=press)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


@contextmanager
def virtual_desktop(size):
    from pyvirtualdisplay.display import Display

    with Display(size=size, manage_global_env=False, extra_args=["-noreset"]) as display:
        yield Desktop(display.new_display_var)


def quick_study(folder, n=4, **changes):
    """A study for a 1280×1024 screen that asks no questions and wastes no time."""
    quick = {"height_cm": 30, "duration_ms": 600, "points": 5, "validation_points": 4}
    study = make_study(folder, n, **quick | {"target_ms": 600, "lighting": '"dim"'} | changes)
    text = (study / "study.toml").read_text(encoding="utf-8")
    text = text[: text.index("\n[[participant]]")] + text[text.index("\n[images]") :]
    (study / "study.toml").write_text(text, encoding="utf-8")
    return study


@contextmanager
def iview(study=None, faults=None, **options):
    """A simulator on free ports, with ``study`` pointed at it."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        reply_port = probe.getsockname()[1]
    simulator = Simulator(0, reply_port, faults or Faults(), **options)
    simulator.reply_port = reply_port
    if study:
        edit(study, tracker='"smi"', send_port=simulator.port, receive_port=reply_port)
    (thread := threading.Thread(target=simulator.serve)).start()
    try:
        yield simulator
    finally:
        simulator.running = False
        thread.join()

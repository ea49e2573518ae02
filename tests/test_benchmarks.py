"""The benchmark command covers everything, and its figures are of the right processes."""

import inspect
import subprocess
import sys
from importlib import import_module

import pytest
import speed
from cases import CASES, RECORDED_Y
from gazelab.cli import app
from measuring import measure

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")


def test_every_command_and_public_function_has_a_case():
    wanted = {f"gazelab {command.name}" for command in app.registered_commands}
    for package in ("analysis", "calibration", "recording", "stimuli"):
        module = import_module(f"gazelab.{package}")
        wanted |= {name for name in module.__all__ if not inspect.isclass(getattr(module, name))}
    names = [case.name.replace(",", "").split()[: 1 + case.is_command] for case in CASES]
    assert wanted - set(map(" ".join, names)) == set()


def test_patterns_choose_cases_and_the_longest_need_their_names():
    usual = [(case.name, given.about) for case, given in speed.chosen([])]
    assert set(RECORDED_Y) <= set(usual) and "200 viewers" not in str(usual)
    found = speed.chosen(["^score.*320", "ten-times-viewers"])
    assert [given.about for _, given in found] == [
        "320×240, 15 fixations",
        "200 viewers × 190 images",
    ]


@needs_linux
def test_memory_is_that_of_all_processes_together():
    hold = [sys.executable, "-c", "import time; held = b'x' * 100_000_000; time.sleep(1.5)"]
    cost = measure(lambda: [p.wait() for p in [subprocess.Popen(hold) for _ in range(2)]], list, 0)
    assert 200 < cost.peak_mb < 260
    assert 100 < measure(lambda: b"x" * 100_000_000, list, 0).peak_mb < 120


@needs_linux
def test_the_command_prints_a_table():
    command = [sys.executable, speed.__file__, "saliency bms, 1024", "help"]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    head, _, first, second = (line.split("|") for line in lines[2:])
    assert len(head) == len(first) == len(second)
    assert first[1].strip() == "`gazelab --help`" and "the authors' C++†" in second[-2]

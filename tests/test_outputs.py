"""A folder of results is whole, whenever a run stops, and keeps what the user made."""

import shutil
import signal
import sys
from itertools import count

import pytest
from gazelab.analysis import map_folder, result_files, write_maps
from gazelab.analysis.result_files import replacing
from gazelab.stimuli import interrupts
from helpers import make_images


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def write(folder, text, *names):
    with replacing(folder, ["figures/*.svg"]) as stage:
        (stage / "figures").mkdir()
        for name in names:
            (stage / name).write_text(text)


def test_old_files_go_and_the_users_stay(tmp_path):
    figures = [f"figures/{name}.svg" for name in ("old", "edited", "same")]
    write(tmp_path, "old", "report.html", "other.csv", *figures)
    shutil.copy(tmp_path / "figures/old.svg", tmp_path / "figures/copy.svg")
    (tmp_path / "figures/edited.svg").write_text("edited")
    write(tmp_path, "new", *figures[1:])
    assert {p.name.split("-")[0]: p.read_text() for p in tmp_path.rglob("[!.]*.*")} == {
        "other.csv": "old",
        "copy.svg": "old",
        "edited.yours": "edited",
        "edited.svg": "new",
        "same.svg": "new",
    }


def finishes(run, modules, line):
    """Whether ``run`` ends before Ctrl-C, which comes at so many lines into these modules."""
    files, lines = {module.__file__ for module in modules}, count()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in files or frame.f_code.co_name[0] == "<":
            return None
        if event == "line" and next(lines) == line:
            signal.raise_signal(signal.SIGINT)
        return trace

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.settrace(trace)
    try:
        run()
    except KeyboardInterrupt:
        return False
    finally:
        sys.settrace(None)
        signal.signal(signal.SIGINT, before)
    assert next(lines) <= line, "Ctrl-C was lost"
    return True


@pytest.mark.parametrize("kind", ["results", "maps"])
def test_ctrl_c_at_any_line_leaves_the_old_files_or_the_new(tmp_path, kind):
    images = make_images(tmp_path / "images", 2, (32, 32))

    def run(name, model):
        if kind == "maps":
            write_maps(images, model, tmp_path / name, cache=False)
        else:
            write(tmp_path / name, model, "report.html", "scores.csv", "figures/roc.svg")

    run("old", "itti")
    run("new", "centre")
    states, seen = [contents(tmp_path / name) for name in ("old", "new")], set()
    for line in count():
        out = shutil.copytree(tmp_path / "old", tmp_path / "out")
        if finishes(lambda: run("out", "centre"), (interrupts, map_folder, result_files), line):
            break
        assert contents(out) in states, line
        seen.add(states.index(contents(out)))
        shutil.rmtree(out)
    assert seen == {0, 1}

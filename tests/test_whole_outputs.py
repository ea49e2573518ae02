"""init, import and export under Ctrl-C, and on read-only files with awkward names."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from gazelab.recording import Geometry, export, import_files
from gazelab.stimuli import InputError, create_study
from helpers import GAZELAB, make_images, store_session
from test_import import ROOM, asc

ROOM_OPTIONS = ["--screen-cm", "37.5x28.5", "--distance-cm", "70"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and permissions")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("task", ["init", "import", "import more", "export"])
def test_ctrl_c_at_any_rename_leaves_everything_as_it_was(tmp_path, study, monkeypatch, task):
    images, out = tmp_path / "photos", tmp_path / "out"
    files = [asc(tmp_path / f"p{n}.asc", n=1, shift=n) for n in range(3)]
    store_session(study, "p1")
    out.mkdir()  # so that the files cannot all arrive in one step

    def bring(files):
        import_files(files, out, images=images, geometry=Geometry(**ROOM))

    if task == "import more":
        bring(files[:1])
    work = {
        "init": lambda: create_study(out, images, faces="cascade"),
        "export": lambda: export(study, out),
    }.get(task, lambda: bring(files[1:]))
    before, rename = contents(tmp_path), Path.rename
    for fatal in itertools.count():
        calls = itertools.count()

        def interrupted(source, target, calls=calls, fatal=fatal):
            rename(source, target)
            if next(calls) == fatal:
                raise KeyboardInterrupt

        monkeypatch.setattr(Path, "rename", interrupted)
        try:
            work()
            break
        except KeyboardInterrupt:
            assert contents(tmp_path) == before
    assert fatal >= 2 and not list(tmp_path.rglob(".*"))


def test_init_that_meets_another_image_of_the_same_name_writes_nothing(tmp_path):
    images = make_images(tmp_path / "photos", 3)
    (tmp_path / "study/images").mkdir(parents=True)
    (tmp_path / "study/images/002.png").write_text("another")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"002\.png exists with other content"):
        create_study(tmp_path / "study", images, faces="cascade")
    assert contents(tmp_path) == before


@linux
def test_ctrl_c_while_the_edf_library_runs_leaves_no_process_or_file(shared, tmp_path):
    images, scratch = make_images(tmp_path / "photos", 2), tmp_path / "scratch"
    scratch.mkdir()
    before, edf = contents(tmp_path), shared / "data/trackers/eyelink-edf/syelink_both_500.edf"
    command = [*GAZELAB, "import", edf, "--out", tmp_path / "out", "--images", images]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while not list(scratch.glob("*/out.asc")):
            assert process.poll() is None
            time.sleep(0.01)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert children and process.returncode and not psutil.wait_procs(children, 10)[1]
    assert contents(tmp_path) == before


@linux
def test_read_only_inputs_under_names_with_spaces_and_accents(tmp_path):
    home = tmp_path / "Études [1] d'œil"
    images = make_images(home / "mes photos", 2)
    shutil.move(images / "000.png", images / "café 0.png")
    shutil.move(images / "001.png", images / "café 1.png")
    raw = asc(home / "Zoë 1.asc", {200: "!V IMGLOAD CENTER café {n}.png 512 384"})
    # Root heeds permissions once it has given up the right to pass them over.
    heeding = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run_read_only(*command):
        subprocess.run(["chmod", "-R", "a-w", home], check=True)
        done = subprocess.run([*heeding, *command], capture_output=True, text=True, timeout=300)
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
        return done

    if run_read_only("true").returncode or not run_read_only("touch", home / "x").returncode:
        pytest.skip("this user cannot be made to heed permissions")
    made, study, out = tmp_path / "étude 2", home / "étude 2", tmp_path / "résultats 3"
    done = run_read_only(*GAZELAB, "import", raw, "--out", made, "--images", images, *ROOM_OPTIONS)
    assert done.returncode == 0, done.stderr
    made.rename(study)
    script = """if True:
        import sys
        from pathlib import Path
        from gazelab.cli import app
        from gazelab.recording import load_source

        study, out = map(Path, sys.argv[1:])
        for words in (
            ["info", study / "sessions/Zoë_1.h5"],
            ["info", study.parent / "Zoë 1.asc"],
            ["export", study, "--out", out / "csv"],
            ["export", study, "--out", out / "bids", "--format", "bids"],
            ["init", out / "new", "--images", study / "images"],
        ):
            app(list(map(str, words)), standalone_mode=False)
        print(*load_source(study, fixations="ivt").images)
    """
    done = run_read_only(sys.executable, "-c", script, study, out)
    assert done.stdout.endswith("café 0.png café 1.png\n"), done.stderr
    assert '"Zoë_1"' in (out / "csv/fixations.csv").read_text(encoding="utf-8")
    assert (out / "new/images/café 0.png").stat().st_mode & 0o200
    refused = run_read_only(*GAZELAB, "export", study, "--out", home / "tables").stderr
    assert "Permission denied" in refused and "Traceback" not in refused

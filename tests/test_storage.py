import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from gazelab.recording import Recording, load_source, read
from gazelab.recording.fixations import trial_fixations
from gazelab.recording.hdf5 import write_recording
from gazelab.recording.journal import Journal, session_path
from gazelab.recording.session import COLUMNS, table
from gazelab.recording.summary import file_summary
from gazelab.stimuli import GazelabError, InputError
from gazelab.stimuli.images import file_sha256
from helpers import header, make_study, picture, still_samples, store_session, trial_row


def one_trial(study):
    trials = table("trials", [trial_row(0, study / "images/000.png", 0, 400)])
    return Recording(header(), still_samples([(5, 5, 400)]), trials=trials)


def test_everything_comes_back_and_plain_h5py_reads_it(study, tmp_path):
    answers = table("questionnaire", [("why", "Warum?", "Größe <b> 猫"), ("more", "More?", "")])
    facts = header(lighting="159 lx, gedämpft", refresh_hz=60.0, study_toml="# é")
    written = replace(one_trial(study), header=facts, questionnaire=answers)
    write_recording(tmp_path / "a.h5", written)
    again = read(tmp_path / "a.h5")
    assert asdict(again.header) == asdict(facts)
    for name in COLUMNS:
        pd.testing.assert_frame_equal(getattr(again, name), getattr(written, name))
    with h5py.File(tmp_path / "a.h5") as file:
        assert file.attrs["format_version"] == 1
        assert file["geometry"].attrs["distance_cm"] == 70
        assert file["questionnaire"]["answer"][0].decode() == "Größe <b> 猫"
        assert np.isnan(file["samples"]["left_x_px"]).all()


def test_every_field_is_documented():
    manual = (Path(__file__).parents[1] / "docs/file-format.md").read_text(encoding="utf-8")
    names = {*COLUMNS, *asdict(header()), *asdict(header().screen)} - {"screen"}
    names |= {column for columns in COLUMNS.values() for column in columns}
    assert [name for name in sorted(names) if f"`{name}`" not in manual] == []


def test_fixations_are_put_in_image_pixels_cut_and_flagged(tmp_path):
    study = make_study(tmp_path, 2, (256, 256))  # drawn at 768×768, from x = 128
    a, b = sorted((study / "images").iterdir())
    looks = [(512, 384, 300), (50, 384, 200), (428, 600, 500), (800, 90, 300)]
    trials = table("trials", [trial_row(0, a, 100, 800), trial_row(1, b, 800, 1300)])
    found = trial_fixations(Recording(header(), still_samples(looks), trials=trials))
    assert found[["image", "index", "before_onset", "off_image"]].to_numpy().tolist() == [
        ["000.png", 0, True, False],
        ["000.png", 1, False, True],
        ["000.png", 2, False, False],
        ["001.png", 0, True, False],
        ["001.png", 1, False, False],
    ]
    expected = [(128, 128), (-26, 128), (100, 200), (100, 200), (224, 30)]
    np.testing.assert_allclose(found[["x", "y"]], expected, atol=1e-6)
    np.testing.assert_allclose(found["onset_ms"], [-100, 200, 400, -300, 200], atol=5)
    np.testing.assert_allclose(found["duration_ms"], [300, 200, 300, 500, 300], atol=9)


@pytest.mark.parametrize(
    "participant",
    ["", "../p1", "a/b", "a\\b", "CON", "nul.x", "p 1", "-p", ".p", "p.", "p" * 65, "p1\n"],
)
def test_unsafe_ids_are_refused(participant):
    with pytest.raises(InputError, match="cannot be a file name"):
        session_path(Path(), participant)


def test_a_used_id_is_refused_in_any_letter_case(study):
    path = store_session(study, "p1")
    before = path.read_bytes()
    for name in ("p1.h5", "P1.h5"):
        with pytest.raises(InputError, match="has a session already"):
            Journal(path.with_name(name))
    assert path.read_bytes() == before
    assert [entry.name for entry in path.parent.iterdir()] == ["p1.h5"]


def test_a_session_under_way_can_be_read_but_not_recorded_twice(study):
    journal = Journal(study / "sessions/p1.h5")
    journal.append(one_trial(study))
    assert (
        read(journal.path).summary().items()
        >= {"n_trials": 1, "n_fixations": 1, "complete": False}.items()
    )
    with pytest.raises(InputError, match="being recorded right now"):
        Journal(journal.path)
    journal.close()


def test_a_start_without_any_image_frees_its_id(study):
    journal = Journal(study / "sessions/p1.h5")
    journal.append(Recording(header()))
    journal.close()
    assert list(journal.path.parent.iterdir()) == []


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_journal(study):
    journal = Journal(study / "sessions/p1.h5")
    journal.append(one_trial(study))
    journal.path.write_text("someone else's")
    with pytest.raises(GazelabError, match=r"safe in .*p1\.journal"):
        journal.close()
    assert journal.path.read_text() == "someone else's"
    journal.path.unlink()
    assert len(read(journal.path).trials) == 1


def test_a_file_that_windows_has_locked_is_tried_again(study, monkeypatch):
    refusals, replace_file = [PermissionError()] * 3, Path.replace

    def locked_at_first(self, target):
        if refusals:
            raise refusals.pop()
        return replace_file(self, target)

    monkeypatch.setattr(Path, "replace", locked_at_first)
    assert len(read(store_session(study, "p1")).trials) == 2 and not refusals


def test_an_old_copy_never_replaces_a_newer_journal(study):
    path = store_session(study, "p1", complete=False)
    old = path.read_bytes()
    journal = Journal(path, resume=True)
    journal.append(one_trial(study))
    path.write_bytes(old)
    with pytest.raises(GazelabError):
        journal.close()
    for attempt in (read, lambda path: Journal(path, resume=True)):
        with pytest.raises(InputError, match="holds more of the session"):
            attempt(path)
    path.unlink()
    assert len(read(path).trials) == 3


def test_a_part_that_could_not_be_written_is_tried_again(study, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    journal = Journal(study / "sessions/p1.h5")
    with monkeypatch.context() as patch, pytest.raises(GazelabError, match="No space left"):
        patch.setattr("os.fsync", full)
        journal.append(one_trial(study))
    journal.close()
    assert len(read(journal.path).trials) == 1


def test_a_file_is_synced_before_it_gets_its_name(study, tmp_path, monkeypatch):
    named_at_sync = []
    monkeypatch.setattr("os.fsync", lambda _: named_at_sync.append((tmp_path / "a.h5").exists()))
    write_recording(tmp_path / "a.h5", one_trial(study))
    assert named_at_sync == ([False, True] if os.name == "posix" else [False])


def test_damage_is_an_error_and_never_wrong_numbers(study):
    path = store_session(study, "p1")
    with h5py.File(path) as file:
        chunk = file["samples"].id.get_chunk_info(0)
    content = bytearray(path.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    for damaged in (content, content[:3000], b"", b"text"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"p1\.h5.*damaged"):
            read(path)


def test_a_newer_format_is_refused(study):
    path = store_session(study, "p1")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match="newer gazelab"):
        read(path)


def test_simulated_gaze_is_never_pooled_unasked(study):
    store_session(study, "robot", simulated=True)
    assert load_source(study).simulated == ["robot"]
    store_session(study, "person")
    real, pooled = load_source(study), load_source(study, include_simulated=True)
    assert set(real.fixations["participant"]) == {"person"} and "robot" in real.notes[0]
    assert set(pooled.fixations["participant"]) == {"person", "robot"} and pooled.simulated == [
        "robot"
    ]


def test_practice_and_fillers_are_not_analysed(study):
    store_session(study, "p1", roles=("practice", "main", "filler"))
    source = load_source(study)
    assert set(source.images) == set(source.fixations["image"]) == {"001.png"}


def test_an_image_that_changed_after_it_was_shown_stops_the_analysis(study):
    store_session(study, "p1")
    picture(99).save(study / "images/001.png")
    with pytest.raises(
        InputError, match=r"001\.png: differs from the image that a participant saw"
    ):
        load_source(study)


def test_a_copied_session_is_not_counted_twice(study):
    path = store_session(study, "p1")
    shutil.copy(path, path.with_name("p1 - Copy.h5"))
    with pytest.raises(InputError, match="both hold participant 'p1'"):
        load_source(study)


def test_a_file_of_format_1_opens_whole():
    """Release 0.1.0 wrote the file, and h5py alone the list of its values. Never remake either."""
    path = Path(__file__).parent / "data/format-1.h5"
    stated = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert file_sha256(path) == stated["sha256"]
    recording = read(path)
    facts = asdict(recording.header) | {"format": "gazelab-session", "format_version": 1}
    assert facts.pop("screen") == stated["geometry"]
    assert {name: facts[name] for name in stated["attributes"]} == stated["attributes"]
    assert {name: digest(facts[name].encode()) for name in stated["settings"]} == stated["settings"]
    assert len(stated["tables"]) == 11
    for name, columns in stated["tables"].items():
        for column, (kind, values) in columns.items():
            found = getattr(recording, name)[column]
            assert found.dtype == kind, (name, column)
            if name == "samples":  # too many to list
                assert digest(found.to_numpy().tobytes()) == values, column
            else:
                assert found.astype(object).where(found.notna(), None).tolist() == values, column
    counts = {"n_trials": 2, "n_samples": 1339, "n_fixations": 9, "eyes": ["left", "right"]}
    assert file_summary(path) == recording.summary() == recording.summary() | counts


def digest(content):
    return hashlib.sha256(content).hexdigest()


def test_a_table_that_lacks_a_column_is_damage(study):
    path = store_session(study, "p1")
    with h5py.File(path, "r+") as file:
        rows = file.pop("trials").fields(["trial", "image"])[()]
        file["trials"] = rows
    with pytest.raises(InputError, match="trials has no column position"):
        file_summary(path)


def test_a_study_is_read_without_its_samples(study, monkeypatch):
    store_session(study, "p1")
    taken, take = [], h5py.Dataset.__getitem__
    monkeypatch.setattr(
        h5py.Dataset,
        "__getitem__",
        lambda own, *a, **k: taken.append(own.name) or take(own, *a, **k),
    )
    source = load_source(study)
    assert "/fixations" in taken and not {"/samples", "/events"} & set(taken)
    assert source.image_sha256 == {
        n: digest(path.read_bytes()) for n, path in source.images.items()
    }


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        ("import gazelab.recording, gazelab.stimuli", "numpy"),
        ("from gazelab.stimuli import load_image", "pandas joblib pydantic"),
        ("from gazelab.recording import detect_fixations", "h5py cv2"),
        (
            "from gazelab.cli import app; app(['info', 'data/format-1.h5'], standalone_mode=False)",
            "pandas cv2 jinja2",
        ),
    ],
)
def test_only_what_is_used_is_imported(code, unused):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert not set(unused.split()) & set(loaded.decode().split())

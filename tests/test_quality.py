"""Exclusion rules, the methods paragraph, the quality pages and the checks of a rig."""

from types import SimpleNamespace

import numpy as np
import pytest
from gazelab.experiment import display
from gazelab.recording import Recording, load_source
from gazelab.recording.journal import Journal
from gazelab.recording.session import COLUMNS, table
from gazelab.stimuli import InputError
from helpers import edit, gazelab, header, still_samples, store_session, trial_row


@pytest.fixture
def recorded(study):
    """p1 has four trials: a good one, one half lost, a repeated one and a late one."""
    store_session(study, "p2")
    paths = sorted((study / "images").iterdir())
    facts = [{}, {}, {"repeated": True, "calibration": 2}, {"late": True, "calibration": 2}]
    trials = [trial_row(n, paths[n], 400 * n, 400 * n + 400, **own) for n, own in enumerate(facts)]
    looks = [
        (300, 200, 400),
        (700, 500, 200),
        (np.nan, np.nan, 200),
        (300, 200, 400),
        (700, 500, 400),
    ]
    attempts = [(n, 1, 0, "right", 9, "", "", n != 1) for n in range(3)]
    blank = dict.fromkeys(COLUMNS["validations"], 0) | {"rms_deg": 0.1, "sd_deg": 0.2}
    measured = [
        (0, "calibration", 0.4),
        (0, "drift", 2.5),
        (1, "calibration", 9),
        (2, "calibration", 1.2),
    ]
    validations = [
        blank
        | {
            "validation": n,
            "calibration": c,
            "purpose": why,
            "eye": eye,
            "accuracy_deg": error if eye == "right" else 7,
        }
        for n, (c, why, error) in enumerate(measured)
        for eye in ("left", "right")
    ]
    journal = Journal(study / "sessions/p1.h5")
    journal.append(
        Recording(
            header(dominant_eye="right", lighting="<b>dim</b>", tracker_model="a tracker"),
            still_samples(looks),
            trials=table("trials", trials),
            calibrations=table("calibrations", attempts),
            validations=table("validations", validations),
            plan=table("plan", [(n, 1, "main", path.name, "") for n, path in enumerate(paths)]),
        )
    )
    journal.close()
    return study


@pytest.mark.parametrize(
    ("rule", "value", "trials"),
    [
        ("participants", '["p1"]', [0, 1, 2, 3]),
        ("max_session_loss", 0.1, [0, 1, 2, 3]),
        ("max_session_loss", 0.13, []),
        ("images", '["003.png"]', [3]),
        ("max_trial_loss", 0.4, [1]),
        ("max_end_accuracy_deg", 2, [0, 1]),
        ("max_accuracy_deg", 1, [2, 3]),
        ("repeated_trials", "true", [2]),
        ("late_trials", "true", [3]),
    ],
)
def test_exclusion_rules_are_applied_and_listed(recorded, rule, value, trials):
    text = (
        (recorded / "study.toml")
        .read_text(encoding="utf-8")
        .replace("participants = []\nimages = []", "")
    )
    text = text.replace("repeated_trials = false", "").replace("late_trials = false", "")
    (recorded / "study.toml").write_text(
        text.replace("[exclusion]", f"[exclusion]\n{rule} = {value}")
    )
    source = load_source(recorded)
    assert source.exclusions["trial"].tolist() == trials
    kept = set(source.fixations.query("participant == 'p1'")["image"])
    assert kept == {f"00{n}.png" for n in range(4) if n not in trials}
    assert any(rule in note and f"p1 ({len(trials)})" in note for note in source.notes) == bool(
        trials
    )


def test_a_mistyped_participant_is_not_quietly_kept(recorded):
    edit(recorded, participants='["p01"]')
    with pytest.raises(InputError, match="names p01, which no session has"):
        load_source(recorded)


def test_a_renamed_file_goes_by_its_new_name(recorded):
    (recorded / "sessions/p2.h5").rename(recorded / "sessions/p7.h5")
    assert set(load_source(recorded).fixations["participant"]) == {"p1", "p7"}
    edit(recorded, participants='["p7"]', distance_cm=60)
    source = load_source(recorded)
    assert set(source.fixations["participant"]) == {"p1"}
    assert "2 trials whose drift was not measured" in source.notes[-2]
    assert "not what p1 were recorded with" in source.notes[-1]


def test_status_reports_and_methods_give_the_same_figures(recorded, tmp_path):
    row = gazelab("status", recorded).stdout.splitlines()[1].split()
    # Accuracy is the mean over trials of 0.4, 0.4, 1.2 and 1.2. The rejected 9 does not count.
    assert row[2:] == [
        "unfinished",
        "test",
        "4",
        "of",
        "6",
        "0.80°",
        "2.50°",
        "0.10°",
        "12.5%",
        "0",
        "3",
    ]
    page = (recorded / "sessions/p1.html").read_text(encoding="utf-8")
    assert "accuracy 0.80°, precision 0.10° RMS and 0.20° SD" in page and "12.5%" in page
    for concern in ("1.00° after calibration", "1.00° at the end", "not measured at the end"):
        assert f"{concern}: 2 images." in page
    assert "over a frame: 1 (400 to 400 ms)" in page
    assert "Not accepted" in page and "&lt;b&gt;dim" in page and "<b>dim" not in page
    edit(recorded, participants='["p2"]')
    gazelab("analyze", recorded, "--out", tmp_path / "out", "--models", "centre")
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "1 participant freely viewed a set of 6 images" in report and "accuracy 0.80°" in report
    assert (tmp_path / "out/exclusions.csv").read_text().count("p2,") == 2


def test_check_goes_on_after_a_failure(study):
    (study / "images/003.png").write_text("broken")
    said = gazelab("check", study, "--tracker", "replay", ok=False).stdout
    assert "FAILED  Images" in said and "003.png" in said and "at 500 Hz" in said
    assert len(list(study.glob("diagnostics/*.json"))) == 1 and not (study / "sessions").exists()


@pytest.mark.parametrize(("given", "scaled"), [((1920, 1080), False), ((1536, 864), True)])
def test_display_scaling_is_caught(monkeypatch, given, scaled):
    mode = SimpleNamespace(width=1920, height=1080)
    monitor = SimpleNamespace(width=given[0], height=given[1], get_mode=lambda: mode)
    monkeypatch.setattr(display, "_monitors", lambda: [monitor])
    assert ("scale to 100%" in display.scaling_problem(0)) == scaled

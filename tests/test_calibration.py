import math

import numpy as np
import pandas as pd
import pytest
from gazelab.calibration import (
    Dominance,
    calibration_targets,
    dominant_eye,
    measure_targets,
    validation_targets,
)
from gazelab.calibration.validation import arrival_rate_hz, limit_problems
from gazelab.recording.session import table
from gazelab.stimuli.settings import CalibrationSettings
from helpers import SCREEN
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        ("ll", None),
        ("lll", Dominance("left", "unanimous")),
        ("rrr", Dominance("right", "unanimous")),
        ("llr", None),
        ("llu", None),
        ("llrl", None),
        ("llrrr", Dominance("right", "majority")),
        ("uuulu", Dominance("left", "majority")),
        ("lrulr", Dominance("right", "undecided")),
    ],
)
def test_the_porta_rule(rounds, expected):
    words = {"l": "left", "r": "right", "u": "unclear"}
    assert dominant_eye([words[key] for key in rounds], 3) == expected


@pytest.mark.parametrize("n", [5, 9, 13])
def test_validation_uses_other_points_than_calibration(n):
    targets = calibration_targets(n, SCREEN)
    assert len(set(targets)) == n
    np.testing.assert_allclose(np.mean(targets, axis=0), (512, 384))
    assert min(math.dist(a, b) for a in targets for b in validation_targets(8, SCREEN)) > 60


def one_target(x_deg, y_deg):
    """Measure a second of 1000 Hz left-eye gaze at the centre, after a second spent elsewhere."""
    x_px = np.r_[np.zeros(1000), 512 + 70 * np.tan(np.radians(x_deg)) * 1024 / 37.5]
    y_px = np.r_[np.zeros(1000), 384 + 70 * np.tan(np.radians(y_deg)) * 768 / 28.5]
    samples = table("samples", {"t_ms": np.arange(2000), "left_x_px": x_px, "left_y_px": y_px})
    targets = pd.DataFrame(
        {"onset_ms": [0], "offset_ms": 2000, "target_x_px": 512, "target_y_px": 384}
    )
    return measure_targets(targets, samples, SCREEN, 1000)


@given(st.floats(0.5, 3), st.floats(0.01, 0.3), st.integers(0, 400))
def test_known_offset_noise_and_loss_come_back(offset_deg, noise_deg, n_lost):
    x, y = np.random.default_rng(n_lost).normal(0, noise_deg, (2, 1000))
    x[:n_lost] = y[:n_lost] = np.nan
    left, right = one_target(x + 0.6 * offset_deg, y - 0.8 * offset_deg).to_dict("records")
    expected = {"accuracy_deg": offset_deg, "rms_deg": 2 * noise_deg, "sd_deg": 2**0.5 * noise_deg}
    assert {name: left[name] for name in expected} == pytest.approx(expected, rel=0.1)
    assert left["loss"] == pytest.approx(n_lost / 1000)
    assert right["loss"] == 1 and np.isnan(right["accuracy_deg"])


def test_no_gaze_is_never_within_the_limits():
    points = one_target(np.zeros(1000), np.zeros(1000))
    assert limit_problems(points[:1], CalibrationSettings()) == []
    assert limit_problems(points[1:], CalibrationSettings(max_loss=1)) == [
        "no gaze at 1 of 1 targets"
    ]


@pytest.mark.parametrize("rate_hz", [60, 500, 2000])
def test_the_rate_is_measured_through_lost_samples_and_rounded_stamps(rate_hz):
    t_ms = np.floor(np.arange(0, 2000, 1000 / rate_hz))
    samples = pd.DataFrame({"tracker_ms": np.r_[t_ms, t_ms + 5000]}).sample(
        frac=0.8, random_state=0
    )
    assert arrival_rate_hz(samples) == pytest.approx(rate_hz, rel=0.01)

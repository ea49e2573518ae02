import numpy as np
import pandas as pd
import pytest
from gazelab.calibration import Dominance, dominant_eye, measure_targets, target_positions
from helpers import SCREEN, still_samples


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
def test_targets_are_distinct_and_balanced(n):
    targets = target_positions(n, SCREEN)
    assert len(set(targets)) == n
    np.testing.assert_allclose(np.mean(targets, axis=0), (512, 384))


def test_error_is_measured_once_the_eye_has_settled():
    one_degree_px = 70 * np.tan(np.radians(1)) * 1024 / 37.5
    looks = [(0, 0, 500), (512 + one_degree_px, 384, 400), (np.nan, np.nan, 900)]
    targets = pd.DataFrame(
        {"onset_ms": [0, 900], "offset_ms": [900, 1800], "target_x_px": 512, "target_y_px": 384}
    )
    measured = measure_targets(targets, still_samples(looks, "left"), "left", SCREEN)
    np.testing.assert_allclose(measured["error_deg"], [1, np.nan], atol=1e-4)

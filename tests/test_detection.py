import random

import numpy as np
import pandas as pd
import pytest
from gazelab.experiment.eye import movements, wander
from gazelab.recording import detect_fixations
from gazelab.stimuli import InputError, Screen
from hypothesis import given
from hypothesis import strategies as st

STOPS = np.array([(0, 0), (6, 1), (-4, 5), (-4, -3)])


def staircase(t_ms):
    """Four fixations of 270 ms, with straight saccades of 30 ms between them."""
    corners = [0, 270, 300, 570, 600, 870, 900, 1170]
    return [np.interp(t_ms, corners, np.repeat(axis, 2)) for axis in STOPS.T]


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg"), [(60, 0.1), (120, 0.1), (500, 0), (500, 0.05), (2000, 0.02)]
)
def test_known_fixations_come_back(rate_hz, noise_deg):
    rng, step = np.random.default_rng(1), 1000 / rate_hz
    t = np.arange(0, 1170, step)
    t += rng.uniform(0, step / 4, len(t))
    found = detect_fixations(t, *(axis + rng.normal(0, noise_deg, len(t)) for axis in staircase(t)))
    np.testing.assert_allclose(found[["x_deg", "y_deg"]], STOPS, atol=0.1)
    np.testing.assert_allclose(found["onset_ms"], [0, 300, 600, 900], atol=step + 6)
    np.testing.assert_allclose(found["offset_ms"], [270, 570, 870, 1170], atol=step + 6)


@pytest.mark.parametrize(("lost_ms", "expected"), [(30, 1), (150, 2)])
def test_a_dropout_is_bridged_and_a_blink_is_not(lost_ms, expected):
    t = np.arange(0, 800, 2.0)
    x = np.where((t >= 300) & (t < 300 + lost_ms), np.nan, 3.0)
    found = detect_fixations(t, x, x)
    assert found["x_deg"].tolist() == pytest.approx([3] * expected)


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 8, 40, 900]), st.sampled_from([0, 0.1, 9, np.nan])))
)
def test_any_samples_give_ordered_finite_fixations(samples):
    steps, x = np.reshape(samples, (-1, 2)).T
    found = detect_fixations(np.cumsum(steps), x, x)
    assert np.isfinite(found.to_numpy(float)).all()
    assert (found["offset_ms"] - found["onset_ms"] >= 50).all()
    assert (found["onset_ms"].to_numpy()[1:] >= found["offset_ms"].to_numpy()[:-1]).all()


def test_unsorted_times_are_refused():
    with pytest.raises(InputError, match="Sort the samples"):
        detect_fixations([0, 2, 1], [0, 0, 0], [0, 0, 0])


def test_agreement_with_the_lund_coders(shared):
    screen, parts = Screen(1024, 768, 38, 30, 67), []
    for path in sorted((shared / "data/lund2013/img").iterdir()):
        samples = pd.read_csv(path)
        t = samples["t_ms"].to_numpy()[:, None]
        found = detect_fixations(t[:, 0], *screen.to_degrees(samples["x_px"], samples["y_px"]))
        inside = (t >= found["onset_ms"].to_numpy()) & (t < found["offset_ms"].to_numpy() - 0.5)
        parts.append(samples.assign(ours=inside.any(axis=1)))
    samples, kappas = pd.concat(parts), []
    for coder in ("label_MN", "label_RA"):
        ours, theirs = samples["ours"], samples[coder] == 1
        chance = ours.mean() * theirs.mean() + (1 - ours.mean()) * (1 - theirs.mean())
        kappas.append(((ours == theirs).mean() - chance) / (1 - chance))
    assert np.mean(kappas) > 0.78


def test_the_simulated_viewer_has_no_bias_to_the_centre():
    looks = [wander((800, 600), 30, 2000, random.Random(seed)) for seed in range(3000)]
    x, y, _ = np.concatenate(looks).T
    counts = np.histogram2d(x, y, 4, [(0, 800), (0, 600)])[0]
    np.testing.assert_allclose(counts / len(x), 1 / 16, rtol=0.12)


def test_the_simulated_eye_plays_each_fixation_for_its_duration():
    looks = [(10.0 * n, 5.0, 100.0 + n) for n in range(200)]
    played = list(movements(looks, 0, (0, 0), 30, random.Random(0)))
    fixations = [(*m.target, m.end_ms - m.start_ms) for m in played if m.kind == "fixation"]
    np.testing.assert_allclose(fixations, looks)
    assert {m.kind for m in played} == {"fixation", "saccade", "blink", "away"}


@pytest.mark.parametrize("rate_hz", [60, 120, 500])
def test_small_saccades_are_found_in_noise_at_the_precision_limit(rate_hz):
    rng, t = np.random.default_rng(0), np.arange(0, 200 * 330, 1000 / rate_hz)
    corners = np.ravel([(330 * n, 330 * n + 300) for n in range(200)])
    stops = np.cumsum(2 * np.exp(2j * np.pi * rng.random(200)))  # 2° apart
    x, y = (np.interp(t, corners, np.repeat(axis, 2)) for axis in (stops.real, stops.imag))
    found = detect_fixations(t, *rng.normal([x, y], 0.25))
    assert len(found) == pytest.approx(200, abs=4)
    assert (found["offset_ms"] - found["onset_ms"]).mean() == pytest.approx(300, rel=0.08)

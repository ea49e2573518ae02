import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import gaze_map, roc_curve, saliency, score
from gazelab.analysis.gains import relative_gain
from gazelab.stimuli import InputError, load_image
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

seeds = st.integers(0, 10_000)


def random_case(seed, levels=4):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(3, 50, 2))
    n = rng.integers(1, 40)
    values = rng.integers(0, levels, shape) * (rng.random(shape) < 0.4)
    values[0, :2] = 0, 1
    return values, rng.uniform(0, shape[1], n), rng.uniform(0, shape[0], n), rng


@given(seeds, st.floats(0.3, 60))
def test_a_gaze_map_equals_scipys_filter(seed, sigma_px):
    values, x, y, rng = random_case(seed)
    weights, counts = rng.random(len(x)), np.zeros(values.shape)
    np.add.at(counts, (y.astype(int), x.astype(int)), weights)
    expected = ndimage.gaussian_filter(counts, sigma_px, mode="reflect")
    np.testing.assert_allclose(
        gaze_map(x, y, values.shape, sigma_px, weights), expected, atol=1e-12
    )


def test_each_fixation_can_have_its_own_sigma():
    both = gaze_map([10, 30], [10, 20], (40, 50), [2, 5])
    np.testing.assert_allclose(both, gaze_map(10, 10, (40, 50), 2) + gaze_map(30, 20, (40, 50), 5))


@given(seeds)
def test_auc_equals_mann_whitney_with_ties(seed):
    values, x, y, _ = random_case(seed)
    u = stats.mannwhitneyu(values[y.astype(int), x.astype(int)], values.ravel()).statistic
    false, true = roc_curve(values, x, y)
    assert score(values, x, y, sigma_px=2)["auc"] == pytest.approx(u / len(x) / values.size)
    assert np.trapezoid(true, false) == pytest.approx(u / len(x) / values.size)
    assert (np.diff(false) >= 0).all() and (np.diff(true) >= -1e-12).all()


@given(seeds)
def test_the_other_scores_equal_their_definitions(seed):
    values, x, y, _ = random_case(seed)
    gaze = gaze_map(x, y, values.shape, 1.5) / len(x)
    model, found = values / values.sum(), score(values, x, y, sigma_px=1.5)
    assert found["nss"] == pytest.approx(
        stats.zscore(values, None)[y.astype(int), x.astype(int)].mean()
    )
    assert found["cc"] == pytest.approx(stats.pearsonr(values.ravel(), gaze.ravel()).statistic)
    assert found["sim"] == pytest.approx(np.minimum(model, gaze).sum())
    assert found["kl"] == pytest.approx(
        (gaze * np.log(2.2204e-16 + gaze / (model + 2.2204e-16))).sum()
    )


@given(seeds)
def test_a_weight_of_two_is_two_fixations(seed):
    values, x, y, rng = random_case(seed)
    times = rng.integers(1, 4, len(x))
    repeated = score(values, np.repeat(x, times), np.repeat(y, times), sigma_px=2)
    assert score(values, x, y, sigma_px=2, weights=times) == pytest.approx(repeated)


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_flat_map_is_chance(level):
    found = score(np.full((20, 30), level), [3, 9], [4, 15], sigma_px=2)
    assert [found[name] for name in ("auc", "auc_judd", "nss", "cc")] == [0.5, 0.5, 0, 0]
    assert np.isfinite(list(found.values())).all()


@pytest.mark.parametrize(
    ("values", "x", "y", "message"),
    [
        (np.eye(5), [-0.5], [1], "off an image"),
        (np.eye(5), [5], [1], "off an image"),
        (np.eye(5), [np.nan], [1], "NaN"),
        (np.eye(5), [], [], "no fixations"),
        (np.eye(5), [1, 2], [1], "equally long"),
        (np.full((5, 5), np.nan), [1], [1], "NaN or infinity"),
        (np.ones((5, 5, 3)), [1], [1], r"\(H, W\)"),
    ],
)
def test_bad_arguments_are_refused(values, x, y, message):
    with pytest.raises(InputError, match=message):
        score(values, x, y, sigma_px=1)


def test_scores_equal_pysaliencys(shared):
    fixations = pd.read_csv(shared / "data/mit1003/fixations.csv")
    for row in pd.read_csv(shared / "reference/metrics_mit1003.csv").to_dict("records"):
        values = saliency(load_image(shared / "data/mit1003/images" / row["image"]), "centre")
        values = np.floor(4 * values) if row["map"] == "steps" else values
        own = fixations[fixations["image"] == row["image"]]
        found = score(values, own["x"], own["y"], sigma_px=35)
        assert found == pytest.approx({name: row[name] for name in found}, abs=0.001), row


def test_the_gains_interval_equals_scipys_paired_bootstrap():
    rng = np.random.default_rng(3)
    before = rng.uniform(0.5, 0.8, 120)
    after = before + rng.exponential(0.06, 120)

    def gain(a, b, axis=-1):
        return 100 * (b.mean(axis) - a.mean(axis)) / a.mean(axis)

    interval = stats.bootstrap((before, after), gain, paired=True, method="percentile", rng=rng)
    expected = (gain(before, after), *interval.confidence_interval)
    assert relative_gain(before, after) == pytest.approx(expected, abs=0.1)
    assert np.isnan(relative_gain(before[:5], after[:5])[1:]).all()

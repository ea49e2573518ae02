"""I-VT and I-DT against their definitions in docs/scores.md, written out plainly."""

import math
from statistics import fmean, median

import numpy as np
import pytest
from gazelab.recording import detect_fixations


class Plain:
    def __init__(self, t, x, y, min_duration_ms, max_gap_ms):
        self.interval = median(t[i + 4] - t[i] for i in range(len(t) - 4)) / 4
        self.t, self.x, self.y = np.array([t, x, y])[:, ~np.isnan(x)].tolist()
        self.n, self.min_duration_ms, self.max_gap_ms = len(self.t), min_duration_ms, max_gap_ms

    def offset(self, last):
        return min([self.t[last] + self.interval, *self.t[last + 1 : last + 2]])

    def long(self, first, last):
        return self.offset(last) - self.t[first] >= self.min_duration_ms - 0.001

    def unbroken(self, first, last):
        limit = self.max_gap_ms + 1.5 * self.interval
        inside = first >= 0 and last < self.n
        return inside and all(self.t[i + 1] - self.t[i] <= limit for i in range(first, last))

    def rows(self, spans):
        return [
            (self.t[a], self.offset(b), fmean(self.x[a : b + 1]), fmean(self.y[a : b + 1]))
            for a, b in spans
            if self.long(a, b)
        ]

    def ivt(self, threshold_deg_s, window_ms):
        reach, spans = max(1, round(window_ms / 2 / self.interval)), []
        for i in range(self.n):
            a, b = (i - reach, i + reach) if window_ms else (i - 1, i)
            if self.unbroken(a, b):
                moved = math.dist((self.x[a], self.y[a]), (self.x[b], self.y[b]))
                if moved / (self.t[b] - self.t[a]) * 1000 < threshold_deg_s:
                    spans.append((spans.pop()[0] if spans and spans[-1][1] == i - 1 else i, i))
        return self.rows(spans)

    def idt(self, dispersion_deg):
        def fits(a, b):
            x, y = self.x[a : b + 1], self.y[a : b + 1]
            return self.unbroken(a, b) and max(x) - min(x) + max(y) - min(y) <= dispersion_deg

        first, spans = 0, []
        while first < self.n:
            last = first
            while last < self.n and not self.long(first, last):
                last += 1
            if fits(first, last):
                while fits(first, last + 1):
                    last += 1
                spans.append((first, last))
                first = last
            first += 1
        return self.rows(spans)


def restless(seed):
    """Jumps, drift, noise, lost samples and holes, on a clock that is uneven for odd seeds."""
    rng, n = np.random.default_rng(seed), 700
    step_ms = rng.choice([1000 / 60, 1000 / 120, 4])
    holes = rng.choice([0, 2, 30], n, p=[0.98, 0.015, 0.005])
    t = np.cumsum(step_ms * (1 + holes + seed % 2 * rng.uniform(-0.3, 0.3, n)))
    jumps = rng.normal(0, 2, (2, n)) * (rng.random(n) < step_ms / rng.choice([200, 900]))
    x, y = np.cumsum(jumps + rng.normal(0, 0.01, (2, n)), 1) + rng.normal(0, step_ms / 200, (2, n))
    for start in rng.integers(0, n, 6):
        x[start : start + rng.choice([1, 3, 20])] = np.nan
    shared = {"min_duration_ms": rng.choice([0, 50, 100]), "max_gap_ms": rng.choice([0, 50, 75])}
    return (t, x, y), shared


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("ivt", {"threshold_deg_s": 30, "window_ms": 0}),
        ("ivt", {"threshold_deg_s": 12, "window_ms": 21}),
        ("idt", {"dispersion_deg": 0.7}),
    ],
)
def test_the_plain_version_finds_the_same(seed, method, settings):
    samples, shared = restless(seed)
    expected = getattr(Plain(*samples, **shared), method)(**settings)
    found = detect_fixations(*samples, method=method, **shared, **settings)
    assert len(expected) > 2
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_a_value_at_the_threshold():
    t, x = np.arange(16) * 125.0, np.arange(16) / 4  # 2°/s
    assert detect_fixations(t, x, 0 * x, method="ivt:threshold_deg_s=2").empty
    found = detect_fixations(t, x, x, method="idt:dispersion_deg=1.5")
    assert found["onset_ms"].tolist() == [0, 500, 1000, 1500]


@pytest.mark.parametrize("method", ["adaptive", "ivt", "idt"])
def test_whole_millisecond_stamps_at_2000_hz_change_nothing(method):
    t = np.arange(0, 900, 0.5)
    x = np.interp(t, [0, 300.5, 330, 900], [0, 0, 5, 6])
    exact, rounded = (detect_fixations(stamps, x, x, method=method) for stamps in (t, t // 1))
    assert len(exact) >= 2 and exact.equals(rounded)

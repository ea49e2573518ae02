"""The study of Nascimento et al., against SciPy, pandas and cases whose answer is known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from gazelab.analysis.jobs import ImageJob, Options
from gazelab.analysis.models import MODELS
from gazelab.analysis.predictability import predictability, write_predictability
from gazelab.analysis.predictability.correlations import correlations, smoothing
from gazelab.analysis.predictability.features import TONES
from gazelab.analysis.predictability.fixated import measure_fixated
from gazelab.analysis.predictability.measure import measure_images
from gazelab.analysis.predictability.sample import Sample
from gazelab.analysis.predictability.sample import tested_r as r_table
from gazelab.analysis.predictability.verdicts import Tests as Claim
from gazelab.analysis.predictability.verdicts import controlled
from gazelab.analysis.predictability.winners import (
    by_difficulty,
    centre_help,
    profiles,
    start_of_help,
)
from gazelab.analysis.result_files import replacing
from gazelab.analysis.selector import METHODS, MIN_IMAGES, Selector
from gazelab.stimuli.images import file_sha256
from helpers import gazelab, make_dataset, make_study, picture, store_session
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MARKUP = "<img src=x onerror=alert(1)>&\"'.png"


def sample_of(ef, viewers=1, viewer_sd=0.0):
    """With AUC and CC at 1, Ef is NSS. Each viewer may score high or low on every image."""
    names = pd.Index([f"{n:04d}" for n in range(len(ef))], name="image")
    index = pd.MultiIndex.from_product([names, range(viewers)])
    shifts = np.random.default_rng(1).normal(0, viewer_sd, (viewers, 9))
    nss = pd.DataFrame((ef[:, None] + shifts - shifts.mean(axis=0)).reshape(-1, 9), index, METHODS)
    by_viewer = pd.concat({"weight": 0 * nss + 1, "auc": 0 * nss + 1, "nss": nss}, axis=1)
    return Sample(pd.DataFrame(ef, names, METHODS), pd.DataFrame(1.0, names, METHODS), by_viewer)


@pytest.fixture(scope="module")
def invented():
    """400 images: one feature follows F weakly, one is noise, and one never varies."""
    rng = np.random.default_rng(0)
    sample = sample_of(rng.normal(1, 0.3, (400, 1)) + rng.normal(0, 0.1, (400, 9)))
    f = sample.ef.mean(axis=1)
    columns = {"entropy": rng.normal(7, 1, 400) - f, "hue_mean": rng.random(400), "hue_sd": 0.1}
    return sample, pd.DataFrame(columns), f


def test_table_one_equals_scipy_and_pandas(invented):
    sample, features, f = invented
    table = correlations(sample, features).set_index("feature")
    row, expected = table.loc["entropy"], stats.pearsonr(features["entropy"], f)
    assert row["r"] == pytest.approx(expected.statistic)
    assert [row["r_low"], row["r_high"]] == pytest.approx(expected.confidence_interval(), abs=0.02)
    assert row["rho"] == pytest.approx(stats.spearmanr(features["entropy"], f).statistic)
    assert row["r_p_holm"] < 0.001 < table.loc["hue_mean", "r_p_holm"]
    both = features.assign(f=f).sort_values("f")[["entropy", "f"]]
    assert row["r_smoothed"] == pytest.approx(both.rolling(20).mean().corr().iloc[0, 1])
    binned = both.groupby(np.arange(400) // 20).mean()
    assert row["r_binned"] == pytest.approx(binned.corr().iloc[0, 1])
    assert row["noise_binned"] == pytest.approx(0.444, abs=0.04)  # the critical r of 20 points
    assert table.loc["hue_sd", ["r", "rho", "r_binned", "r_smoothed", "noise_binned"]].isna().all()


def test_smoothing_inflates_a_weak_correlation_and_noise_too(invented):
    sample, features, f = invented
    table = smoothing(sample, features).set_index("window")
    assert table.loc[1, "largest_r"] == pytest.approx(abs(features["entropy"].corr(f)))
    assert table.loc[1, "largest_r"] < 0.4 and table.loc[50, "largest_r"] > 0.8
    assert table.loc[1, "noise_95"] == pytest.approx(2.24 / 20, abs=0.015)  # the larger of two
    assert table.loc[50, "noise_95"] > 0.6


def test_intervals_widen_when_viewers_differ(invented):
    ef = invented[0].ef.to_numpy()
    alike, unlike = (sample_of(ef, 8, sd).means(np.asarray).estimate() for sd in (0, 0.5))
    assert unlike.value == pytest.approx(ef.mean(axis=0))
    assert (unlike.high - unlike.low > 3 * (alike.high - alike.low)).all()


def test_noise_passes_about_one_time_in_twenty(invented):
    noise = np.random.default_rng(2).normal(size=(60, 200))
    found = r_table(sample_of(invented[0].ef.to_numpy()[:60]).correlations(noise))
    assert 0.02 <= ((found["r_low"] > 0) | (found["r_high"] < 0)).mean() <= 0.1
    assert (found["r_p_holm"] < 0.05).sum() <= 1


def test_sorting_by_f_alone_makes_the_centre_seem_to_help_on_hard_images():
    """The plain models only scatter more than the blends, and the controls see through it."""
    rng = np.random.default_rng(3)
    sample = sample_of(1 + rng.normal(size=(300, 9)) * np.repeat([0.5, 0.05], [4, 5]))
    features = pd.DataFrame({"entropy": rng.random(300)}, sample.ef.index)
    table = centre_help(sample, features, pd.Series(rng.random(300))).set_index("sorted_by")
    assert (table.loc["f", "gain_easiest_high"] < 0).all()
    assert (table.loc["f", "gain_hardest_low"] > 0).all()
    assert (table.drop("f")["r"].abs() < 0.15).all()
    easiest = sample.ef.loc[sample.ef.mean(axis=1).nlargest(30).index].mean()
    leads = by_difficulty(sample).query("images == 'easiest'")["over_centre"][:8]
    assert list(leads) == pytest.approx(list(easiest[:8] - easiest["centre"]))


@given(st.lists(st.integers(-5, 5), min_size=30, max_size=40))
def test_no_other_start_of_help_gains_more(gains):
    gain = np.array(gains, float)
    rank, _ = start_of_help(gain[::-1], np.arange(len(gain), dtype=float))
    assert gain[int(rank) - 1 :].sum() == max(gain[k:].sum() for k in range(len(gain) + 1))


def test_a_profile_needs_enough_wins():
    ef = np.zeros((40, 9))
    ef[np.arange(40), np.repeat([0, 3, 8], [5, 15, 20])] = 1
    sample = sample_of(ef)
    table = profiles(sample, pd.DataFrame({"entropy": np.arange(40.0)}, sample.ef.index))
    rows = table.set_index("model").loc[["aws", "gbvs", "centre"]]
    assert list(rows["mean"]) == [2, 12, 29.5]
    assert list(rows["shift"]) == pytest.approx([np.nan, -18.75, 25], nan_ok=True)


def looking_at(*points):
    rows = pd.DataFrame(points, columns=["x", "y"]).assign(px_per_degree=12.0)
    options = Options((), 1, "count", "count", None, False)
    return ImageJob("a", None, (240, 320), rows, np.empty((0, 4)), {}, options)


def test_fixated_regions_and_their_control():
    rgb = np.zeros((240, 320, 3), np.uint8)
    rgb[:, :160] = 255
    spread, parts = measure_fixated(rgb, looking_at((60, 60), (60, 180)), [looking_at((260, 120))])
    inside, outside, control = parts[list(TONES).index("intensity_mean")]
    share = spread["fixated_area"] / 100
    assert spread["fixated_regions"] == 2
    assert 1 < np.sqrt(share * 240 * 320 / 2 / np.pi) / 12 < 2  # each disc's radius, in sigmas
    assert (inside, control) == (1, 0)
    assert outside == pytest.approx((0.5 - share) / (1 - share), abs=1e-3)


def test_the_control_removes_what_size_alone_does():
    """On a ramp any patch varies less than the rest, wherever people look."""
    rgb = np.broadcast_to(np.linspace(0, 255, 320).astype(np.uint8)[:, None], (240, 320, 3)).copy()
    _, parts = measure_fixated(rgb, looking_at((90, 90)), [looking_at((200, 150))])
    inside, outside, control = parts[list(TONES).index("entropy")]
    assert inside < outside - 2 and inside == pytest.approx(control, abs=0.1)


@pytest.mark.parametrize(
    ("plain", "control", "verdict"),
    [
        ([(1, 0.01), (1, 0.01)], [(1, 0.01)], "holds"),
        ([(1, 0.01), (1, 0.2)], [(1, 0.01)], "partly"),
        ([(1, 0.01)], [(1, 0.2)], "fails control"),
        ([(1, 0.01)], [(-1, 0.01)], "fails control"),
        ([(1, 0.2), (-1, 0.2)], [(1, 0.2)], "not shown"),
        ([(-1, 0.01)], [(1, 0.01)], "partly"),
        ([(-1, 0.01), (1, 0.2)], [(1, 0.2)], "contradicted"),
        ([(1, 0.2)], [(-1, 0.01)], "contradicted"),
        ([(1, np.nan)], [(1, np.nan)], "unavailable"),
    ],
)
def test_verdicts(plain, control, verdict):
    claims = (Claim(pd.DataFrame(t, columns=["r", "r_p_holm"]), "r", 1) for t in (plain, control))
    assert controlled(*claims) == verdict


def test_a_small_study_gives_no_statistics_and_says_so(tmp_path):
    study, out = make_study(tmp_path, 3), tmp_path / "out"
    store_session(study, "p1", simulated=True)
    with replacing(out) as earlier_run:
        for name in ("selector.npz", "scores.csv"):
            (earlier_run / name).write_text("older")
    said = gazelab("predictability", study, "--out", out).stdout
    assert "simulated" in said and "The selector is unavailable" in said
    assert pd.read_csv(out / "features.csv").shape == (2, 22)
    assert pd.read_csv(out / "correlations.csv")[["r", "r_low", "r_binned"]].isna().all(axis=None)
    assert set(pd.read_csv(out / "findings.csv")["verdict"]) == {"unavailable"}
    assert pd.read_csv(out / "selector.csv")["top1"].isna().all()
    assert not (out / "selector.npz").exists() and (out / "scores.csv").read_text() == "older"
    assert "Simulated gaze" in (out / "report.html").read_text(encoding="utf-8")


def cheap_models(patch):
    for k, name in enumerate(METHODS[:4]):
        cheap = replace(MODELS[name], predict=lambda rgb, k=k: np.sin(rgb[..., k % 3] / (40 + k)))
        patch.setitem(MODELS, name, cheap)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Enough images for every analysis, with cheap models in place of the slow real ones."""
    folder = make_dataset(tmp_path_factory.mktemp("set") / "set", MIN_IMAGES, "abcd")
    fixations = pd.read_csv(folder / "fixations.csv")
    renamed = {name: name[:3] + MARKUP for name in fixations["image"].unique()}
    for old, new in renamed.items():
        (folder / "images" / old).rename(folder / "images" / new)
    fixations.replace({"image": renamed}).to_csv(folder / "fixations.csv", index=False)
    (folder / "boxes.csv").write_text("image,left,top,width,height\n")
    with pytest.MonkeyPatch.context() as patch:
        cheap_models(patch)
        study = predictability(folder, px_per_degree=15, faces=folder / "boxes.csv", cache=False)
    write_predictability(study, folder / "out")
    return study, folder / "out"


def test_the_files_agree_with_each_other(written):
    study, out = written
    scores = pd.read_csv(out / "nine_methods" / "scores.csv")
    images, features = (pd.read_csv(out / f"{n}.csv", index_col=0) for n in ("images", "features"))
    f = scores.groupby("image")["ef"].mean()
    assert list(images.index) == list(f.sort_values(ascending=False).index)
    best = scores.loc[scores.groupby("image")["ef"].idxmax()].set_index("image")["model"]
    assert images["best"].to_dict() == best.to_dict()
    r = pd.read_csv(out / "correlations.csv", index_col=0)["r"]
    assert r.to_dict() == pytest.approx(features.corrwith(f).to_dict(), abs=1e-4)
    entropy = study.fixated.query("feature == 'entropy'")
    gap = study.inside_outside.set_index("feature").loc["entropy", "less_control"]
    assert gap == pytest.approx((entropy["inside"] - entropy["control"]).mean())
    oracle = pd.read_csv(out / "selector.csv", index_col=0).loc["oracle", "ef"]
    assert oracle == pytest.approx(scores.groupby("image")["ef"].max().mean(), abs=1e-5)
    assert len(Selector.load(out / "selector.npz").images) == MIN_IMAGES
    assert len(json.loads((out / "predictability.json").read_text())["images_sha256"]) == MIN_IMAGES


def test_random_gaze_is_drawn_to_no_feature(written):
    verdicts = written[0].findings.set_index("claim")["verdict"]
    assert verdicts["Entropy and the SDs of colour are lower where people look."] != "holds"
    assert set(verdicts[verdicts.index.str.startswith(("People look", "More varied"))]) == {
        "not shown"
    }


def test_a_repeated_run_resamples_nothing_until_a_fixation_moves(tmp_path, monkeypatch):
    folder = make_dataset(tmp_path / "set", 10)
    cheap_models(monkeypatch)
    first = predictability(folder, px_per_degree=15).winners
    monkeypatch.setattr(Sample, "means", lambda *_: pytest.fail("resampled"))
    pd.testing.assert_frame_equal(predictability(folder, px_per_degree=15).winners, first)
    fixations = pd.read_csv(folder / "fixations.csv")
    fixations.loc[0, "x"] = 1
    fixations.to_csv(folder / "fixations.csv", index=False)
    with pytest.raises(pytest.fail.Exception, match="resampled"):
        predictability(folder, px_per_degree=15).winners  # noqa: B018


def test_ctrl_c_while_the_report_is_drawn_changes_nothing(written, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def files():
        return {path: path.is_file() and path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    shutil.copytree(written[1], tmp_path, dirs_exist_ok=True)
    before = files()
    monkeypatch.setattr("gazelab.analysis.report.predictability._charts", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_predictability(written[0], tmp_path)
    assert files() == before


def test_a_cached_measurement_follows_the_gaze_and_the_image(tmp_path):
    picture(1).save(path := tmp_path / "a.png")
    hashes = {"a": file_sha256(path)}

    def regions(*points):
        job = replace(looking_at(*points), path=path)
        return measure_images([job], hashes, False, True)[0].spread["fixated_regions"]

    assert (regions((60, 60)), regions((60, 60), (200, 200))) == (1, 2)
    picture(2).save(path)
    with pytest.raises(ValueError, match=r"a\.png: changed after it was scored"):
        regions((70, 70))


def test_the_page_is_offline_and_keeps_markup_as_text(written):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    study, out = written
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=chromium).new_page(), []
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda happened: events.append(happened))
        page.on("request", lambda r: r.url.startswith(("data:", out.as_uri())) or events.append(r))
        page.goto((out / "report.html").as_uri())
        assert study.images["image"][0] in page.inner_text(".gallery")
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && !i.onerror)")
        assert page.locator(".chart").count() == len(list((out / "figures").glob("*.svg"))) > 10
        links = page.evaluate("[...document.links].map(a => a.getAttribute('href'))")
        assert all(page.locator(a).count() if a[0] == "#" else (out / a).is_file() for a in links)
        assert " nan" not in page.text_content("body").lower() and not events
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380

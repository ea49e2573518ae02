"""The selector, on scenes in which people look at a face that one of the four models has found."""

import hashlib
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import add_centre, efficiency, gaze_map, score
from gazelab.analysis.methods import parse_method
from gazelab.analysis.selector import (
    HEADLINE,
    METHODS,
    MIN_IMAGES,
    MODELS,
    SELECTORS,
    Selector,
    compare_selectors,
    learners,
    make_example,
    recommend,
)
from gazelab.analysis.selector.blends import BLENDS, PAPERS, expected_scores
from gazelab.analysis.selector.fitted import SHIPPED
from gazelab.analysis.selector.layers import Layers
from gazelab.analysis.selector.rates import over_images, over_viewers_too, summarise
from gazelab.analysis.selector.scene import describe
from gazelab.analysis.selector.stand_in import expect
from gazelab.stimuli import GazelabError, InputError
from gazelab.stimuli.images import file_sha256
from helpers import gazelab, picture
from PIL import Image
from scipy.special import expit
from scipy.stats import ttest_1samp
from skimage import data

SHAPE, SIGMA_PX = (192, 256), 8
GREY = np.full((*SHAPE, 3), 128, np.uint8)


def nine(maps):
    plain = [maps[model] for model in MODELS]
    return [*plain, *map(add_centre, plain), add_centre(plain[0], 1)]


def simulate(number):
    """An example, and its rows of scores."""
    rng = np.random.default_rng(number)
    spots = rng.permutation([(50, 40), (200, 40), (50, 150), (200, 150)]) + rng.uniform(-9, 9, 2)
    blobs = [gaze_map(*spot, SHAPE, 12) for spot in spots]
    maps = {model: blob / blob.max() for model, blob in zip(MODELS, blobs, strict=True)}
    face = spots[number % 4]
    x, y = rng.normal(face, 6, (30, 2)).T
    features = dict(enumerate(rng.random(21)))
    fixations = np.array([x, y, np.full(30, SIGMA_PX), np.ones(30)])
    sha256 = hashlib.sha256(bytes(number)).hexdigest()
    example = make_example(GREY, maps, [(*(face - 12), 24, 24)], features, fixations, sha256)
    ef = [efficiency(score(values, x, y, sigma_px=SIGMA_PX)) for values in nine(maps)]
    return example, pd.DataFrame({"image": f"{number:02d}.png", "model": METHODS, "ef": ef})


def compare(examples, scores):
    return compare_selectors(examples, scores, faces="boxes from faces.csv", source="spots")


@pytest.fixture(scope="module")
def spots():
    examples, tables = zip(*map(simulate, range(MIN_IMAGES + 2)), strict=True)
    examples = {table["image"][0]: e for e, table in zip(examples, tables, strict=True)}
    copy = tables[0].assign(image="copy.png")
    return examples | {"copy.png": examples["00.png"]}, pd.concat([*tables, copy])


@pytest.fixture(scope="module")
def selection(spots):
    return compare(*spots)


@pytest.fixture
def photo(tmp_path):
    picture(0, 160, 120).save(path := tmp_path / "é 1.png")
    return path


def test_faces_reveal_the_best_method_and_nothing_else_does(selection):
    summary = selection.summary.set_index("selector")
    assert list(summary.index) == list(SELECTORS)
    assert summary.loc[[HEADLINE, "regression", "oracle"], "top1"].min() > 0.95
    blind = ["constant", "network", "searched-network", "stand-in-no-faces"]
    assert summary.loc[blind, "top1"].max() < 0.5
    assert summary.loc[HEADLINE, "p_holm"] < 0.001
    assert selection.weight_picks["centre_weight"].median() <= 0.1


def test_the_tables_follow_from_the_picks(spots, selection):
    ef = spots[1].set_index(["image", "model"])["ef"]
    rank = ef.groupby("image").rank(ascending=False, method="min")
    summary, counts = (t.set_index("selector") for t in (selection.summary, selection.counts))
    for name in SELECTORS:
        picked = list(zip(selection.picks["image"], selection.picks[name], strict=True))
        assert summary.loc[name, "ef"] == pytest.approx(ef[picked].mean())
        assert summary.loc[name, "top2"] == pytest.approx((rank[picked] <= 2).mean())
        assert counts.loc[name, "gbvs"] == (selection.picks[name] == "gbvs").sum()


def test_no_pick_depends_on_the_gaze_in_its_own_fold(spots, selection):
    examples, scores = spots
    held = selection.picks["fold"] == 1
    names = selection.picks["image"][held]
    # Enough to change the constant pick, and all that is learnt, wherever it leaks in.
    changed = {
        name: replace(e := examples[name], fixated=e.fixated * 0, blend_ef=np.arange(41) * 99.0)
        for name in names
    }
    boost = 1000 * (scores["image"].isin(names) & (scores["model"] == "centre"))
    again = compare(examples | changed, scores.assign(ef=scores["ef"] + boost))
    for before, after in (
        (selection.picks, again.picks),
        (selection.weight_picks, again.weight_picks),
    ):
        pd.testing.assert_frame_equal(*(t[held].drop(columns="oracle") for t in (before, after)))
        assert set(after["constant"][~held]) == {"centre"}


def test_copies_of_an_image_share_a_fold_and_count_once(spots, selection):
    folds = selection.picks.set_index("image")["fold"]
    assert folds["copy.png"] == folds["00.png"]
    examples, scores = spots
    names = [*list(examples)[: MIN_IMAGES - 1], "copy.png"]
    assert compare({name: examples[name] for name in names}, scores) is None
    assert compare({}, scores) is None


def test_rates_by_hand():
    ef = pd.DataFrame([[4, 3, 2, 1], [1, 2, 3, 8], [2, 2, 1, 0], [0, 1, 5, 2]] * 3, dtype=float)
    picks = pd.DataFrame({"constant": 0, "mine": [1, 3, 1, 1] * 3})
    table = summarise(over_images(ef, picks), list(picks))
    expected = [[0.5, 0.5, 0.5, 7 / 4, 0], [0.5, 0.75, 1, 14 / 4, 7 / 12], [1, 1, 1, 19 / 4, 1]]
    np.testing.assert_allclose(table[["top1", "top2", "top3", "ef", "gap_closed"]], expected)
    # Student's interval, on the standard error that a bootstrap of the 12 gains tends to.
    margin = 2.201 * np.std([-1, 7, 0, 1]) / 12**0.5
    assert table["gain_high"][1] - table["gain"][1] == pytest.approx(margin, rel=0.08)


def test_the_share_of_the_gap_has_fiellers_interval():
    ef = pd.DataFrame(np.random.default_rng(0).lognormal(size=(30, 4)))
    picks = pd.DataFrame({"constant": 0, "mine": ef[[0, 1]].idxmax(axis=1)})
    mine = summarise(over_images(ef, picks), list(picks)).iloc[1]
    gain, gap = (best.max(axis=1) - ef[0] for best in (ef[[0, 1]], ef))
    for share in mine[["gap_closed_low", "gap_closed_high"]]:
        assert ttest_1samp(gain - share * gap, 0).pvalue == pytest.approx(0.05, abs=0.015)


def test_luck_on_two_images_gives_no_interval_for_the_gap():
    ef = pd.DataFrame([[1, 0, 0]] * 18 + [[0, 1, 0]] * 2, dtype=float)
    picks = pd.DataFrame({"constant": 0, "mine": ef.idxmax(axis=1)})
    mine = summarise(over_images(ef, picks), list(picks)).iloc[1]
    assert mine["gain_low"] < 0 and mine["gap_closed"] == 1 and np.isnan(mine["gap_closed_low"])


def test_viewers_who_disagree_widen_the_interval():
    rows = pd.DataFrame(
        (f"{image:02d}", model, f"v{viewer}", 1 / 6, 1.0, 1.0 + viewer * (model == "b"))
        for image in range(12)
        for model in "abc"
        for viewer in range(6)
    ).set_axis(["image", "model", "participant", "weight", "auc", "nss"], axis=1)
    cc = pd.DataFrame(1.0, rows["image"].unique(), list("abc"))
    picks = pd.DataFrame({"constant": 0, "mine": [1] * 12})
    mine = summarise(over_viewers_too(rows, cc, picks), list(picks)).iloc[1]
    assert mine["gain"] == pytest.approx(2.5)
    assert mine["gain_high"] - 2.5 == pytest.approx(2.571 * np.std(range(6)) / 6**0.5, rel=0.08)


def test_the_networks_learn_a_rule_that_is_there_to_be_learnt():
    inputs = np.random.default_rng(0).random((500, 21))
    ef = np.eye(9)[(inputs[:, 4] > 0.5) * 7]
    network = learners.network(inputs[:400], ef[:400])
    assert [w.shape for w in network[-1].coefs_] == [(21, 40), (40, 20), (20, 9)]
    for fitted in (network, learners.searched_network(inputs[:400], ef[:400])):
        assert (fitted.predict(inputs[400:]).argmax(1) == ef[400:].argmax(1)).mean() > 0.85


def test_blends_are_scored_as_their_names_are(spots):
    examples, scores = spots
    reduced = np.concatenate([example.blend_ef[PAPERS] for example in examples.values()])
    np.testing.assert_allclose(reduced, scores["ef"], rtol=0.03, atol=0.03)
    assert all(parse_method(name).name == name for name in BLENDS)
    assert (BLENDS["aws"], BLENDS["gbvs+centre"], BLENDS["wmap+centre:0.3"]) == (0, 0.8, 0.3)


@pytest.mark.parametrize("seed", range(3))
def test_expected_scores_are_those_of_fixations_with_that_density(seed):
    rng = np.random.default_rng(seed)
    maps, density = rng.integers(0, 5, (4, 9, 12)) / 4, rng.dirichlet(np.ones(108))
    found = expected_scores(maps, density.reshape(1, 9, 12))
    y, x = np.indices((9, 12)).reshape(2, -1)
    for blend, values in zip(PAPERS, nine(dict(zip(MODELS, maps, strict=True))), strict=True):
        true = score(values, x, y, sigma_px=0.01, weights=density)
        for name in ("auc", "nss", "cc"):
            assert found[name][0, blend] == pytest.approx(true[name], abs=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_stored_arrays_predict_what_scikit_learn_does(spots, selection, tmp_path):
    examples = list(spots[0].values())
    selection.selector.save(path := tmp_path / "selector.npz")
    loaded, cues = Selector.load(path), examples[0].scene.cues.astype(np.float32)
    for faces, stored in ((True, loaded.with_faces), (False, loaded.without_faces)):
        fitted = learners.stand_in(examples, faces)
        expected = fitted.predict_proba(cues[:, : fitted.n_features_in_])[:, 1]
        np.testing.assert_allclose(expit(stored(cues)), expected, atol=2e-3)
        np.testing.assert_allclose(expit(Layers.of(fitted)(cues)), expected, atol=2e-3)
    loaded.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gazelab_selector": 99}, "format 99"),
        ({"gazelab_selector": None}, "not a selector"),
        ({"about": b"[]"}, "damaged"),
        ({"about": np.array([{}], object)}, "damaged"),
        ({"faces_weights_0": np.zeros((3, 32))}, "damaged"),
        ({"plain_weights_2": None}, "damaged"),
        ({"plain_biases_2": [np.nan]}, "damaged"),
    ],
)
def test_a_changed_file_is_refused(change, message, tmp_path):
    with np.load(SHIPPED) as shipped:
        arrays = {
            key: value for key, value in (dict(shipped) | change).items() if value is not None
        }
    np.savez(path := tmp_path / "changed.npz", **arrays)
    with pytest.raises(InputError, match=rf"changed\.npz.*{message}"):
        Selector.load(path)


def test_other_files_are_refused(photo, tmp_path):
    np.save(tmp_path / "array.npy", np.zeros(3))
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:9000])
    (tmp_path / "empty.npz").touch()
    for name in (photo.name, "array.npy", "cut.npz", "empty.npz", "absent.npz", "."):
        with pytest.raises(InputError, match="that `gazelab predictability` writes"):
            recommend(photo, tmp_path / name)


def test_the_cues_are_those_that_the_format_stands_for():
    """If this fails, raise FORMAT and fit the shipped selector again."""
    rgb = data.astronaut()[:384]
    maps = {model: (rgb[..., i % 3] / 255) ** (i + 1) for i, model in enumerate(MODELS)}
    cues = describe(rgb, maps, [(180, 70, 90, 110)]).cues.astype(float)
    assert np.abs(cues).mean(axis=0) @ np.arange(1, 35) == pytest.approx(288.5, rel=1e-3)


def test_the_shipped_selector_expects_gaze_on_a_face():
    example, _ = simulate(2)
    ef = expect(example.scene, [Selector.load().with_faces])["ef"][0]
    assert METHODS[ef[PAPERS].argmax()].startswith(MODELS[2])


def test_without_yunet_it_says_what_to_do_and_that_works(photo):
    with pytest.raises(GazelabError, match=r"(?s)face_detection_yunet_2023mar.onnx.*--faces none"):
        recommend(photo)
    table = pd.read_csv(io.StringIO(gazelab("recommend", photo, "--faces", "none", "--csv").stdout))
    (row,) = table.to_dict("records")
    assert row["method"] in METHODS and row["centre_weight"] == BLENDS[row["blend"]]
    assert (row["image"], row["fitted_on"], row["faces"]) == (str(photo), False, "not used")


def test_faces_must_be_found_as_they_were_for_the_fit(photo, selection):
    for faces in ("cascade", "boxes.csv"):
        with pytest.raises(InputError, match="fitted with --faces yunet"):
            recommend(photo, faces=faces)
    for faces in (None, "yunet"):
        with pytest.raises(InputError, match=r"fitted with --faces BOXES\.csv"):
            recommend(photo, selection.selector, faces=faces)


def test_a_folder_with_boxes_odd_images_and_one_that_was_learnt_from(photo, selection, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "black.png")
    picture(1, 2400, 40).save(tmp_path / "strip.png")
    (boxes := tmp_path / "boxes.csv").write_text("image,left,top,width,height\nstrip.png,9,9,20,20")
    selector = replace(selection.selector, images=frozenset([file_sha256(photo)[:16]]))
    table = recommend(tmp_path, selector, faces=boxes)
    assert table["fitted_on"].tolist() == [False, False, True]
    assert table["method"].isin(METHODS).all() and "boxes.csv" in table.attrs["faces"]


def test_an_image_of_mit1003_is_marked(shared, monkeypatch, photo):
    monkeypatch.setenv("GAZELAB_MODELS", str(shared / "models"))
    known = min((shared / "data/mit1003/images").iterdir())
    heading, *lines = gazelab("recommend", known, photo).stdout.splitlines()
    assert "mit1003" in heading and "YuNet" in heading
    assert ["fitted on this image" in line for line in lines] == [True, False]

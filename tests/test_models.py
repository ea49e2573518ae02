import json

import cv2
import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import add_centre, saliency, score
from gazelab.analysis.attention import attend
from gazelab.analysis.faces import face_map
from gazelab.analysis.methods import GROUPS, parse_methods
from gazelab.analysis.models.bms import _attention, _enclosed
from gazelab.analysis.models.context_aware import _nearest
from gazelab.analysis.models.filters import whitened
from gazelab.analysis.models.gbvs import _equilibria
from gazelab.analysis.models.itti import itti_maps
from gazelab.analysis.models.wmap import _monogenic
from gazelab.stimuli import InputError, load_image
from helpers import picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, spatial

MODELS = GROUPS["classic"]
RED, GREEN = (255, 0, 0), (0, 130, 0)


def bars(odd_colour, odd_angle_deg):
    """Upright green bars, and an odd one at (200, 360)."""
    rgb = np.zeros((560, 720, 3), np.uint8)
    for x in range(40, 720, 80):
        for y in range(40, 560, 80):
            colour, angle = (odd_colour, odd_angle_deg) if (x, y) == (200, 360) else (GREEN, 0)
            dx, dy = (round(22 * wave(np.radians(angle))) for wave in (np.sin, np.cos))
            cv2.line(rgb, (x - dx, y - dy), (x + dx, y + dy), colour, 10)
    return rgb


@pytest.mark.parametrize(
    ("model", "colour", "angle_deg"),
    [(model, RED, 0) for model in MODELS]
    + [(model, GREEN, 45) for model in MODELS if model != "bms"],  # it has no orientation channel
)
def test_the_odd_bar_pops_out(model, colour, angle_deg):
    y, x = divmod(saliency(bars(colour, angle_deg), model).argmax(), 720)
    assert np.hypot(x - 200, y - 360) < 32


@pytest.mark.parametrize(("colour", "angle_deg"), [(RED, 0), (GREEN, 90)])
def test_the_odd_bar_is_attended_first(colour, angle_deg):
    first = attend(itti_maps(bars(colour, angle_deg)))[0]
    assert np.hypot(first.x_px - 200, first.y_px - 360) < 32
    assert first.mask((560, 720))[360, 200] and first.cells.mean() < 0.1


def test_attention_moves_on_and_does_not_return():
    rgb = np.zeros((480, 640, 3), np.uint8)
    spots = [(130, 130), (500, 140), (320, 350)]
    for spot in spots:
        cv2.circle(rgb, spot, 20, (255, 255, 255), -1)
    regions = attend(itti_maps(rgb), 3)
    nearest = [np.argmin([np.hypot(r.x_px - x, r.y_px - y) for x, y in spots]) for r in regions]
    assert sorted(nearest) == [0, 1, 2]
    assert 90 < regions[0].time_ms < regions[1].time_ms < regions[2].time_ms


def test_a_face_wins_attention_with_its_own_shape():
    maps = itti_maps(np.zeros((320, 480, 3), np.uint8))
    assert attend(maps) == []
    (region,) = attend(maps, faces=face_map([(160, 96, 80, 48)], (320, 480)), weight=0.5)
    assert region.cells[6:9, 10:15].all() and region.cells.sum() == 15
    assert 176 < region.x_px < 224 and region.y_px == 120


ODD_IMAGES = {
    "tiny": picture(0, 32, 32),
    "panorama": picture(1, 6000, 40),
    "tall": picture(2, 33, 701),
    "huge": picture(4, 3100, 2100),
    "grey": picture(3).convert("L").convert("RGB"),
    "two colours": np.kron(np.eye(3)[..., None], np.full((40, 50, 3), RED)).astype(np.uint8),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [*MODELS, "itti+face", "gbvs+centre", "Center"])
@pytest.mark.parametrize("kind", ODD_IMAGES)
def test_odd_images_give_a_valid_map(kind, model):
    rgb = np.array(ODD_IMAGES[kind])
    values = saliency(rgb, model, faces=[(2, 2, 9, 9)])
    assert values.shape == rgb.shape[:2] and values.dtype == np.float32
    assert values.min() == 0 and values.max() in ((0, 1) if model == "itti" else (1,))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (90, 201, 37)])
def test_a_flat_image_gives_a_flat_map(model, colour):
    assert not saliency(np.full((301, 451, 3), colour, np.uint8), model).any()


@pytest.mark.parametrize("model", ["aws", "context-aware", "wmap"])
def test_a_grey_image_has_no_colour_made_of_round_off(model):
    grey = np.array(ODD_IMAGES["grey"])
    mirrored = saliency(np.ascontiguousarray(grey.transpose(1, 0, 2)), model).T
    assert np.corrcoef(saliency(grey, model).ravel(), mirrored.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("itti+faces", r"Did you mean 'itti\+face'"),
        ("context aware", "Did you mean 'context-aware'"),
        ("gbvs+centre:8", r"weight of \+centre cannot be '8'"),
        ("gbvs+face+face-channel", "twice"),
        ("wmap:blurr=0.1", "Did you mean 'blur'"),
        ("gbvs:blur=0.1", "It has none"),
        ("aws:side_px=9", "aws:side_px cannot be '9'"),
        ("aws:blur=nan", "aws:blur cannot be"),
        ("aws:blur=0.03,side_px=512", "follow colons"),
        ("centre=maps", "a name of your own"),
        ("a=x,A=y", "share a name"),
        ("gbvs=maps,gbvs", "could mean the model or your own"),
    ],
)
def test_wrong_names_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        parse_methods(name)


def test_wrong_images_are_explained():
    with pytest.raises(InputError, match=r"\(H, W, 3\) uint8"):
        saliency(np.zeros((50, 50)), "itti")
    with pytest.raises(InputError, match="only 50×5 pixels"):
        saliency(np.zeros((5, 50, 3), np.uint8), "gbvs")


def test_equal_methods_get_one_name():
    typed = " GBVS + Center:0.80, aws:blur=.03:side-px=320, context-aware:centre_prior=Yes+face:.3"
    assert [method.name for method in parse_methods(typed)] == [
        "gbvs+centre",
        "aws:blur=0.03",
        "context-aware:centre_prior=true+face:0.3",
    ]
    assert len(set(parse_methods("nascimento"))) == 9
    assert parse_methods("classic+centre:0")[0].name == "itti+centre:0.0"


def test_the_centre_blend_follows_the_papers_equation():
    rgb = np.array(picture(0))
    y, x = np.indices((240, 320)) + 0.5
    centre = np.exp(-((x - 160) ** 2 + (y - 120) ** 2) / (2 * 60**2))
    centre, plain = (centre - centre.min()) / np.ptp(centre), saliency(rgb, "gbvs")
    for found, weight in [
        (saliency(rgb, "gbvs+centre"), 0.8),
        (saliency(rgb, "gbvs+centre:0.25"), 0.25),
        (add_centre(5 * plain - 1, 0.5), 0.5),
    ]:
        mixed = weight * centre + (1 - weight) * plain
        np.testing.assert_allclose(found, (mixed - mixed.min()) / np.ptp(mixed), atol=1e-5)


def test_the_centre_prior_of_context_aware_is_off_unless_asked_for():
    rgb = np.zeros((240, 320, 3), np.uint8)
    rgb[20:40, 20:40], rgb[110:130, 150:170] = 255, 150
    assert saliency(rgb, "context-aware")[30, 30] > 0.8
    assert saliency(rgb, "context-aware:centre_prior=true")[30, 30] < 0.1


few_seeds = given(st.integers(0, 10_000))


@settings(max_examples=10)
@few_seeds
def test_the_closed_form_is_the_markov_chains_limit(seed):
    values = np.random.default_rng(seed).random((6, 8), np.float32)
    places = np.indices((6, 8)).reshape(2, -1).T
    edges = np.abs(np.subtract.outer(values.ravel(), values.ravel())).astype(float)
    edges *= np.exp(-spatial.distance.cdist(places, places, "sqeuclidean") / (2 * 1.05**2))
    limit = np.linalg.matrix_power(edges / edges.sum(axis=1, keepdims=True), 4096)[0]
    np.testing.assert_allclose(_equilibria(values[None]).ravel(), limit, rtol=1e-4)


@settings(max_examples=10)
@few_seeds
def test_packed_boolean_maps_equal_separate_ones(seed):
    levels = ndimage.median_filter(np.random.default_rng(seed).integers(0, 256, (40, 50), "u1"), 3)
    thresholds, expected = list(range(100, 220, 15)), np.zeros(levels.shape)
    for threshold in thresholds:
        labels, _ = ndimage.label(np.pad(levels > threshold, 1, constant_values=1), np.ones((3, 3)))
        enclosed = ndimage.maximum_filter(labels[1:-1, 1:-1] > 1, 7)
        expected += enclosed / max(enclosed.sum(), 1) ** 0.5
    found = _attention(_enclosed(np.pad(levels, 3, constant_values=255), thresholds))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@settings(max_examples=10)
@few_seeds
def test_nearest_patches_equal_a_kd_trees(seed):
    points = np.random.default_rng(seed).normal(size=(500, 20)).astype(np.float32)
    distances, indices = _nearest(points, 300, 64)
    expected, _ = spatial.KDTree(points).query(points[:300], 65)
    np.testing.assert_allclose(np.sort(distances), expected[:, 1:], rtol=2e-3)
    actual = np.linalg.norm(points[indices] - points[:300, None], axis=2)
    np.testing.assert_allclose(distances, actual, rtol=2e-3)


@settings(max_examples=10)
@few_seeds
def test_whitening_gives_the_mahalanobis_distance(seed):
    rng = np.random.default_rng(seed)
    rows = (rng.random((600, 5)) @ (np.eye(5) + rng.random((5, 5)))).astype(np.float32)
    expected = spatial.distance.cdist(
        rows, [rows.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(rows.T, bias=True))
    )
    found = np.square(whitened(rows.T.copy(), 0)).sum(axis=0)
    np.testing.assert_allclose(found, expected.ravel() ** 2, rtol=0.01)


def test_folding_the_spectrum_gives_every_third_pixel():
    spectrum = np.fft.fft2(np.random.default_rng(0).random((45, 63), np.float32))
    v, u = np.meshgrid(np.fft.fftfreq(45), np.fft.fftfreq(63), indexing="ij")
    f = np.hypot(u, v) + 1e-30
    for found, wavelength in zip(_monogenic(spectrum), (8, 16, 32), strict=True):
        band = spectrum * np.exp(-(np.log2(f * wavelength) ** 2) / 2)
        odd = np.fft.ifft2(band * (1j * u - v) / f)
        expected = np.array([np.fft.ifft2(band).real, odd.real, odd.imag])[:, ::3, ::3]
        np.testing.assert_allclose(found / 9, expected, atol=1e-5)


def reference_cases(shared, folder):
    paths = sorted((shared / "reference" / folder).iterdir())
    assert len(paths) == 24
    for path in paths:
        yield (
            path.stem,
            load_image(shared / f"data/mit1003/images/{path.stem}.jpg"),
            Image.open(path),
        )


@pytest.mark.parametrize(
    ("model", "folder", "least"),
    [
        ("itti", "walther", 0.95),
        ("gbvs", "gbvs", 0.99),
        ("bms", "bms", 0.98),
        ("wmap", "wmap_port", 0.99),
    ],
)
def test_maps_agree_with_other_programs(shared, model, folder, least):
    correlations = []
    for _, rgb, theirs in reference_cases(shared, folder):
        ours = Image.fromarray(saliency(rgb, model)).resize(theirs.size, Image.Resampling.BOX)
        correlations.append(np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1])
    assert np.mean(correlations) >= least


def test_the_first_winner_is_walthers(shared):
    winners, same = json.loads((shared / "reference/native/walther_winners.json").read_text()), 0
    for name, rgb, _ in reference_cases(shared, "walther"):
        region, first = attend(itti_maps(rgb), 1)[0], winners[name][0]
        same += region.cells[first["row"], first["col"]] and abs(region.time_ms - first["ms"]) < 15
    assert same >= 21


@pytest.mark.parametrize("model", ["aws", "context-aware"])
def test_models_without_a_reference_predict_fixations(shared, model):
    """Bounds that a broken model misses. The whole set's figures are in docs/models.md."""
    fixations, nss = pd.read_csv(shared / "data/mit1003/fixations.csv"), []
    for name, rgb, _ in reference_cases(shared, "gbvs"):
        own = fixations[fixations["image"] == f"{name}.jpg"]
        nss.append(score(saliency(rgb, model), own["x"], own["y"], sigma_px=35)["nss"])
    assert np.mean(nss) > 0.8


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.full((4, 4), np.nan), "holds NaN"), (np.ones((4, 4, 3)), "shape"), (-np.eye(4), "zero")],
)
def test_a_new_models_bad_map_is_refused(values, message, monkeypatch):
    from gazelab.analysis import models

    monkeypatch.setitem(models.MODELS, "new", models.Model(lambda rgb: values, density=True))
    with pytest.raises(ValueError, match=f"new .*{message}"):
        saliency(np.zeros((40, 40, 3), np.uint8), "new")

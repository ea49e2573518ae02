"""The learned models as they ship, with their real backbones."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import analyze, saliency, score, write_maps
from gazelab.analysis.learned.files import SHIPPED, ModelFile
from gazelab.analysis.learned.hashes import image_hashes
from gazelab.analysis.methods import parse_methods
from gazelab.stimuli import GazelabError, InputError, load_image
from helpers import gazelab, picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

FAST = "timm/mobilenetv3_large_100.ra_in1k"
with_backbones = pytest.mark.usefixtures("backbones")


def test_the_analysis_loads_without_pytorch_and_names_the_extra():
    code = """
import sys
sys.modules["torch"] = sys.modules["safetensors"] = None
import numpy, gazelab.analysis as analysis
rgb = numpy.zeros((40, 40, 3), "uint8")
analysis.saliency(rgb, "gbvs")
analysis.saliency(rgb, "learned")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "A learned model needs the extra 'learned'" in done.stderr


@with_backbones
@pytest.mark.parametrize(
    ("name", "size", "step", "expected"),
    [
        # From transformers 5.27's Dinov2Model and from timm 1.0.32, on the same noise.
        (
            "facebook/dinov2-small",
            (42, 70),
            200,
            [-0.4784, 0.6179, 0.0641, -0.402, -0.1134, 0.0651, 0.3796, -0.1776, -0.0936],
        ),
        (
            FAST,
            (48, 80),
            211,
            [7.7293, 2.8883, -0.0683, 0.1879, -0.2858, -2.7028, 0.4777, -0.2413, -0.318, 0.2671],
        ),
    ],
)
def test_the_backbones_agree_with_their_own_libraries(name, size, step, expected):
    import torch
    from gazelab.analysis.learned.backbones import BACKBONES, device, load_weights

    noise = np.random.default_rng(0).standard_normal((1, 3, *size), np.float32)
    backbone = BACKBONES[name]
    found = backbone.network(load_weights(backbone), torch.from_numpy(noise).to(device())).cpu()
    assert found.shape == (3, 5, backbone.channels)
    np.testing.assert_allclose(found[2, 1, :2000:step], expected, atol=2e-3)


@with_backbones
@pytest.mark.parametrize("model", SHIPPED)
def test_the_peak_follows_a_face_off_centre(model):
    rgb = data.astronaut()[:400]  # her face spans x 175 to 275 and y 70 to 180
    for shown, left in ((rgb, 175), (rgb[:, ::-1], 512 - 275)):
        values = saliency(shown, model)
        y, x = np.unravel_index(values.argmax(), values.shape)
        assert left < x < left + 100 and 70 < y < 180
        assert values.shape == (400, 512) and values.min() > 0 and values.max() == 1


@with_backbones
def test_any_picture_gets_a_density():
    file = ModelFile.at(SHIPPED["learned-fast"])

    @settings(max_examples=12)
    @given(st.integers(32, 2048), st.integers(32, 600), st.sampled_from([None, 0, 255]))
    def check(width, height, level):
        rgb = np.array(picture(0, width, height))
        density = file.predict(rgb if level is None else np.full_like(rgb, level))
        assert density.min() > 0 and density.sum() == pytest.approx(1, abs=1e-4)

    check()


@with_backbones
def test_information_gain_is_exact(dataset):
    results = analyze(dataset, models="learned-fast,learned-fast+centre:0.01", px_per_degree=20)
    found = results.scores.set_index(["image", "model"])["ig"]["000.png"]
    rows = pd.read_csv(dataset / "fixations.csv").query("image == '000.png'")
    rgb, at = load_image(dataset / "images/000.png"), (rows.y.astype(int), rows.x.astype(int))

    def bits(model, uniform):
        values = saliency(rgb, model).astype(float)
        return np.log2((1 - uniform) * values[at] / values.mean() + uniform).mean()

    baseline = bits("centre", 0.01) - found["centre"]
    assert found["learned-fast"] == pytest.approx(bits("learned-fast", 0) - baseline, abs=1e-5)
    assert abs(bits("learned-fast", 0) - bits("learned-fast", 0.01)) > 1e-3
    blend = "learned-fast+centre:0.01"  # which is no density
    assert found[blend] == pytest.approx(bits(blend, 0.01) - baseline, abs=1e-5)


def test_score_takes_a_density_as_it_is():
    options = {"sigma_px": 1, "baseline": [[1]], "density": True}
    assert score([[1, 7]], [0.5], [0.5], **options)["ig"] == pytest.approx(-2)
    with pytest.raises(InputError, match="above zero"):
        score([[0, 7]], [0.5], [0.5], **options)


@with_backbones
@pytest.mark.parametrize("model", SHIPPED)
def test_a_training_image_meets_only_readouts_that_never_saw_it(model, shared, tmp_path):
    """A fold's readouts are copied to a file of their own, which has no choice."""
    whole = ModelFile.at(SHIPPED[model]).read()
    original = Image.open(sorted((shared / "data/mit1003/images").iterdir())[7])
    original.resize((400, 300)).save(tmp_path / "copy.jpg", quality=40)
    fold, rgb = whole.folds[7], load_image(tmp_path / "copy.jpg")
    found, same = saliency(rgb, model), {}
    for other in (fold, (fold + 1) % 5):
        own = [state for state in whole.states[other::5] for _ in range(5)]
        replace(whole, states=own).save(tmp_path / "one.safetensors")
        same[other] = np.array_equal(found, saliency(rgb, tmp_path / "one.safetensors"))
    assert same == {fold: True, (fold + 1) % 5: False}


@with_backbones
def test_the_shipped_files_know_the_public_images(shared):
    folders = (shared / "data" / name / "images" for name in ("mit1003", "osie", "eyecrowd"))
    paths = [path for folder in folders for path in sorted(folder.iterdir())]
    files = [ModelFile.at(path).read() for path in SHIPPED.values()]
    for number in range(0, len(paths), 37):
        hashes = image_hashes(load_image(paths[number])[::3, ::3].copy())
        assert [file.fold_of(hashes) for file in files] == [file.folds[number] for file in files]
    assert [len(file.folds) for file in files] == [len(paths)] * 2


@with_backbones
def test_scores_on_real_gaze(shared, tmp_path):
    """Bounds that a broken model misses. The whole set's figures are in docs/learned.md."""
    rows = pd.read_csv(shared / "data/osie/fixations.csv")
    names = sorted(set(rows["image"]))[::30]
    (tmp_path / "images").mkdir()
    for name in names:
        shutil.copy(shared / "data/osie/images" / name, tmp_path / "images")
    rows[rows["image"].isin(names)].to_csv(tmp_path / "fixations.csv", index=False)
    results = analyze(tmp_path, models=[*SHIPPED, "gbvs"], px_per_degree=24, pictures=False)
    nss = results.summary["nss"]
    assert nss["learned"] > nss["learned-fast"] > 1.7 * nss["gbvs"]
    assert any("10 of the 10 images resemble training images" in note for note in results.notes)


@with_backbones
def test_a_file_is_named_by_its_path_or_a_name(dataset, tmp_path):
    (folder := tmp_path / "Modèles a+b").mkdir()
    path = shutil.copy(SHIPPED["learned-fast"], folder / "Lab 1.safetensors")
    models = f"learned-fast,{path},{path}+centre:0.5,mine={path},mine+centre:0.5"
    gazelab("analyze", dataset, "--px-per-degree", 20, "--models", models, "--out", tmp_path / "o")
    nss = pd.read_csv(tmp_path / "o/summary.csv", index_col="model")["nss"]
    assert nss["learned-fast"] == nss["Lab 1.safetensors"] == nss["mine"] != nss["mine+centre:0.5"]
    assert nss["Lab 1.safetensors+centre:0.5"] == nss["mine+centre:0.5"]
    about = json.loads((tmp_path / "o/provenance.json").read_text())["learned_models"]["mine"]
    assert about["backbone"] == FAST and about["sha256"] == ModelFile.at(path).sha256
    assert "fitted to mit1003, osie, eyecrowd" in (tmp_path / "o/report.html").read_text("utf-8")

    with pytest.raises(InputError, match="Two models are called"):
        parse_methods([str(path), shutil.copy(path, tmp_path)])


@with_backbones
def test_a_replaced_file_is_not_served_from_the_cache(dataset, tmp_path):
    whole, path = ModelFile.at(SHIPPED["learned-fast"]).read(), tmp_path / "lab.safetensors"
    found = []
    for fold in (0, 1):
        replace(whole, states=[whole.states[fold]] * 5).save(path)
        found.append(analyze(dataset, models=[path], px_per_degree=20).summary["nss"][path.name])
    assert found[0] != found[1]

    write_maps(dataset / "images/000.png", path, tmp_path / "maps")
    whole.save(path)
    with pytest.raises(InputError, match="holds other maps"):
        write_maps(dataset / "images/001.png", path, tmp_path / "maps")


@with_backbones
def test_bad_files_are_named(tmp_path, backbone_folder):
    rgb, path = np.array(picture(0)), tmp_path / "lab.safetensors"
    whole = ModelFile.at(SHIPPED["learned-fast"]).read()

    def refused(message, model=path):
        with pytest.raises(InputError, match=message):
            saliency(rgb, model)

    refused("lab.safetensors: no such file")
    refused("not a model that gazelab train wrote", backbone_folder / FAST / "model.safetensors")
    for content in (b"", b"image,x,y\n", SHIPPED["learned-fast"].read_bytes()[:-100]):
        path.write_bytes(content)
        refused("lab.safetensors: damaged")
    replace(whole, states=whole.states[:2]).save(path)
    refused("lab.safetensors: damaged")
    replace(whole, states=[{"mean": np.zeros(3, np.float32)}] * 5).save(path)
    refused("lab.safetensors: damaged")
    replace(whole, record=whole.record.model_copy(update={"format": 2})).save(path)
    refused("newer gazelab")
    refused("has no parameters", "learned:blur=1")


@with_backbones
def test_a_missing_backbone_says_where_to_put_it(tmp_path, monkeypatch):
    from gazelab.analysis.learned.backbones import load_weights

    load_weights.cache_clear()
    monkeypatch.setenv("GAZELAB_MODELS", str(tmp_path))
    with pytest.raises(GazelabError, match=f"FOLDER/{FAST}/model.safetensors"):
        saliency(np.array(picture(0)), "learned-fast")


@with_backbones
def test_a_file_of_format_1_gives_the_same_map():
    """The file is one readout of a real model. It must never be made anew."""
    path = Path(__file__).parent / "data/readouts-format-1.safetensors"
    values = saliency(data.chelsea(), path)
    expected = [
        0.00742,
        0.0161,
        0.0163,
        0.000851,
        0.00685,
        0.189,
        0.285,
        0.000423,
        0.0049,
        0.077,
        0.0137,
        0.000364,
    ]
    np.testing.assert_allclose(values[75::75, 100::100].ravel(), expected, rtol=0.03)

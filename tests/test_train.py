"""Training on a lab's own data, with the real small backbone."""

import shutil

import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import analyze, saliency, train
from gazelab.analysis.learned.files import SHIPPED, ModelFile
from gazelab.analysis.learned.hashes import image_hashes
from gazelab.stimuli import InputError, load_image
from helpers import gazelab, make_dataset, make_study, picture, store_session
from PIL import Image

pytestmark = pytest.mark.usefixtures("backbones")
FAST = {"model": "learned-fast", "px_per_degree": 12}


def make_lab(folder, n, spots):
    """A data set whose viewers look around one spot of each image."""
    make_dataset(folder, n, viewers="abcd")
    rows, rng = pd.read_csv(folder / "fixations.csv"), np.random.default_rng(1)
    spots = np.broadcast_to(spots, (n, 2))[pd.factorize(rows["image"])[0]]
    rows[["x", "y"]] = (spots + rng.normal(0, 12, spots.shape)).clip(1, (319, 239))
    rows.to_csv(folder / "fixations.csv", index=False)
    return folder


def test_a_labs_bias_is_learnt_and_the_reported_scores_are_those_of_analyze(tmp_path):
    lab, out = make_lab(tmp_path / "données 1", 20, (80, 60)), tmp_path / "new folder/lab"
    shown = gazelab("train", lab, "--out", out, "--model", "learned-fast", "--px-per-degree", 12)
    assert "predicts unseen images better than learned-fast" in shown.stdout

    results = analyze(lab, models=[out, "learned-fast"], px_per_degree=12, pictures=False)
    for name in ("auc", "sauc", "nss", "ig", "cc"):
        before, after = results.summary[name][["learned-fast", "lab"]]
        assert f"{name} {before:.3f} {after:.3f}" in " ".join(shown.stdout.split())
    assert any("20 of the 20 images resemble training images of lab" in n for n in results.notes)

    unseen = np.array(picture(99))
    before, after = (saliency(unseen, model) for model in ("learned-fast", out))
    assert after[:120, :160].sum() / after.sum() > 1.3 * before[:120, :160].sum() / before.sum()


def test_no_readout_depends_on_the_fixations_that_it_is_scored_on(tmp_path):
    """Moving one image's fixations must change every map but those of its own fold.

    Its small copy must be in that fold, and training again must keep it there.
    """
    spots = np.random.default_rng(0).uniform(40, 200, (8, 2))
    maps = []
    for name, spot in (("a", (40, 40)), ("b", (280, 200))):
        lab = make_lab(tmp_path / name, 8, np.vstack([spot, spots[1:]]))
        picture(0).save(lab / "images/007.png", "JPEG", quality=30)
        train(lab, lab / "first", from_scratch=True, **FAST)
        train(lab, lab / "second", **FAST | {"model": lab / "first"}, seed=1)
        images = [load_image(path) for path in sorted((lab / "images").iterdir())]
        images[0] = np.array(Image.fromarray(images[0]).resize((200, 150)))
        maps.append([saliency(rgb, lab / file) for file in ("first", "second") for rgb in images])
    folds = ModelFile.at(lab / "second").read().folds
    assert list(folds[:8]) == list(folds[8:]) and folds[0] == folds[7]
    unchanged = [np.array_equal(a, b) for a, b in zip(*maps, strict=True)]
    assert unchanged == list(folds == folds[0])


def test_public_images_stay_with_the_shipped_readout_that_never_saw_them(shared, tmp_path):
    lab, start = make_lab(tmp_path / "lab", 8, (160, 120)), ModelFile.at(SHIPPED["learned-fast"])
    chosen = np.flatnonzero(start.read().folds == 3)[:8]  # so readout 3 has nothing to learn from
    public = sorted((shared / "data/mit1003/images").iterdir())
    for number, path in zip(chosen, sorted((lab / "images").iterdir()), strict=True):
        Image.open(public[number]).resize((320, 240)).save(path)
    gains = train(lab, tmp_path / "lab.safetensors", **FAST).gains
    assert (gains["gain"] == 0).all()

    trained = ModelFile.at(tmp_path / "lab.safetensors").read()
    assert list(trained.folds[-8:]) == [3] * 8
    assert trained.fold_of(image_hashes(load_image(public[-1]))) == start.read().folds[1002]
    assert not np.array_equal(*(r.states[0]["centre_bias"] for r in (trained, start.read())))


def test_simulated_gaze_is_marked_and_not_pooled(tmp_path):
    study, lab = make_study(tmp_path), make_lab(tmp_path / "lab", 3, (80, 60))
    store_session(study, "mouse", roles=["main"] * 6, simulated=True)
    with pytest.raises(InputError, match="--include-simulated"):
        train([study, lab], tmp_path / "out", **FAST)

    gains = train([study, lab], tmp_path / "out", include_simulated=True, **FAST).gains
    assert list(gains["source"].unique()) == ["study", "lab"] and gains["low"].isna().all()
    notes = analyze(lab, models=[tmp_path / "out"], px_per_degree=12, pictures=False).notes
    assert "out was trained on simulated gaze, not on a measured eye." in notes


def test_bad_requests_are_refused_and_nothing_is_lost(dataset, tmp_path):
    table, out = dataset / "fixations.csv", tmp_path / "lab.safetensors"
    before = table.read_bytes()
    for message, sources, target, options in (
        ("is not a model's file", dataset, table, FAST),
        ("is not a model's file", dataset, tmp_path, FAST),
        ("at least 5 different pictures", dataset, out, FAST),
        ("Give --px-per-degree", dataset, out, {}),
        ("given 2 times", dataset, out, {"px_per_degree": [20, 30]}),
        ("each only once", [dataset, dataset], out, FAST),
        ("gbvs cannot be trained", dataset, out, {"model": "gbvs"}),
    ):
        with pytest.raises(InputError, match=message):
            train(sources, target, **options)
    assert table.read_bytes() == before and not out.exists()


def test_a_full_disk_is_noticed_first(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(Exception, match="set TMPDIR"):
        train(make_lab(tmp_path / "lab", 5, (80, 60)), tmp_path / "out", **FAST)

import json

import cv2
import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import add_faces, saliency
from gazelab.analysis.attention import attend
from gazelab.analysis.faces import best_detector, face_map, load_detector
from gazelab.analysis.models.itti import itti_maps
from gazelab.stimuli import GazelabError, InputError, load_image
from helpers import picture
from PIL import Image
from skimage import data

YUNET = "face_detection_yunet_2023mar.onnx"


def bars(odd_colour, odd_tilted):
    """Upright green bars, and an odd one at (200, 360)."""
    rgb = np.zeros((560, 720, 3), np.uint8)
    for x in range(40, 720, 80):
        for y in range(40, 560, 80):
            odd = (x, y) == (200, 360)
            dx, dy = (22, 0) if odd and odd_tilted else (0, 22)
            cv2.line(
                rgb, (x - dx, y - dy), (x + dx, y + dy), odd_colour if odd else (0, 130, 0), 10
            )
    return rgb


@pytest.mark.parametrize(("colour", "tilted"), [((255, 0, 0), False), ((0, 130, 0), True)])
def test_the_odd_bar_pops_out(colour, tilted):
    first = attend(itti_maps(bars(colour, tilted)))[0]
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


@pytest.mark.parametrize("model", ["itti", "itti+face", "Center"])
@pytest.mark.parametrize(
    "rgb",
    [
        np.full((100, 150, 3), 90, np.uint8),
        picture(0, 32, 32),
        picture(1, 1500, 40),
        picture(2, 33, 701),
        picture(3).convert("L").convert("RGB"),
    ],
    ids=["flat", "tiny", "panorama", "tall", "grey"],
)
def test_odd_images_give_a_valid_map(rgb, model):
    values = saliency(np.array(rgb), model, faces=[(2, 2, 9, 9)])
    assert values.shape == np.array(rgb).shape[:2]
    assert values.min() == 0 and values.max() in (0, 1)


def test_wrong_arguments_are_explained():
    with pytest.raises(InputError, match="Did you mean 'itti\\+face'"):
        saliency(np.array(picture(0)), "itti+faces")
    with pytest.raises(InputError, match=r"\(H, W, 3\) uint8"):
        saliency(np.zeros((50, 50)), "itti")


def test_the_two_ways_of_adding_faces():
    values, box = np.array([[2.0, 4, 10, 2, 4]]), [(3, 0, 2, 1)]
    np.testing.assert_allclose(add_faces(values, box), np.array([[0, 0.25, 1, 1, 1.25]]) / 1.25)
    np.testing.assert_allclose(add_faces(values, box, 1 / 4), np.array([[0, 0.75, 3, 1, 1.75]]) / 3)


def test_boxes_overlap_as_a_union_and_stop_at_the_edge():
    faces = face_map([(-5, -5, 8, 7), (1, 1, 3, 2), (50, 50, 9, 9), (-20, 0, 5, 5)], (10, 10))
    assert faces.max() == 1 and faces.sum() == 6 + 6 - 2


def test_itti_agrees_with_walthers_program(shared):
    winners = json.loads((shared / "reference/native/walther_winners.json").read_text())
    correlations, same_first = [], []
    for path in sorted((shared / "reference/walther").iterdir()):
        maps = itti_maps(load_image(shared / f"data/mit1003/images/{path.stem}.jpg"))
        theirs = Image.open(path)
        ours = Image.fromarray(maps.at_image_size()).resize(theirs.size, Image.Resampling.BOX)
        correlations.append(np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1])
        region, first = attend(maps, 1)[0], winners[path.stem][0]
        same_first.append(
            region.cells[first["row"], first["col"]] and abs(region.time_ms - first["ms"]) < 15
        )
    assert len(correlations) == 24 and np.mean(correlations) >= 0.95
    assert sum(same_first) >= 21


def holds(boxes, x, y):
    return ((boxes[:, :2] <= (x, y)) & (boxes[:, :2] + boxes[:, 2:] >= (x, y))).all(axis=1)


@pytest.mark.parametrize("zoom", [1, 5])
@pytest.mark.parametrize("name", ["cascade", "yunet"])
def test_the_astronauts_face_is_found(name, zoom, request, monkeypatch):
    if name == "yunet":
        monkeypatch.setenv("GAZELAB_MODELS", str(request.getfixturevalue("shared") / "models"))
    boxes = load_detector(name).detect(cv2.resize(data.astronaut(), None, fx=zoom, fy=zoom)) / zoom
    (face,) = boxes[holds(boxes, 225, 120)]
    assert 70 < face[2] < 130


def test_yunet_finds_the_frontal_faces_of_eyecrowd(shared, monkeypatch):
    monkeypatch.setenv("GAZELAB_MODELS", str(shared / "models"))
    heads = pd.read_csv(shared / "data/eyecrowd/faces.csv").query("frontal == 1 and occluded == 0")
    detector, found = load_detector("yunet"), []
    for name, rows in heads.groupby("image"):
        boxes = detector.detect(load_image(shared / "data/eyecrowd/images" / name))
        head_boxes = rows[["left", "top", "width", "height"]].to_numpy()
        hits = [holds(head_boxes, *(box[:2] + box[2:] / 2)) for box in boxes]
        found.extend(np.any(hits, axis=0))
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize(
    ("content", "reason"), [(None, "could not be downloaded"), (b"x", "wrong checksum")]
)
def test_without_yunet_there_is_no_silent_fallback(tmp_path, monkeypatch, content, reason):
    monkeypatch.setenv("GAZELAB_MODELS", str(tmp_path))
    if content:
        (tmp_path / YUNET).write_bytes(content)
    with pytest.raises(GazelabError, match=f"(?s){reason}.*GAZELAB_MODELS.*--faces cascade"):
        load_detector("yunet")
    assert best_detector() == "cascade"


def test_yunet_comes_from_the_hubs_cache(shared, tmp_path, monkeypatch):
    repository = tmp_path / "models--opencv--face_detection_yunet"
    (repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (repository / "snapshots" / ("0" * 40) / YUNET).write_bytes(
        (shared / "models" / YUNET).read_bytes()
    )
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert best_detector() == "yunet"

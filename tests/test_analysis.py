import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from gazelab.analysis import analyze, efficiency, saliency, score, write_results
from gazelab.stimuli import InputError, load_image
from helpers import edit, gazelab, picture, store_session

BOX = (40, 30, 120, 100)


def run(dataset, **options):
    return analyze(dataset, **{"px_per_degree": 10, "faces": dataset / "boxes.csv"} | options)


def add_rows(dataset, text):
    with (dataset / "fixations.csv").open("a", encoding="utf-8") as file:
        file.write(text)


@pytest.mark.parametrize("weight", ["count", "duration"])
def test_the_command_gives_what_the_functions_give(dataset, tmp_path, weight):
    gazelab(
        *("analyze", dataset, "--out", tmp_path / "out", "--px-per-degree", 10, "--sigma-deg", 2),
        *(
            "--faces",
            dataset / "boxes.csv",
            "--models",
            "itti+face",
            "--score-weight",
            weight,
            "--no-report",
        ),
    )
    scores = pd.read_csv(tmp_path / "out/scores.csv")
    assert list(scores) == [
        "image",
        "model",
        "auc",
        "auc_judd",
        "sauc",
        "nss",
        "cc",
        "sim",
        "kl",
        "ig",
        "ef",
    ]
    assert scores["model"].tolist() == ["itti", "itti+face", "centre"] * 3
    fixations = pd.read_csv(dataset / "fixations.csv")
    for row in scores.to_dict("records"):
        rgb, own = (
            load_image(dataset / "images" / row["image"]),
            fixations[fixations["image"] == row["image"]],
        )
        values = saliency(rgb, row["model"], faces=[BOX] if row["image"] == "001.png" else [])
        weights = own["duration_ms"] if weight == "duration" else None
        expected = score(values, own["x"], own["y"], sigma_px=20, weights=weights)
        expected["ef"] = efficiency(expected)
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert not (tmp_path / "out/report.html").exists()


def test_gains_are_over_all_images_and_over_those_with_faces(dataset):
    results = run(dataset)
    auc = results.scores.pivot(index="image", columns="model", values="auc")
    ratios = [
        auc["itti+face"].mean() / auc["itti"].mean(),
        auc.loc["001.png", "itti+face"] / auc.loc["001.png", "itti"],
    ]
    assert results.gains["n_images"].tolist() == [3, 1]
    np.testing.assert_allclose(results.gains["gain_percent"], 100 * (np.array(ratios) - 1))
    areas = results.roc.set_index("false_positive_rate").apply(
        lambda tpr: np.trapezoid(tpr, tpr.index)
    )
    np.testing.assert_allclose(areas, results.means["auc"], atol=0.002)


def test_faces_are_held_against_the_same_blend_without_them(dataset):
    results = run(dataset, models="bms:step=16+face+centre:0.5", pictures=False)
    assert list(results.means.index) == [
        "bms:step=16+centre:0.5",
        "bms:step=16+face+centre:0.5",
        "centre",
    ]
    assert set(results.gains["baseline"]) == {"bms:step=16+centre:0.5"}


def test_what_is_left_out_is_counted(dataset):
    clean = run(dataset).scores
    picture(9).save(dataset / "images/unseen.png")
    add_rows(dataset, "000.png,a,9,-3,50,100\n")
    results = run(dataset)
    pd.testing.assert_frame_equal(results.scores, clean)
    assert "1 of 31 fixations lie off" in results.notes[0]
    assert (
        "1 of 4 images have no fixations" in results.notes[1] and "unseen.png" in results.notes[1]
    )


def test_early_fixations_are_left_out_unless_asked_for(dataset):
    fixations = pd.read_csv(dataset / "fixations.csv")
    fixations["onset_ms"] = 300 * fixations["index"] - 50
    fixations.to_csv(dataset / "fixations.csv", index=False)
    assert run(dataset).images[0].n_fixations == 8
    assert run(dataset, include_early=True).images[0].n_fixations == 10


def test_a_large_image_scores_as_its_reduced_copy_does(dataset):
    scores = []
    for zoom in (6.4, 12.8):
        picture(0, round(320 * zoom), round(240 * zoom)).save(
            dataset / "images/000.png", compress_level=1
        )
        rows = "".join(
            f"000.png,a,{x * zoom},{y * zoom}\n" for x, y in [(50, 60), (200, 100), (319.99, 9)]
        )
        (dataset / "fixations.csv").write_text("image,participant,x,y\n" + rows)
        box = ",".join(str(zoom * side) for side in BOX)
        (dataset / "boxes.csv").write_text(f"image,left,top,width,height\n000.png,{box}\n")
        results = run(dataset, px_per_degree=10 * zoom, models="centre+face")
        scores.append(results.means)
    pd.testing.assert_frame_equal(*scores, atol=1e-3)
    assert "reduced to 2048" in results.notes[-1]


def test_a_study_supplies_its_own_settings_and_geometry(study):
    store_session(study, "p1")
    edit(study, sigma_deg=2.0)
    results = analyze(study, models="centre")
    x, y = np.array([[300, 700], [200, 500]]) * 320 / 1024
    values = saliency(load_image(study / "images/000.png"), "centre")
    expected = score(values, x, y, sigma_px=2 * 320 / 30)
    assert results.scores.loc[0, list(expected)].to_dict() == pytest.approx(expected, abs=0.02)
    with pytest.raises(InputError, match="Leave out --px-per-degree"):
        analyze(study, px_per_degree=30)


def test_the_same_input_gives_the_same_files(dataset, tmp_path):
    for name in "abc":
        write_results(run(dataset, cache=name != "c"), tmp_path / name)
    for path, other in product((tmp_path / "a").rglob("*.*"), "bc"):
        twin = tmp_path / other / path.relative_to(tmp_path / "a")
        assert path.read_bytes() == twin.read_bytes(), path.name
    made = json.loads((tmp_path / "a/provenance.json").read_text())
    assert len(made["images_sha256"]) == 3 and "boxes.csv" in made["faces"]
    write_results(run(dataset, pictures=False), tmp_path / "a")
    assert not (tmp_path / "a/report.html").exists()


def test_a_table_that_the_user_changed_is_kept(dataset, tmp_path):
    results, out = run(dataset, pictures=False), tmp_path / "out"
    write_results(results, out)
    (out / "faces_used.csv").write_text("drawn by hand")
    write_results(results, out)
    assert [path.read_text() for path in out.glob("*.yours-*")] == ["drawn by hand"]
    assert "001.png" in (out / "faces_used.csv").read_text()


def test_a_name_stays_text_in_a_spreadsheet_and_reads_back(dataset, tmp_path):
    picture(5).save(dataset / "images/=2+2.png")
    add_rows(dataset, "=2+2.png,a,0,50,50,100\n")
    (dataset / "boxes.csv").write_text("image,left,top,width,height\n=2+2.png,40,30,120,100\n")
    first = run(dataset, pictures=False)
    write_results(first, tmp_path / "out")
    assert "'=2+2.png" in set(pd.read_csv(tmp_path / "out/scores.csv")["image"])
    again = run(dataset, faces=tmp_path / "out/faces_used.csv")
    pd.testing.assert_frame_equal(again.scores, first.scores)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("01.png,1,1,9,9", "line 2: image '01.png'"),
        ("001.png,.1,.1,.3,.3", "line 2: width '.3' is less than a pixel"),
    ],
)
def test_bad_boxes_are_refused(dataset, row, message):
    (dataset / "boxes.csv").write_text(f"image,left,top,width,height\n{row}\n")
    with pytest.raises(InputError, match=message):
        run(dataset)


def test_gaze_that_avoids_the_centre_gets_a_note(dataset):
    def noted():
        notes = analyze(dataset, models="centre", px_per_degree=20, pictures=False).notes
        return any("check the positions' unit" in note for note in notes)

    assert not noted()
    rows = pd.read_csv(dataset / "fixations.csv")
    rows.assign(x=rows["x"] / 8).to_csv(dataset / "fixations.csv", index=False)
    assert noted()

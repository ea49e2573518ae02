import numpy as np
import pandas as pd
import pytest
from gazelab.recording import load_source
from gazelab.stimuli import InputError
from helpers import make_dataset, make_images
from scipy.io import savemat

CLEAN = (
    "image,participant,index,x,y,duration_ms\n"
    "000.png,Zoë,0,10.5,20.25,200\n001.png,01,0,300,7,150\n"
)


def load(tmp_path, text, encoding="utf-8"):
    if not (tmp_path / "images").exists():
        make_images(tmp_path / "images", 2)
    (tmp_path / "fixations.csv").write_bytes(text.encode(encoding))
    return load_source(tmp_path, px_per_degree=20).fixations


def test_the_clean_table(tmp_path):
    fixations = load(tmp_path, CLEAN)
    assert fixations[["participant", "image", "x", "y", "duration_ms"]].to_numpy().tolist() == [
        ["Zoë", "000.png", 10.5, 20.25, 200],
        ["01", "001.png", 300, 7, 150],
    ]
    assert fixations["onset_ms"].isna().all()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace("10.5", "10,5").replace("20.25", "20,25"), "cp1252"),
        (CLEAN.replace(",", " , "), "utf-8"),
        ("My study, 2026\n\n" + CLEAN.replace("\n0", "\n,,,,,\n\n0"), "utf-8"),
        (
            CLEAN.replace("image,participant", '"Image","PARTICIPANT"').replace(
                "duration_ms", "Duration (ms)"
            ),
            "utf-8",
        ),
        (CLEAN.replace("000.png", "images\\000.PNG").replace("001.png", "001"), "utf-8"),
        (CLEAN.replace("\n", ",\n").rstrip("\n"), "utf-8"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(load(tmp_path, text, encoding), load(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",x,", ",xpos,", "no column named 'x'"),
        ("300", "3O0", "line 3: x '3O0' is not a number"),
        ("300", "", "line 3: x '' is not a number"),
        ("150", '"1,500"', "line 3: duration_ms '1,500' has a comma that may mark thousands"),
        ("10.5", "10,5", "line 2: extra cell"),
        ("10.5,20.25", "10,5,20,25", "line 2: the row does not fit"),
        ("001.png", "002.png", "line 3: image '002.png' is not in"),
        ("150", "-1", "line 3: duration_ms '-1' is negative"),
        ("150\n", "150\n001.png,01,0,300,7,150\n", "line 4.*repeats an earlier row"),
    ],
)
def test_a_bad_table_is_reported_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"fixations\.csv.*{message}"):
        load(tmp_path, CLEAN.replace(old, new))


def test_fractions_are_not_taken_for_pixels(tmp_path):
    with pytest.raises(InputError, match="look like fractions"):
        load(tmp_path, "image,participant,x,y\n000.png,a,0.5,0.25\n")


def test_an_origin_at_the_centre_is_noticed(tmp_path):
    rows = "000.png,a,-50,40\n000.png,a,50,-40\n000.png,a,-50,-40\n000.png,a,50,40\n" * 5
    with pytest.raises(InputError, match="75% of the fixations lie off"):
        load(tmp_path, "image,participant,x,y\n" + rows)


def test_fixations_off_the_image_are_kept_and_flagged(tmp_path):
    rows = "".join(f"000.png,a,{x},5\n" for x in (-0.1, 0, 319.9, 320))
    fixations = load(tmp_path, "image,participant,x,y\n" + rows)
    assert fixations["off_image"].tolist() == [True, False, False, True]
    assert fixations["index"].tolist() == [0, 1, 2, 3]


def test_degrees_are_never_guessed(tmp_path):
    with pytest.raises(InputError, match="--px-per-degree"):
        load_source(make_dataset(tmp_path))


def test_the_matlab_layout_counts_pixels_from_one(tmp_path):
    make_images(tmp_path / "stimuli", 1)
    (tmp_path / "eye").mkdir()
    viewers = [([1, 320], [1, 240], [100, 200]), ([], [], []), ([50], [60], [70])]
    subjects = [
        dict(zip(["fix_x", "fix_y", "fix_duration"], viewer, strict=True)) for viewer in viewers
    ]
    entry = {"img": "000.png", "subjects": np.array(subjects, object)}
    savemat(tmp_path / "eye" / "fixations.mat", {"fixations": np.array([entry], object)})
    fixations = load_source(tmp_path, px_per_degree=20).fixations
    assert fixations[["participant", "x", "y", "duration_ms"]].to_numpy().tolist() == [
        ["s01", 0.5, 0.5, 100],
        ["s01", 319.5, 239.5, 200],
        ["s03", 49.5, 59.5, 70],
    ]


def test_mit1003_reads_the_same_from_both_layouts(shared, tmp_path):
    (tmp_path / "eye").mkdir()
    (tmp_path / "eye" / "fixations.mat").symlink_to(shared / "data/native/mit1003_fixations.mat")
    (tmp_path / "stimuli").symlink_to(shared / "data/mit1003/images")
    mat, csv = (
        load_source(folder, px_per_degree=35).fixations.set_index(["image", "participant", "index"])
        for folder in (tmp_path, shared / "data/mit1003")
    )
    assert len(mat) == len(csv) == 104_171
    assert (mat[["x", "y"]] - csv[["x", "y"]]).abs().max(skipna=False).max() < 0.6

import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from gazelab.stimuli import InputError, create_study, load_study, plan_session
from gazelab.stimuli.imageset import Stimulus
from gazelab.stimuli.order import separate_groups
from helpers import edit, make_images, make_study, picture
from hypothesis import given
from hypothesis import strategies as st


def names(study, participant="p1"):
    return [image.name for image in plan_session(load_study(study), participant).images]


@pytest.mark.parametrize(
    ("in_folder", "count", "phases"),
    [
        (190, None, [90, 100]),
        (200, None, [90, 100]),
        (38, None, [18, 20]),
        (200, 200, [95, 105]),
        (2, None, [1, 1]),
    ],
)
def test_the_papers_protocol_is_the_default(tmp_path, in_folder, count, phases):
    photos = make_images(tmp_path / "photos", in_folder, (32, 32))
    study = create_study(tmp_path / "study", photos, faces="cascade", count=count)
    plan = plan_session(study, "p1")
    assert [len(phase) for phase in plan.phases] == phases
    assert len({image.name for image in plan.images}) == sum(phases)
    assert study.settings.protocol.duration_ms == 2000


def test_the_choice_from_a_larger_folder_follows_the_seed(tmp_path):
    photos = make_images(tmp_path / "photos", 30, (32, 32))
    a, b, c = (
        create_study(
            tmp_path / name, photos, faces="cascade", count=10, seed=seed
        ).settings.images.files
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert a == b != c


def test_order_is_seeded_by_participant_or_fixed(tmp_path):
    study = make_study(tmp_path, 12)
    assert names(study, "p1") == names(study, "p1") != names(study, "p2")
    edit(study, order='"Fixed"')
    assert names(study, "p1") == names(study, "p2") == sorted(names(study))


def test_a_study_can_be_moved_and_outlives_its_photographs(study, tmp_path):
    before = names(study)
    shutil.rmtree(tmp_path / "photos")
    moved = study.rename(tmp_path / "étude 2")
    assert names(moved) == before
    assert all(image.path.is_file() for image in plan_session(load_study(moved), "p1").images)


def test_awkward_file_names_survive_the_study_file(tmp_path):
    photos = make_images(tmp_path / "photos", 1)
    awkward = ["=1+1.png", "café #2 [a].png", "{{ seed }}'s.png"]
    for name in awkward:
        picture(0).save(photos / name)
    (tmp_path / "m.csv").write_text("image,group\n=1+1.png,x\n")
    create_study(tmp_path / "study", photos, faces="cascade", manifest=tmp_path / "m.csv")
    plan = plan_session(load_study(tmp_path / "study"), "p1")
    assert {i.name: i.group for i in plan.images} == dict.fromkeys([*awkward, "000.png"], "") | {
        "=1+1.png": "x"
    }


@given(st.lists(st.sampled_from(["", "a", "b", "c"]), min_size=1, max_size=25))
def test_groups_never_follow_each_other_whenever_that_is_possible(groups):
    wish = [Stimulus(str(n), Path(), group=group) for n, group in enumerate(groups)]
    largest = max([n for group, n in Counter(groups).items() if group], default=0)
    if largest > (len(groups) + 1) // 2:
        with pytest.raises(InputError, match=r"images\.fillers"):
            separate_groups(wish)
        return
    order = separate_groups(wish)
    assert Counter(order) == Counter(wish)
    assert not any(a.group and a.group == b.group for a, b in pairwise(order))


def test_fillers_separate_a_large_group_and_practice_comes_first(study):
    (study / "groups.csv").write_text("image,group\n" + "".join(f"00{n},Hall\n" for n in range(5)))
    edit(study, manifest='"groups.csv"')
    with pytest.raises(InputError, match=r"'hall' holds 5 of the 6 images.* Add 3"):
        names(study)
    make_images(study / "extra", 4)
    edit(study, fillers='["extra"]', practice='["images/005.png"]')
    plan = plan_session(load_study(study), "p1")
    assert [image.name for image in plan.practice] == ["005.png"]
    assert [image.role for image in plan.images[1:]] == ["main", "filler"] * 4 + ["main"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("000.png,a\n0O1.png,a", "line 3: image '0O1.png' is not among"),
        ("000,a\n000.png,b", "line 3.*two groups"),
    ],
)
def test_manifest_mistakes(study, rows, message):
    (study / "groups.csv").write_text(f"image,group\n{rows}")
    edit(study, manifest='"groups.csv"')
    with pytest.raises(InputError, match=message):
        names(study)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("duration_ms = 2000", "duraton_ms = 2000", "Did you mean 'duration_ms'"),
        ("[texts]", "[text]", "Did you mean 'texts'"),
        ("duration_ms = 2000", "duration_ms = 2", "greater than or equal to 200"),
        ("distance_cm = 70.0", "distance_cm = 700", "screen.distance_cm cannot be 700"),
        ("points = 9", "points = 8", "5, 9 or 13"),
        ('order = "shuffled"', 'order = "random"', "'shuffled' or 'fixed'"),
        ('order = "shuffled"', "order = shuffled", "straight quotes"),
        ("width_cm = 37.5", "width_cm = 37,5", "decimal point"),
        ('choices = ["Neither"', 'choice = ["Neither"', "Did you mean 'choices'"),
        ('name = "attention"', "name = []", "questionnaire.name cannot be"),
    ],
)
def test_a_typo_is_reported_with_its_line(study, old, new, message):
    text = (study / "study.toml").read_text(encoding="utf-8")
    line = text[: text.index(old)].count("\n") + 1
    (study / "study.toml").write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message) as caught:
        load_study(study)
    assert "study.toml" in str(caught.value) and f"line {line}" in str(caught.value)


def test_geometry_is_never_assumed(study):
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_text(text.replace("distance_cm = 70.0", ""), encoding="utf-8")
    with pytest.raises(InputError, match=r"screen\.distance_cm"):
        load_study(study)


def test_images_cannot_be_larger_than_the_screen(study):
    edit(study, size_deg="[40, 30]")
    with pytest.raises(InputError, match=r"larger than the screen's 30\.0×23\.0°"):
        load_study(study)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_as_notepad_saves_it(study, encoding):
    edit(study, goodbye='"Danke schön"')
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_study(study).settings.texts.goodbye == "Danke schön"


def test_utf_8_is_never_taken_for_another_encoding(study):
    edit(study, goodbye='"簧碧厂泵簧碧厂泵"')
    assert load_study(study).settings.texts.goodbye == "簧碧厂泵簧碧厂泵"


def test_a_study_is_never_overwritten(study, tmp_path):
    with pytest.raises(InputError, match="exists already"):
        create_study(study, tmp_path / "photos", faces="cascade")

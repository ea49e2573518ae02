"""Tables of samples or fixations that come from no known program."""

import numpy as np
import pytest
from gazelab.recording import Axes, Layout, read
from gazelab.stimuli import InputError, Screen
from numpy.testing import assert_allclose
from tracker_tables import plain_fixations, plain_samples, text


@pytest.fixture
def load(tmp_path):
    def load(content, **stated):
        (tmp_path / "gaze.csv").write_text(content, "utf-8")
        return read(tmp_path / "gaze.csv", Layout(**stated) if stated else None)

    return load


def samples(heading="t|x|y", step=4, x=400, y=300, separator=","):
    return text(heading, [[step * n, x, y] for n in range(30)], separator=separator)


@pytest.mark.parametrize(
    ("heading", "step"),
    [
        ("time|x|y", 0.004),
        ("Timestamp|GazeX|GazeY", 4),
        ("t|x_pix|y_pix", 4000),
        ("timestamp [ns]|gaze x [px]|gaze y [px]", 4_000_000),
        ("timestamp|gaze_point_x|gaze_point_y", 0.004),
        ("time_s|RIGHT_GAZE_X|RIGHT_GAZE_Y", 0.004),
    ],
)
def test_usual_headings_and_the_only_possible_time_unit(load, heading, step):
    found = load(samples(heading, step)).samples
    assert_allclose(found.loc[2, ["t_ms", "right_x_px", "right_y_px"]], [8, 400, 300])


def test_steps_of_one_may_count_samples(load):
    with pytest.raises(InputError, match="--time-unit"):
        load(samples(step=1))
    assert load(samples(step=1), time_unit="ms").rate_hz == 1000
    with pytest.raises(InputError, match="cannot be in ms"):
        load(samples("t_ms|x|y", step=0.004))


@pytest.mark.parametrize(("x", "y"), [(0.4, 0.3), (12, 8), (-300, 200)])
def test_positions_that_may_not_be_pixels_need_their_unit(load, x, y):
    found = load(samples(x=x, y=y))
    assert "left_x_px" not in found.samples
    assert "--unit" in found.warnings[0]


def test_stated_columns_and_units(load):
    found = load(
        samples("Uhr (s)|höhe|quer", 0.004, 0.25, -0.5, ";"),
        columns={"time": "Uhr (s)", "x": "Quer", "y": "höhe"},
        axes=Axes("norm", "centre"),
    ).in_pixels(Screen(1000, 800, 40, 32, 65))
    assert_allclose(found.samples.loc[1, ["t_ms", "left_x_px", "left_y_px"]], [4, 250, 300])
    with pytest.raises(InputError, match=r"no column is named 'qer'\. Did you mean 'quer'"):
        load(samples("t|quer|y"), columns={"x": "qer", "y": "y"})
    with pytest.raises(InputError, match="Did you mean 'time'"):
        load(samples(), columns={"tme": "t"})


def test_fixations_on_named_images_must_say_whose_pixels_they_are(load):
    assert "image_px" in load(plain_fixations().replace("_px", "")).warnings[0]
    own = load("participant,image,index,x,y,duration_ms\na,b.png,0,300,200,250\n")
    assert own.event_axes == Axes("image_px")
    assert np.isnan(own.fixations["onset_ms"][0])


def test_every_usual_mark_of_lost_gaze(load):
    marks = ["0,0,1", "-1,-1,1", "-9999,-9999,1", "NA,NA,1", "null,null,1", "400,,1", "400,300,0"]
    rows = [f"{4 * n},{cells}" for n, cells in enumerate([*marks, "0,300,1", "400,300,TRUE"])]
    found = load("\n".join(["t,x_px,y_px,valid", *rows, ""])).samples
    assert_allclose(found["left_x_px"], [np.nan] * 7 + [0, 400])


def test_a_row_for_each_eye_becomes_one_for_both(load):
    rows = [[4 * n, eye, x + n, 300] for eye, x in (("L", 400), ("R", 500)) for n in range(3)]
    found = load(text("time_ms|eye|x|y", rows)).samples
    assert found[["t_ms", "left_x_px", "right_x_px"]].to_numpy().tolist() == [
        [0, 400, 500],
        [4, 401, 501],
        [8, 402, 502],
    ]


def test_samples_with_a_duration_column_are_still_samples(load):
    found = load(text("time|x|y|duration", [[4 * n, 400 + n, 300, 250] for n in range(30)]))
    assert (len(found.samples), len(found.fixations), found.rate_hz) == (30, 0, 250)


def test_fixations_in_seconds_with_variables_and_a_clock_that_restarts(load):
    rows = [["7.0", kind, t, t + 0.25, 400, 300] for kind in ("old", "new") for t in (0.1, 0.5)]
    found = load(text("subject|kind of cue|start|end|fix_x|fix_y", rows, separator=";"))
    assert_allclose(found.fixations[["onset_ms", "duration_ms"]], [[100, 250], [500, 250]] * 2)
    assert found.trials[["participant", "kind of cue"]].to_numpy().tolist() == [
        ["7", "old"],
        ["7", "new"],
    ]


def test_what_people_add_to_a_table(load):
    heading, *rows = plain_fixations().splitlines()
    noted = [f'{row},"he said ""hm"",\nthen blinked"' for row in rows]
    lines = [f"{heading},note", *noted[:2], "", f"{heading},note", *noted[2:], "Total,,,9,9,1600,"]
    found = load("\n".join(lines))
    assert found.fixations.equals(load(plain_fixations()).fixations)
    assert "totals" in found.warnings[0]


def test_simulated_gaze_stays_marked(load):
    assert load(text("time_ms|x|y|simulated", [[0, 400, 300, "TRUE"]])).simulated


def test_a_long_table_is_checked_to_its_end(load):
    content = text("time_ms|x|y", [[n, 400.5, 300.5] for n in range(150_000)], separator=",")
    assert load(content).samples["t_ms"].iloc[-1] == 149_999
    with pytest.raises(InputError, match="line 150002: x '1,400' has a comma"):
        load(content + '150000,"1,400",300\n')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (plain_fixations().replace("700", "7oo", 1), "line 3: x_px '7oo' is not a number"),
        (plain_fixations().replace("700", "700,5", 1), "line 3: the row does not fit"),
        (plain_fixations().replace("p1", "", 1), "line 2: the participant is empty"),
        (plain_fixations().replace("300,400", "300,-400", 1), "line 2: the duration is negative"),
        (plain_fixations() + plain_fixations().splitlines()[-1] + "\n", "line 6: .* repeated"),
        (plain_fixations().replace("onset_ms", "y_px"), "two columns are named 'y_px'"),
        (plain_fixations().replace("onset_ms", "x_deg"), "x may be x_deg or x_px"),
        (plain_samples().replace("5.1,", "9.1,"), "line 7: the time is out of order"),
        (samples(separator=" ") + "120 300\n124 300\n128 300\n", "line 32: the row does not fit"),
        ("x,y\n400,300\n", "samples or fixations"),
        ("time,x,y\n", "no rows"),
        (
            text("subject|time_ms|x|y", [[p, 4 * n, 400, 300] for n in range(9) for p in "ab"]),
            "do not stand together",
        ),
    ],
    ids=range(12),
)
def test_a_faulty_table_is_refused_with_its_place(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_column_of_event_kinds_counts_whatever_its_name(load):
    found = load("type,x_px,y_px,duration\nFixation,400,300,250\nSaccade,500,300,40\n")
    assert found.fixations["x_px"].tolist() == [400]


def test_a_bare_pair_of_columns_is_of_no_known_eye(load):
    assert load(samples()).eyes == ("unknown",)


def test_an_image_named_only_as_it_appears_is_refused(load):
    rows = "".join(f"{4 * n},400,300,{'' if n % 20 else 'a.png'}\n" for n in range(40))
    with pytest.raises(InputError, match="line 2: images are named in single rows"):
        load(f"t,x,y,image\n{rows}")


def test_one_eye_below_the_other_does_not_double_the_trials(load):
    rows = "".join(f"{image},{eye},400,300,0,250\n" for eye in "LR" for image in "ab")
    with pytest.raises(InputError, match="line 4: a trial's two eyes"):
        load(f"image,eye,x_px,y_px,onset_ms,duration_ms\n{rows}")


def test_samples_before_time_zero_are_a_baseline(load):
    rows = "".join(f"{trial},{t},400,300\n" for trial in (1, 2) for t in range(-200, 400, 4))
    assert load(f"trial,t,x,y\n{rows}").trials["onset_ms"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("heading", "marks", "kept"),
    [
        ("validity", "1 0 1", [1, 0, 1]),
        ("Gaze Validity", "Valid Invalid Valid", [1, 0, 1]),
        ("validity", "0 4 1 2", [1, 0, 1, 0]),  # Tobii's scale, on which 0 is best
        ("validity", "0 0 0", [1, 1, 1]),
        ("left_validity,right_validity", "1,0 0,0 0,1", [1, 0, 1]),
    ],
)
def test_a_validity_column_marks_lost_gaze(load, heading, marks, kept):
    rows = [f"{4 * n},400,300,{mark}" for n, mark in enumerate(marks.split())]
    found = load("\n".join([f"t,x_px,y_px,{heading}", *rows, ""])).samples
    assert found["left_x_px"].notna().tolist() == kept


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [("ValidityLeft|ValidityRight", 0, 4), ("left_gaze_point_validity|right_valid", 1, 0)],
)
def test_each_eye_has_its_own_validity(load, heading, good, bad):
    rows = [[4 * n, 400, 300, 410, 300, left, bad] for n, left in enumerate([good, bad, good])]
    found = load(text(f"t|lx|ly|rx|ry|{heading}", rows)).samples
    assert_allclose(found[["left_x_px", "right_x_px"]].T, [[400, np.nan, 400], [np.nan] * 3])


def test_a_validity_that_may_be_a_condition_is_asked_about(load):
    rows = [[4 * n, 400, 300, n // 3, ["valid", "invalid"][n // 3]] for n in range(6)]
    content = text("t|x|y|trial|validity", rows)
    with pytest.raises(InputError, match="changes only between trials"):
        load(content)
    assert load(content, columns={"valid": "validity"}).samples["left_x_px"].count() == 3
    with pytest.raises(InputError, match=r"line 2: validity '0\.9' is none of"):
        load("t,x_px,y_px,validity\n0,400,300,0.9\n4,400,300,1\n")


@pytest.mark.parametrize(("rate_hz", "tick_ms"), [(120, 15.625), (600, 1), (1200, 1), (2000, 1)])
def test_the_rate_is_measured_on_a_coarse_clock(load, rate_hz, tick_ms):
    stamps = np.arange(600) * 1000 / rate_hz // tick_ms * tick_ms
    found = load(text("time_ms|x_px|y_px", [[t, 400, 300] for t in stamps.tolist()]))
    assert found.rate_hz == pytest.approx(rate_hz, rel=0.005)

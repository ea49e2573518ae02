"""From other trackers' files to a study, and on to its report."""

import numpy as np
import pandas as pd
import pytest
from gazelab.calibration.reports import study_status
from gazelab.cli import app
from gazelab.recording import Axes, Geometry, Layout, TrialRules, import_files, load_source, read
from gazelab.recording.journal import Journal
from gazelab.stimuli import InputError, load_study
from helpers import edit, make_images
from typer.testing import CliRunner

ROOM = {"screen_cm": (37.5, 28.5), "distance_cm": 70}
# In each trial's second the eye rests at three places. A centred image starts at 352, 264.
LOOKS = [(512, 384)] * 300 + [(400, 300)] * 300 + [(600, 450)] * 400
ON_IMAGE = [(48, 36), (248, 186)]
LOAD = {200: "!V IMGLOAD CENTER ..\\pics\\{n:03d}.png 512 384"}


def asc(path, messages=LOAD, n=2, first=0, shift=0, events=True, samples=True):
    """``messages`` go by their time within each block, which lasts from 0 to 1000 ms."""
    lines = [(0, "MSG\t9 GAZE_COORDS 0.00 0.00 1023.00 767.00")]
    lines += [(1, "MSG\t9 !CAL VALIDATION HV9 LR RIGHT GOOD ERROR 0.40 avg. 0.9 max")]
    for trial in range(n):
        t = 5000 * (trial + 1)
        lines += [(t - 0.2, f"START\t{t} \tLEFT\tRIGHT\tSAMPLES\tEVENTS")]
        lines += [(t + 1000, f"END\t{t + 1000} \tSAMPLES\tEVENTS")]
        lines += [
            (t + at, f"MSG\t{t + at} {m.format(n=trial + first)}") for at, m in messages.items()
        ]
        lines += [(t + 600, f"EFIX R   {t + 300}\t{t + 598}\t300\t 402.0\t 300.0\t 9")] * events
        for at in range(0, 1000 * samples, 2):
            x, y = LOOKS[at]
            left = "   .\t   .\t    0.0" if at < 250 else f"{x + 20:7.1f}\t{y:7.1f}\t  900.0"
            lines += [(t + at, f"{t + at}\t{left}\t{x + shift:7.1f}\t{y:7.1f}\t  900.0\t.....")]
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{text}\n" for _, text in sorted(lines, key=lambda line: line[0])))
    return path


@pytest.fixture
def bring(tmp_path):
    """Import into ``tmp_path/study``, from a folder of four images of 320×240."""
    make_images(tmp_path / "pics", 4)

    def run(*files, placement=None, screen_px=None, **options):
        options = {"geometry": Geometry(screen_px, placement=placement, **ROOM)} | options
        return import_files(files, tmp_path / "study", images=tmp_path / "pics", **options)

    return run


def session(tmp_path, name="p1"):
    return read(tmp_path / "study" / "sessions" / f"{name}.h5")


def places(recording, trial=0):
    rows = recording.fixations.query("trial == @trial and not before_onset")
    return list(zip(rows["x"].round(), rows["y"].round(), strict=True))


def gazelab(*arguments):
    return CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False).stdout


def test_imported_files_are_analysed_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr("gazelab.analysis.faces.best_detector", lambda: "cascade")
    images, study = make_images(tmp_path / "pics", 2), tmp_path / "study"
    files = [asc(tmp_path / f"p{n}.asc", shift=n) for n in range(2)]
    with pytest.raises(InputError, match=r"State --screen-cm .* and --distance-cm"):
        gazelab("import", *files, "--out", study, "--images", images)
    room = ["--screen-cm", "37,5x28,5", "--distance-cm", 70]
    assert "IMGLOAD" in gazelab("import", *files, "--out", study, "--images", images, *room)
    gazelab("analyze", study, "--out", tmp_path / "out", "--models", "centre")
    assert pd.read_csv(tmp_path / "out" / "scores.csv")["image"].tolist() == ["000.png", "001.png"]
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "imported from EyeLink ASC" in report and "accuracy of 0.40°" in report
    status = study_status(load_study(study))
    assert status.loc[0, ["tracker", "accuracy"]].tolist() == ["EyeLink (imported)", "0.40°"]
    for page in (report, (study / "sessions" / "p0.html").read_text(encoding="utf-8")):
        for untrue in ("Porta", "ominant", "two phases", "PsychoPy", "drift", " nan", "--resume"):
            assert untrue not in page


def test_a_session_holds_image_pixels_and_times_from_the_onset(tmp_path, bring):
    bring(asc(tmp_path / "p1.asc"))
    made = session(tmp_path)
    assert places(made, 1) == ON_IMAGE
    np.testing.assert_allclose(made.fixations["onset_ms"][:3], [-200, 100, 400], atol=8)
    # 320 pixels of 37.5 / 1024 cm subtend 9.57° at 70 cm.
    assert made.trials["px_per_degree"][0] == pytest.approx(320 / 9.57, rel=1e-3)
    assert made.trials[["eye", "loss"]].to_numpy().tolist() == [["right", 0]] * 2
    assert made.samples["tracker_ms"].iloc[[0, -1]].tolist() == [5000, 10998]
    own = load_source(tmp_path / "study", fixations="tracker").fixations
    assert own[["x", "onset_ms", "duration_ms"]].to_numpy().tolist() == [[50, 100, 300]] * 2


def test_a_screen_whose_pixels_are_not_square_is_queried(tmp_path, bring):
    assert not bring(asc(tmp_path / "p1.asc")).notes
    wide = Geometry(None, (53.1, 29.9), 70)
    assert "black borders" in bring(asc(tmp_path / "p2.asc", shift=1), geometry=wide).notes[0]


def test_the_eye_can_be_chosen(tmp_path, bring):
    bring(asc(tmp_path / "p1.asc"), eye="Left")
    made = session(tmp_path)
    assert places(made) == [(x + 20, y) for x, y in ON_IMAGE]
    assert made.trials["loss"][0] == pytest.approx(50 / 800)
    assert made.trials["calibration"].tolist() == [-1, -1]  # only the right eye was validated


@pytest.mark.parametrize(
    ("messages", "rules", "span_ms"),
    [
        (
            {-50: "TRIALID {n}", 100: "SYNCTIME", 1010: "!V TRIAL_VAR pic {n:03d}.PNG"},
            {},
            (100, 1000),
        ),
        ({50: "start_trial {n}", 900: "var image {n:03d}.png", 950: "stop_trial"}, {}, (50, 950)),
        ({100: "cross.bmp", 200: "{n:03d}.png", 800: "blank.bmp"}, {}, (200, 800)),
        ({200: "ImageStart {n:03d}.png", 800: "ImageEnd {n:03d}.png"}, {}, (200, 800)),
        ({-50: "TRIALID {n:03d}.png", 900: "TRIAL_RESULT 0"}, {}, (0, 900)),
        ({-20: LOAD[200], 150: "DISPLAY_ON", 700: "blank_screen"}, {}, (150, 700)),
        ({100: "image_onset", 101: "!V CLEAR 0 0 0", 102: LOAD[200]}, {}, (102, 1000)),
        ({100: "SYNCTIME", 950: LOAD[200]}, {}, (100, 1000)),
        ({200: "on pics/{n:03d}.png", 800: "off pics/{n:03d}.png"}, {}, (200, 800)),
        ({500: "300 {n:03d}.png"}, {}, (200, 1000)),
        # Names that stand between two trials, and are not where such names usually are.
        ({-60: "!V TRIAL_VAR pic {n:03d}.png", -50: "TRIALID {n}"}, {}, (0, 1000)),
        ({-60: "var pic {n:03d}.png", 100: "SYNCTIME"}, {}, (100, 1000)),
        ({-60: LOAD[200], -50: "TRIALID {n}", 800: "blank.bmp"}, {}, (0, 800)),
        ({-60: "var a {n:03d}", 50: "start_trial"}, {"image_variable": "a"}, (50, 1000)),
        ({100: "SYNCTIME", 1020: "showed {n:03d}.png"}, {}, (100, 1000)),
        (
            {200: "show {n:03d} now"},
            {"image_pattern": r"show (\d+)", "duration_ms": 500},
            (200, 700),
        ),
        (
            {100: "go", 600: "halt", 1005: "var a {n:03d}", 1006: "var b 003.png"},
            {"image_variable": "A", "start_pattern": "^go", "end_pattern": "halt"},
            (100, 600),
        ),
    ],
)
def test_trials_come_from_messages(tmp_path, bring, messages, rules, span_ms):
    bring(asc(tmp_path / "p1.asc", messages), placement="centre", rules=TrialRules(**rules))
    trials = session(tmp_path).trials
    assert trials["image"].tolist() == ["000.png", "001.png"]
    assert trials[["onset_ms", "offset_ms"]].to_numpy().tolist() == [
        [start + ms for ms in span_ms] for start in (0, 5000)
    ]


@pytest.mark.parametrize(
    ("load", "placement", "rectangle"),
    [
        ("FILL 000.png", None, [0, 0, 1024, 768]),
        ("TOP_LEFT 000.png 1.050000e+01 20", None, [10, 20, 320, 240]),
        ("TOP_LEFT 000.png 10 20", None, [10, 20, 320, 240]),
        ("CENTER my pics/000.png 500 400 640 480", None, [180, 160, 640, 480]),
        ("FILL 000.png", "100,50,800,600", [100, 50, 800, 600]),
    ],
)
def test_where_an_image_was_drawn(tmp_path, bring, load, placement, rectangle):
    bring(asc(tmp_path / "p1.asc", {200: f"!V IMGLOAD {load}"}), placement=placement)
    trials = session(tmp_path).trials
    assert trials.loc[0, ["left_px", "top_px", "width_px", "height_px"]].tolist() == rectangle
    assert trials["repeated"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ({200: "000.png"}, {}, "--placement"),
        ({200: "picture 7"}, {}, "--image-pattern.*'picture 7'"),
        ({200: "other.png"}, {}, "other.png, which .* lacks"),
        ({900: "var a 000.png", 901: "var b 001.png"}, {}, "--image-variable"),
        (LOAD, {"geometry": Geometry(None, (375, 285), 70)}, "width_cm cannot be 375"),
        ({200: "set{n}/000.png"}, {}, "folders set0 and set1.* set0_000.png"),
        (LOAD, {"rules": TrialRules(end_pattern="blnk")}, "no message fits --end-pattern"),
        (LOAD, {"participant": "../x"}, "cannot be a file name"),
    ],
)
def test_what_is_not_known_is_asked_for(tmp_path, bring, messages, options, cause):
    with pytest.raises(InputError, match=cause):
        bring(asc(tmp_path / "p1.asc", messages), **options)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("name", [LOAD[200], "!V TRIAL_VAR pic {n:03d}.png"])
def test_an_example_image_and_a_trial_without_one_move_no_names(tmp_path, bring, name):
    path = asc(tmp_path / "p1.asc", {-50: "TRIALID {n}", 200: name}, n=3)
    lines = [line for line in path.read_text().splitlines(True) if "002.png" not in line]
    path.write_text("".join(["MSG\t5 !V IMGLOAD FILL 003.png\n", *lines]))
    bring(path, placement="centre")
    trials = session(tmp_path).trials
    assert trials["image"].tolist() == ["000.png", "001.png"] and trials["onset_ms"][0] < 1000


def test_images_that_no_message_dates_are_queried(tmp_path, bring):
    messages = {-50: "TRIALID {n}", 290: "-10 DISPLAY_SCENE", 1010: "!V TRIAL_VAR a {n:03d}.png"}
    (note,) = bring(asc(tmp_path / "p1.asc", messages), placement="centre").notes
    assert "--start-pattern" in note and note.endswith("include: 'DISPLAY_SCENE'.")


def test_two_exports_of_one_recording_do_not_count_twice(tmp_path, bring):
    report = tmp_path / "report.txt"
    report.write_text(
        "DATA_FILE,image,CURRENT_FIX_START,CURRENT_FIX_DURATION,CURRENT_FIX_X,CURRENT_FIX_Y\n"
        "p1,000.png,300,300,400,300\n"
    )
    with pytest.raises(InputError, match="the same trials twice"):
        bring(asc(tmp_path / "p1.asc"), report, placement="centre", screen_px=(1024, 768))


def test_files_that_hold_one_name_are_joined_with_a_note(tmp_path, bring):
    files = [tmp_path / "anna.csv", tmp_path / "bert.csv"]
    for n, path in enumerate(files):
        path.write_text(f"subject,image,x_px,y_px,duration\ntest,00{n}.png,400,300,250\n")
    (note,) = bring(*files, placement="centre", screen_px=(1024, 768)).notes
    assert "count as one participant" in note


def test_images_side_by_side_are_pointed_out(tmp_path, bring):
    (note,) = bring(
        asc(tmp_path / "p1.asc", LOAD | {201: "!V IMGLOAD TOP_LEFT 003.png 352 264"})
    ).notes
    assert "together" in note


def test_fixations_do_not_pass_for_fast_samples(tmp_path, bring):
    rows = "".join(f"000.png,{400 * n},{400 + n},300\n" for n in range(9))
    (path := tmp_path / "p1.csv").write_text(f"image,time,x_px,y_px\n{rows}")
    options = {"placement": "centre", "screen_px": (1024, 768)}
    with pytest.raises(InputError, match="shown for 4 ms"):
        bring(path, **options)
    assert bring(path, layout=Layout({"onset": "time"}), **options).sessions["fixations"][0] == 9


def test_an_import_adds_and_never_overwrites(tmp_path, bring):
    first, second = asc(tmp_path / "p1.asc"), asc(tmp_path / "p2.asc", first=2)
    bring(first)
    before = (tmp_path / "study/sessions/p1.h5").read_bytes()
    assert bring(first, second).sessions["participant"].tolist() == ["p2"]
    assert len(load_source(tmp_path / "study").images) == 4
    with pytest.raises(InputError, match="never overwritten"):
        bring(asc(tmp_path / "other" / "P1.asc", shift=1))
    with pytest.raises(InputError, match="count twice"):
        bring(first, participant="p3")
    with pytest.raises(InputError, match="was imported"):
        Journal(tmp_path / "study/sessions/p1.h5", resume=True)
    assert (tmp_path / "study/sessions/p1.h5").read_bytes() == before


def test_files_are_one_participant_only_if_that_is_said(tmp_path, bring):
    files = [asc(tmp_path / f"p1-run{n}" / "gaze1.asc", first=2 * n) for n in range(2)]
    with pytest.raises(InputError, match="different recordings"):
        bring(*files)
    bring(*files, participant_pattern=r"(p\d+)-run")
    made = session(tmp_path)
    assert made.trials["phase"].tolist() == [1, 1, 2, 2]
    assert [places(made, n) for n in range(4)] == [ON_IMAGE] * 4


def test_partner_files_are_joined(tmp_path, bring):
    events = asc(tmp_path / "p1_events.asc", samples=False)
    rows = [row for row in asc(tmp_path / "all.asc").read_text().splitlines() if row[0].isdigit()]
    (tmp_path / "p1_samples.asc").write_text("\n".join(rows))
    bring(events, tmp_path / "p1_samples.asc")
    made = session(tmp_path)
    assert places(made, 1) == ON_IMAGE and (made.events["kind"] == "fixation_end").sum() == 2


def test_a_file_of_events_gives_its_own_fixations(tmp_path, bring):
    bring(asc(tmp_path / "p1.asc", samples=False))
    edit(tmp_path / "study", max_trial_loss=0.1, max_end_accuracy_deg=1)
    made, source = session(tmp_path), load_source(tmp_path / "study")
    assert places(made) == [(50, 36)] and made.trials["loss"].isna().all()
    assert "tracker's own software" in source.methods and "Data loss" not in source.methods
    assert sum("could not be applied" in note for note in source.notes) == 2


def test_a_trial_that_breaks_off_is_not_analysed(tmp_path, bring):
    text = asc(tmp_path / "p1.asc", n=3).read_text()
    (tmp_path / "p1.asc").write_text(text[: text.index("15500\t") + 9])
    bring(tmp_path / "p1.asc")
    assert session(tmp_path).trials["complete"].tolist() == [True, True, False]
    assert any(
        "breaks off during 002.png" in note for note in load_source(tmp_path / "study").notes
    )


@pytest.mark.parametrize(
    ("axes", "convert"),
    [
        (Axes("px", "centre"), lambda x, y: (x - 512, 384 - y)),
        (Axes("fraction", "bottom-left"), lambda x, y: (x / 1024, 1 - y / 768)),
        (Axes("height", "centre"), lambda x, y: ((x - 512) / 768, (384 - y) / 768)),
        (Axes("cm"), lambda x, y: (x * 37.5 / 1024, y * 28.5 / 768)),
        (Axes("image_px"), lambda x, y: (x - 352, y - 264)),
    ],
)
def test_a_table_of_several_participants_in_any_unit(tmp_path, bring, axes, convert):
    """Its clock starts again with each trial."""
    rows = [
        (who, f"{n:03d}", t, *convert(*LOOKS[t]))
        for who in ("p1", "p 2")
        for n in range(2)
        for t in range(0, 1000, 4)
    ]
    pd.DataFrame(rows, columns=["subject", "image", "t_ms", "h", "v"]).to_csv(
        tmp_path / "all.csv", index=False
    )
    layout = Layout({"x": "h", "y": "v"}, axes=axes)
    bring(tmp_path / "all.csv", layout=layout, screen_px=(1024, 768), placement="centre")
    made = session(tmp_path, "p_2")
    assert places(made, 1) == [(160, 120), *ON_IMAGE]
    assert made.summary()["eyes_analysed"] == ["unknown"]
    assert made.samples["tracker_ms"].tolist() == [*range(0, 1000, 4)] * 2


def test_fixations_without_times_get_none(tmp_path, bring):
    rows = [("p1", f"00{n}.png", i, 100 + 50 * i, 120 + n, 200) for n in range(2) for i in range(3)]
    listed = pd.DataFrame(rows, columns=["participant", "image", "index", "x", "y", "duration_ms"])
    listed.loc[1, "duration_ms"] = np.nan
    listed.to_csv(tmp_path / "fixations.csv", index=False)
    bring(tmp_path / "fixations.csv", screen_px=(1024, 768), placement="fit")
    made = session(tmp_path)
    pd.testing.assert_frame_equal(made.fixations[listed.columns], listed, check_dtype=False)
    assert made.fixations["onset_ms"].isna().all() and made.trials["onset_ms"].isna().all()


def test_a_wrong_origin_is_refused(tmp_path, bring):
    rows = [(t, -300 + t // 200 * 50 % 250, 100) for t in range(0, 8000, 4)]
    pd.DataFrame(rows, columns=["t_ms", "x", "y"]).to_csv(tmp_path / "p1.csv", index=False)
    options = {"screen_px": (1024, 768), "placement": "fit", "rules": TrialRules(image="000.png")}
    with pytest.raises(InputError, match="State --unit and --origin"):
        bring(tmp_path / "p1.csv", **options)
    with pytest.raises(InputError, match="off the screen"):
        bring(tmp_path / "p1.csv", layout=Layout(axes=Axes()), **options)


@pytest.mark.parametrize(
    ("files", "n_trials"),
    [
        ("eyelink-asc/mne_href.asc", 1),
        ("eyelink-asc/pypillometry_*", 1),
        ("eyelink-edf/eyelinkreader_*", 10),
        ("smi/sccn_*", 1),
        ("iohub/ecem_*", 5),
        ("dataviewer/pm_*", 1),
        ("tobii/psychopy_*", 5),
        ("gazepoint/analysis_*", 1),
    ],
)
def test_real_files_of_each_kind(shared, tmp_path, bring, files, n_trials):
    paths = sorted((shared / "data" / "trackers").glob(files))
    screen_px = (1280, 1024) if files.startswith(("dataviewer", "gazepoint")) else None
    done = bring(
        *paths, screen_px=screen_px, placement="stretch", rules=TrialRules(image="000.png")
    )
    assert done.sessions["trials"].tolist() == [n_trials]
    assert load_source(tmp_path / "study").fixations["off_image"].mean() < 0.3


def ending(path, last_words, messages=LOAD):
    """Three trials, of which the second has these messages after its recording has stopped."""
    lines = "".join(f"MSG\t{11010 + n} {words}\n" for n, words in enumerate(last_words))
    path.write_text(
        asc(path, messages, n=3).read_text().replace("START\t15000", lines + "START\t15000")
    )
    return path


@pytest.mark.parametrize("markers", [{}, {-50: "TRIALID {n}"}])
@pytest.mark.parametrize(
    ("last_words", "analysed"),
    [
        (["!V CLEAR 116 116 116", "TRIAL_RESULT -1"], False),
        (["TRIAL REPEATED"], False),
        (["TRIAL_RESULT 7", "TRIAL OK"], True),  # the button that ended it
        (["TRIAL_RESULT 0", "terminated_by_user"], True),  # between two trials
    ],
)
def test_an_aborted_trial_is_kept_but_not_analysed(tmp_path, bring, markers, last_words, analysed):
    notes = bring(ending(tmp_path / "p1.asc", last_words, LOAD | markers)).notes
    assert session(tmp_path).trials["complete"].tolist() == [True, analysed, True]
    assert ("001.png" in set(load_source(tmp_path / "study").fixations["image"])) == analysed
    assert any("aborted" in note and "001.png" in note for note in notes) != analysed


def test_an_abort_spares_the_images_that_were_seen_in_full(tmp_path, bring):
    two = {100: "show 000.png", 500: "show 001.png", 800: "trial_skipped_by_user"}
    bring(asc(tmp_path / "p1.asc", two, n=1), placement="centre")
    assert session(tmp_path).trials["complete"].tolist() == [True, False]
    bring(ending(tmp_path / "p2.asc", ["TRIAL_RESULT -1"]), rules=TrialRules(duration_ms=800))
    assert session(tmp_path, "p2").trials["complete"].all()

"""EyeLink's ASC and EDF files, and every real tracker file against independent counts."""

import json
import random
import sys

import numpy as np
import pandas as pd
import pytest
from gazelab.recording import Axes, Layout, read
from gazelab.recording.readers import bulk
from gazelab.stimuli import InputError
from helpers import gazelab

HEAD = "** DATE: Wed Mar  8 09:25:20 2023\nMSG\t90 GAZE_COORDS 0.00 0.00 1279.00 1023.00\n"


def block(rows, eyes="LEFT", rate=1000, kind="GAZE", more="", start=100, end=True):
    lines = [
        f"START\t{start} \t{eyes}\tSAMPLES\tEVENTS",
        f"SAMPLES\t{kind}\t{eyes}\t{more}RATE\t{rate:7.2f}\tTRACKING\tCR\tFILTER\t2",
        *rows,
        *[f"END\t{start + 900} \tSAMPLES\tEVENTS\tRES\t  37.17\t  37.75"] * end,
    ]
    return "\n".join(lines) + "\n"


def row(t, *values, tail="..."):
    return "\t".join([str(t), *("   ." if v is None else f"{v:7.1f}" for v in values), tail])


def parse(tmp_path, text, encoding="utf-8"):
    (tmp_path / "f.asc").write_bytes(text.encode(encoding))
    return read(tmp_path / "f.asc")


def plain_file():
    rows = [row(100 + n, 200 + n, 300.5 - n, 900) for n in range(200)]
    rows[50:50] = ["MSG\t150 größer", "EFIX L   100\t149\t50\t  224.5\t  276.0\t    900"]
    return HEAD + block(rows)


def test_every_real_file_gives_its_independent_counts(shared):
    folder = shared / "data" / "trackers"
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", na_values="n/a")
    assert len(truth) == 31
    for file in truth.itertuples():
        if file.eyes == "none":
            with pytest.raises(InputError, match="holds no gaze"):
                read(folder / file.file)
            continue
        found = read(folder / file.file)
        facts = json.loads(json.dumps(found.summary(), allow_nan=False))
        assert facts["n_samples"] == len(found.samples) == file.n_sample_rows, file.file
        assert facts["n_fixations"] == len(found.fixations) == file.n_fixation_events, file.file
        if pd.notna(file.n_recording_blocks):
            assert facts["n_trials"] == len(found.trials) == file.n_recording_blocks, file.file
        if pd.notna(file.rate_hz):
            assert facts["rate_hz"] == pytest.approx(file.rate_hz, rel=0.03), file.file
        if file.format.startswith("EyeLink"):
            assert "".join(eye[0].upper() for eye in facts["eyes"]) == file.eyes, file.file
        if pd.notna(file.screen_px):
            assert "{}x{}".format(*facts["screen_px"]) == file.screen_px, file.file


@pytest.mark.parametrize(
    ("name", "eye", "n_lost"),
    [("pm_binocular_1000", "left", 97), ("pypillometry_samples_only", "left", 561)],
)
def test_one_eye_is_lost_alone(shared, name, eye, n_lost):
    samples = read(shared / f"data/trackers/eyelink-asc/{name}.asc").samples
    assert samples[f"{eye}_x_px"].isna().sum() == n_lost


def test_an_edf_equals_its_asc_twin(shared):
    edf, asc = (
        read(shared / f"data/trackers/eyelink-{kind}/syelink_left_500.{kind}")
        for kind in ("edf", "asc")
    )
    assert edf.complete and not edf.warnings
    np.testing.assert_allclose(edf.samples, asc.samples, atol=0.06, rtol=0)
    numbers = ["onset_ms", "duration_ms", "x_px", "y_px"]
    np.testing.assert_allclose(edf.events[numbers], asc.events[numbers], atol=0.06, rtol=0)
    np.testing.assert_allclose(edf.messages["t_ms"], asc.messages["t_ms"], atol=0, rtol=0)


def test_a_cut_edf_gives_its_start_or_an_error(shared, tmp_path):
    source = shared / "data/trackers/eyelink-edf/eyelinkreader_example.edf"
    whole, cut = read(source).samples, tmp_path / "größe.edf"
    cut.write_bytes(source.read_bytes()[:150_000])
    found = read(cut)
    assert found.warnings and not found.complete and 1000 < len(found.samples) < len(whole)
    pd.testing.assert_frame_equal(found.samples, whole[: len(found.samples)])
    cut.write_bytes(source.read_bytes()[:200])
    with pytest.raises(InputError, match="no gaze can be read"):
        read(cut)


def test_edf_without_its_extra_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "eyelinkio", None)
    (tmp_path / "a.edf").write_bytes(b"SR_RESEARCH_1000FILE\n")
    with pytest.raises(InputError, match=r"a.edf: .* needs the extra 'edf'"):
        read(tmp_path / "a.edf")


def test_values_events_and_messages(tmp_path):
    found = parse(tmp_path, plain_file())
    assert found.samples.iloc[3, :4].tolist() == [103, 203, 297.5, 900]
    assert found.samples["right_x_px"].isna().all()
    assert found.fixations.iloc[0, 2:7].tolist() == ["left", 100, 50, 224.5, 276]
    assert found.messages["text"].iloc[-1] == "größer"
    assert (found.screen_px, found.started_at) == ((1280, 1024), "2023-03-08T09:25:20")
    assert found.complete and not found.warnings


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "windows-1252"),
        (lambda text: text.replace("\n", "\r"), "utf-8-sig"),
        (lambda text: text.replace(".0", ",0").replace(".5", ",5"), "utf-8"),
        (lambda text: text.expandtabs(), "utf-16"),
        (lambda text: text.rstrip(), "utf-8"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, monkeypatch, change, encoding):
    clean = parse(tmp_path, plain_file())
    monkeypatch.setattr(bulk, "PIECE_BYTES", 700)
    found = parse(tmp_path, change(plain_file()), encoding)
    for name in ("samples", "events", "trials"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(clean, name))
    assert found.messages["text"].iloc[-1] == "größer"
    assert found.screen_px == clean.screen_px and not found.warnings


@pytest.mark.parametrize("tail", ["... \t 4717.0\t 3908.0\t  611.2 .............", "..."])
def test_remote_mode_with_or_without_its_columns(tmp_path, tail):
    # The block begins with lost samples, whose rows are shorter.
    rows = ["100\t   .\t   .\t    0.0", row(104, None, None, 0)]
    rows += [row(108 + 4 * n, 10 + n, 20, 30, tail=tail) for n in range(3)]
    found = parse(tmp_path, HEAD + block(rows, "RIGHT", 250, more="HTARGET\t"))
    np.testing.assert_equal(found.samples["right_x_px"].to_numpy(), [np.nan, np.nan, 10, 11, 12])
    assert found.samples["right_pupil"].isna().sum() == 2
    assert (found.rate_hz, found.warnings) == (250, ())


@pytest.mark.parametrize("headed", [True, False])
def test_repeated_stamps_at_2000_hz_are_half_a_millisecond_apart(tmp_path, headed):
    rows = [row(100 + n // 2, 5 + n, 6, 7) for n in range(40)]
    found = parse(tmp_path, block(rows, rate=2000) if headed else "\n".join(rows))
    assert found.samples["t_ms"].tolist() == [100 + n / 2 for n in range(40)]
    assert found.rate_hz == 2000


def test_each_block_has_its_own_layout(tmp_path):
    text = block([row(100, 1, 2, 3, 127)], "RIGHT") + block(
        [row(2000, 4, 5, 6, 7, 8, 9, tail=".....")], "LEFT\tRIGHT", start=2000, end=False
    )
    found = parse(tmp_path, text + block([row(4000, 10, 11, 12)], start=4000))
    np.testing.assert_equal(found.samples["left_x_px"].to_numpy(), [np.nan, 4, 10])
    np.testing.assert_equal(found.samples["right_y_px"].to_numpy(), [2, 8, np.nan])
    assert found.samples["trial"].tolist() == [0, 1, 2]
    assert found.trials["offset_ms"].tolist() == [1000, 2000, 4900]
    assert found.warnings == ("No END line closes recording block 2.",) and not found.complete


def test_a_message_is_dated_by_its_offset(tmp_path):
    texts = ["-8 !V IMGLOAD FILL pictures\\a.png", "15 key", "42", "3 4 5"]
    found = parse(tmp_path, block([row(100, 1, 2, 3), *(f"MSG\t200 {text}" for text in texts)]))
    assert found.messages["t_ms"].tolist() == [208, 185, 200, 200]
    assert found.messages["text"].tolist()[1:] == ["key", "42", "3 4 5"]
    assert found.trials["image"].tolist() == ["a.png"]


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (HEAD + block([row(100, 500, 400, 9)], kind="HREF"), "href"),
        (HEAD + block([row(100, 500, 400, 9)], kind="PUPIL"), "raw"),
        (row(100, -3606, -1638, 9) + "\n", "unknown"),
        ("MSG\t9 GAZE_COORDS -640 512 640 -512\n" + block([row(100, 5, 4, 9)]), "unknown"),
    ],
)
def test_other_positions_are_never_called_pixels(tmp_path, text, suffix):
    samples = parse(tmp_path, text).samples
    assert f"left_x_{suffix}" in samples and "left_x_px" not in samples


def test_stated_axes_count_only_where_the_file_is_silent(tmp_path):
    parse(tmp_path, HEAD + block([row(100, 500, 400, 9)], kind="HREF"))
    with pytest.raises(InputError, match="says itself"):
        read(tmp_path / "f.asc", Layout(axes=Axes("px", "centre")))


@pytest.mark.parametrize(
    "bad",
    [
        "120\t  2x0.0\t  280.5\t  900.0\t...",
        "20\t  220.0\t  280.5\t  900.0\t...",
        "120\t  2",
        "120\t  280.5\t  900.0\t  127.0",
        "x20\t  220.0\t  280.5\t  900.0\t...",
        "EFIX L 1 9 77 1 2 3",
    ],
)
def test_a_garbled_line_is_left_out_and_named(tmp_path, bad):
    found = parse(tmp_path, plain_file().replace(row(120, 220, 280.5, 900), bad))
    assert found.warnings == ("Garbled lines are left out: 25.",)
    assert found.samples["t_ms"].tolist() == [t for t in range(100, 300) if t != 120]


def test_cut_and_garbled_files_give_true_rows_and_a_warning(tmp_path):
    data, rng = plain_file().encode(), random.Random(0)
    clean = parse(tmp_path, plain_file()).samples.set_index("t_ms")["left_x_px"]
    n_read = 0
    for turn in range(120):
        at = rng.randrange(len(data) - 60)
        junk = bytes(rng.choices(b"\0\xff\t\nxyz#", k=rng.randint(1, 30)))
        (tmp_path / "f.asc").write_bytes(data[:at] + (junk + data[at + len(junk) :]) * (turn % 2))
        try:
            found = read(tmp_path / "f.asc")
        except InputError:
            continue
        n_read += 1
        x = found.samples.set_index("t_ms").filter(like="left_x").iloc[:, 0]
        assert x.equals(clean.reindex(x.index)), turn
        assert found.warnings or len(x) == len(clean), turn
    assert n_read > 100


def test_info_gives_json_and_names_what_it_cannot_read(tmp_path):
    parse(tmp_path, plain_file())
    facts = json.loads(gazelab("info", tmp_path / "f.asc", "--json").stdout)
    keys = ["n_samples", "n_fixations", "n_trials", "rate_hz", "eyes", "complete"]
    assert [facts[key] for key in keys] == [200, 1, 1, 1000, ["left"], True]
    (tmp_path / "f.asc").write_text("Dear diary\n")
    assert "not a format" in gazelab("info", tmp_path / "f.asc", ok=False).stderr

"""Inputs past a limit are refused before they are read, and those below it fail politely."""

import os
import struct
import sys
import zlib
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import openpyxl
import pytest
from gazelab.recording import load_source, read
from gazelab.recording.readers import bids_files, bulk
from gazelab.stimuli import (
    GazelabError,
    InputError,
    imageset,
    limits,
    load_image,
    load_study,
    tables,
)
from helpers import gazelab, store_session
from PIL import Image
from test_bids import dataset as bids_dataset

MB, GB = 10**6, 10**9
capped = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and sparse files")


def under_cap(*arguments):
    """The error of a command that has 2 GB of address space and 60 s of CPU."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * GB, 2 * GB))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each takes address space
    return gazelab(*arguments, ok=False, preexec_fn=cap, env=one_thread).stderr


def grown(path, n_bytes, start=b""):
    """A file of this size that takes no room on the disk."""
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(start)
        file.truncate(n_bytes)
    return path


def with_rows(path, name, n_rows):
    """Give an HDF5 table this many rows, none of which is stored."""
    with h5py.File(path, "r+") as file:
        file.create_dataset(name, (n_rows,), file.pop(name).dtype, chunks=(100_000,))
    return path


def as_mat(dataset):
    (dataset / "fixations.csv").unlink()
    (dataset / "images").rename(dataset / "stimuli")
    (dataset / "eye").mkdir()
    return dataset / "eye/fixations.mat"


@capped
@pytest.mark.parametrize(
    ("name", "start", "n_bytes", "reader", "message"),
    [
        ("a.tif", b"II*\0", GB, load_image, "1,000 MB"),
        ("study.toml", b"seed = 1\n", 10 * MB, load_study, "10 MB"),
        ("boxes.csv", b"image\n", 500 * MB, lambda p: tables.read_table(p, ["image"]), "500 MB"),
        ("a.asc", b"MSG 1 x\n", 8 * GB, read, "8 GB"),
        ("a.csv", b"time,x,y\n", 8 * GB, read, "8 GB"),
        ("a.edf", b"SR_RESEARCH", 2 * GB, read, "2 GB"),
        ("a.xls", b"\xd0\xcf\x11\xe0", GB, read, "1,000 MB unpacked"),
        ("a.asc", b"MSG 1 x\n", 5 * MB, read, "2 MB in one line"),
    ],
)
def test_a_file_one_byte_too_large(tmp_path, name, start, n_bytes, reader, message):
    with pytest.raises(InputError, match=f"{name}.*: over {message}"):
        reader(grown(tmp_path / name, n_bytes + 1, start))


@capped
def test_the_files_of_bids(tmp_path):
    physio = grown(bids_dataset(tmp_path), 2 * GB + 1)
    with pytest.raises(InputError, match=r"tsv\.gz: over 2 GB"):
        read(physio)
    grown(tmp_path / "task-look_physio.json", 10 * MB + 1)
    with pytest.raises(InputError, match="json: over 10 MB"):
        read(physio)


@pytest.mark.parametrize(
    ("module", "name"), [(bids_files, "GAZE_BYTES"), (bulk, "GAZE_ROWS"), (bulk, "GARBLED_LINES")]
)
def test_limits_that_show_only_while_a_file_is_read(tmp_path, monkeypatch, module, name):
    physio = bids_dataset(tmp_path, [(n, 1, 2, 3 if n % 3 else "x") for n in range(0, 9000, 10)])
    monkeypatch.setattr(bids_files, "PIECE_BYTES", 1000)
    assert len(read(physio).samples) == 600
    monkeypatch.setattr(module, name, limits.Limit(100, "things", ""))
    with pytest.raises(InputError, match="over 100 things"):
        read(physio)


@pytest.mark.parametrize(
    ("n_columns", "n_rows", "message"),
    [(1, 20_000_001, "20 million rows"), (1000, 100_001, "100 million cells")],
)
def test_a_table_of_too_many_rows(tmp_path, n_columns, n_rows, message):
    heading = ",".join(["image", *(f"c{n}" for n in range(1, n_columns))])
    (tmp_path / "a.csv").write_text(heading + "\n" * (n_rows + 1))
    with pytest.raises(InputError, match=message):
        tables.read_table(tmp_path / "a.csv", ["image"])


def test_a_study_of_too_many_images(study):
    text = (study / "study.toml").read_text(encoding="utf-8")
    names = "".join(f'"x{n}.png",' for n in range(20_001 - 6))
    (study / "study.toml").write_text(text.replace("files = [", f"files = [{names}"), "utf-8")
    with pytest.raises(InputError, match="over 20,000 images"):
        imageset.study_images(load_study(study))


def test_a_workbook_with_a_stray_cell_far_away(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "time", "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="over 100 million cells"):
        read(tmp_path / "a.xlsx")


def test_small_files_that_unpack_to_too_much(tmp_path, dataset):
    with ZipFile(tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = GB + 1
    with pytest.raises(InputError, match="over 1,000 MB unpacked"):
        read(tmp_path / "a.xlsx")
    packed = zlib.compress(struct.pack("<2I", 14, GB + 1) + bytes(1000))
    heading = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    as_mat(dataset).write_bytes(heading + struct.pack("<2I", 15, len(packed)) + packed)
    with pytest.raises(InputError, match="mat: over 1,000 MB unpacked"):
        load_source(dataset, px_per_degree=20)


@capped
def test_a_session_on_either_side_of_the_limit(study):
    path = with_rows(store_session(study, "p1"), "samples", 200_000_001)
    assert "p1.h5: over 200 million rows" in under_cap("info", path)
    with_rows(path, "samples", 190_000_000)
    assert "p1.h5: there is not enough memory" in under_cap("info", path)


def test_an_iohub_file_of_too_many_rows(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.attrs["TITLE"] = np.bytes_("ioHub DataStore")
        name = "data_collection/events/eyetracker/BinocularEyeSampleEvent"
        file.create_dataset(name, (200_000_001,), [("time", "f8")], chunks=(1000,))
    with pytest.raises(InputError, match="hdf5: over 200 million rows"):
        read(tmp_path / "a.hdf5")


def test_a_lack_of_memory_is_not_called_damage(study, monkeypatch):
    monkeypatch.setattr(Image.Image, "tobytes", lambda _: bytearray(2**60))
    with pytest.raises(GazelabError, match=r"000\.png: there is not enough memory"):
        load_image(study / "images/000.png")

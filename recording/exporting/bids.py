"""Sessions as a BIDS data set, with gaze as physiological recordings of the type eyetrack."""

import gzip
import io
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ...stimuli import InputError, Study
from ...stimuli.errors import some
from ...stimuli.files import whole_file, write_text
from ...stimuli.images import file_sha256
from ...stimuli.imageset import study_images
from ..session import EYES, NO_ONE_EYE, Recording
from .sidecars import (
    FIXATIONS,
    PARTICIPANTS,
    README,
    events_sidecar,
    physio_sidecar,
    physioevents_sidecar,
)
from .source import Sessions, trial_rows
from .tables import ROWS_AT_ONCE, as_written, write_json

BIDS_VERSION = "1.11.1"
TASK = "freeviewing"


def write_bids(sessions: Sessions, folder: Path) -> list[str]:
    """Write the data set, and return notes on what it could not hold."""
    outlines = list(sessions.outlines.values())
    ids = labels(session.header.participant for session in outlines)
    subjects = {name: f"sub-{label}" for name, label in ids.items()}
    _describe(sessions, subjects, folder)
    stimuli, absent = _copy_stimuli(outlines, sessions.study, folder / "stimuli")
    unsampled = []
    for session in sessions:
        subject = subjects[session.header.participant]
        (folder / subject / "beh").mkdir(parents=True)
        _write_session(session, stimuli, folder / subject / "beh" / f"{subject}_task-{TASK}")
        unsampled += [session.header.participant] * session.samples.empty
    renamed = [f"{name} as {subjects[name]}" for name in ids if ids[name] != name]
    notes = {
        "BIDS allows only letters and digits in an ID": renamed,
        "BIDS allows no spaces or accents in an image's name": [
            f"{name} as {place}" for (name, _), place in stimuli.items() if Path(place).name != name
        ],
        "Not in stimuli/, since the image that was shown is not in the study": absent,
        "Without samples, so their fixations are in a _beh.tsv table": unsampled,
    }
    return [f"{what}: {some(names)}." for what, names in notes.items() if names]


def labels(names: Iterable[str], *, files: bool = False) -> dict[str, str]:
    """For each name, one that BIDS allows. No two are alike, even in another letter case.

    A name that is allowed stays. That of a file may also hold ``+_.-``, and keeps its suffix.
    """
    barred = r"[^A-Za-z0-9+_.-]" if files else "[^A-Za-z0-9]"
    plain = {name: re.sub(barred, "", unicodedata.normalize("NFKD", name)) for name in names}
    found, taken = {}, set[str]()
    for name in sorted(plain, key=lambda name: (plain[name] != name, name)):
        suffix = Path(name).suffix if files else ""
        stem = plain[name].removesuffix(suffix).lstrip(".")
        tries = chain([stem] * bool(stem), (f"{stem}x{n}" for n in count(2)))
        found[name] = next(t + suffix for t in tries if (t + suffix).lower() not in taken)
        taken.add(found[name].lower())
    return {name: found[name] for name in plain}


def _describe(sessions: Sessions, subjects: dict[str, str], folder: Path) -> None:
    """The files at the top, which speak of every participant."""
    outlines = {subjects[s.header.participant]: s for s in sessions.outlines.values()}
    made = {"Name": "gazelab", "Version": version("gazelab")}
    name = sessions.study.folder.resolve().name if sessions.study else "Free viewing"
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
    write_json(folder / "dataset_description.json", description | {"GeneratedBy": [made]})
    write_text(folder / "README", [README, *(f"\n{note}\n" for note in sessions.notes)])
    rows = [
        (
            subject,
            s.header.participant,
            s.header.simulated,
            s.header.complete,
            s.header.dominant_eye,
        )
        for subject, s in outlines.items()
    ]
    columns = ["participant_id", *PARTICIPANTS]
    _write_table(folder / "participants", pd.DataFrame(rows, columns=columns), PARTICIPANTS)
    for part in ("participant", "questionnaire"):
        answers = pd.concat({key: getattr(s, part) for key, s in outlines.items()}, names=["who"])
        if len(answers):
            (folder / "phenotype").mkdir(exist_ok=True)
            _write_answers(folder / "phenotype" / part, answers.reset_index(level="who"))
    (folder / "code").mkdir()
    write_json(folder / "code" / "provenance.json", sessions.provenance())


def _write_answers(stem: Path, answers: pd.DataFrame) -> None:
    # The prefix keeps a question's name from being one that BIDS defines, or a formula.
    headings = {name: f"q_{label}" for name, label in labels(answers["name"]).items()}
    answers = answers.drop_duplicates(["who", "name"], keep="last")
    wide = answers.pivot(index="who", columns="name", values="answer")[list(headings)]
    sidecar = {
        headings[name]: {"LongName": name, "Description": question}
        for name, question in zip(answers["name"], answers["question"], strict=True)
    }
    _write_table(stem, wide.rename(columns=headings).reset_index(names="participant_id"), sidecar)


def _copy_stimuli(
    sessions: list[Recording], study: Study | None, folder: Path
) -> tuple[dict[tuple[str, str], str], list[str]]:
    """Copy the images that were shown. Give their places by name and hash, and those not found."""
    shown = pd.concat([session.trials for session in sessions]).query("image != ''")
    extras = []
    with suppress(InputError):  # the sessions are worth exporting without their practice images
        extras = [image for image in study_images(study) if image.role != "main"] if study else []
    places, absent, allowed = {}, [], labels(shown["image"], files=True)
    for name, sha256 in shown[["image", "sha256"]].drop_duplicates().to_numpy():
        paths = {"images": study.image_folder / name} if study else {}
        paths |= {image.role: image.path for image in extras if image.name == name}
        for kind, path in paths.items():
            if path.is_file() and file_sha256(path) == sha256:
                (folder / kind).mkdir(parents=True, exist_ok=True)
                places[name, sha256] = f"{kind}/{allowed[name]}"
                with whole_file(folder / places[name, sha256], overwrite=True) as temporary:
                    shutil.copyfile(path, temporary)
                break
        else:
            absent.append(name)
    return places, absent


def _write_session(session: Recording, stimuli: dict[tuple[str, str], str], stem: Path) -> None:
    trials, samples = session.trials.sort_values("onset_ms", kind="stable"), session.samples
    zero_ms = samples["t_ms"].iloc[0] if len(samples) else 0.0
    usual = {
        "onset": (trials["onset_ms"] - zero_ms) / 1000,
        "duration": (trials["offset_ms"] - trials["onset_ms"]) / 1000,
        "trial_type": trials["role"],
        "stim_file": [
            stimuli.get(key, "") for key in zip(trials.image, trials.sha256, strict=True)
        ],
    }
    rows = pd.DataFrame(usual).join(trial_rows(session).drop(columns="role"))
    _write_table(Path(f"{stem}_events"), rows, events_sidecar(session.header))
    if samples.empty:
        if len(session.fixations):
            _write_table(Path(f"{stem}_beh"), session.fixations[list(FIXATIONS)], FIXATIONS)
        return
    used = {*trials["eye"], *session.events["eye"]}
    eyes = [e for e in EYES if e in used or samples.filter(like=f"{e}_").notna().any(axis=None)]
    if not eyes or session.header.eye_choice in NO_ONE_EYE:
        eyes = EYES[:1]
    for number, eye in enumerate(eyes, 1):
        name = f"{stem}_recording-eye{number}_physio"
        sidecar = physio_sidecar(session, eye)
        columns = ["t_ms", f"{eye}_x_px", f"{eye}_y_px", f"{eye}_pupil", "tracker_ms"]
        columns += sidecar["Columns"][len(columns) :]
        _write_packed(Path(name), _number_lines(samples[columns]), sidecar)
        if len(events := _events(session, eye)):
            lines = _tsv(events, header=False).encode()
            _write_packed(Path(f"{name}events"), [lines], physioevents_sidecar())


def _events(session: Recording, eye: str) -> pd.DataFrame:
    """The tracker's own events of one eye. An event's end holds all that is known of it."""
    events = session.events
    ends = events[events["kind"].str.endswith("_end") & events["eye"].isin([eye, ""])]
    rows = {
        "onset": ends["t_ms"] - ends["duration_ms"].fillna(0),
        "duration": ends["duration_ms"] / 1000,
        "trial_type": ends["kind"].str.removesuffix("_end"),
        "x_coordinate": ends["x_px"],
        "y_coordinate": ends["y_px"],
    }
    return pd.DataFrame(rows).sort_values("onset", kind="stable")


def _number_lines(rows: pd.DataFrame) -> Iterator[bytes]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        columns = [pa.array(c.to_numpy()) for _, c in rows[start : start + ROWS_AT_ONCE].items()]
        text = io.BytesIO()
        options = csv.WriteOptions(include_header=False, delimiter="\t")
        csv.write_csv(pa.table(columns, names=list(rows)), text, options)
        yield text.getvalue().replace(b"nan", b"n/a")


def _tsv(rows: pd.DataFrame, *, header: bool = True) -> str:
    """BIDS has no empty cell, and no cell of several lines."""
    cells = as_written(rows).replace(r"[\t\r\n]+", " ", regex=True).replace("", None)
    return cells.to_csv(sep="\t", na_rep="n/a", header=header, index=False, lineterminator="\n")


def _write_table(stem: Path, rows: pd.DataFrame, sidecar: dict[str, Any]) -> None:
    with whole_file(stem.with_suffix(".tsv")) as temporary:
        temporary.write_bytes(_tsv(rows).encode())
    write_json(stem.with_suffix(".json"), sidecar)


def _write_packed(stem: Path, lines: Iterable[bytes], sidecar: dict[str, Any]) -> None:
    with (
        whole_file(stem.with_suffix(".tsv.gz")) as temporary,
        temporary.open("wb") as file,
        # No time, so that the same session gives the same bytes. The name keeps two eyes with
        # the same gaze, as from a mouse, from looking like one file named twice.
        gzip.GzipFile(f"{stem.name}.tsv", "wb", compresslevel=1, fileobj=file, mtime=0) as packed,
    ):
        packed.writelines(lines)
    write_json(stem.with_suffix(".json"), sidecar)

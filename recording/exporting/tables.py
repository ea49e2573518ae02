"""Tidy tables for R and spreadsheets. Every number is written so that it reads back the same."""

import codecs
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ...stimuli import Placement
from ...stimuli.files import whole_file, write_text
from ...stimuli.images import file_sha256
from ...stimuli.tables import guard_text
from ..datasets import read_dataset
from ..quality import SessionQuality, main_trials, validation_table
from ..session import EYES, Recording
from .source import Sessions, session_facts, trial_rows

ROWS_AT_ONCE = 100_000


def write_csv(sessions: Sessions, folder: Path) -> list[str]:
    """Write every table, each with its headings even if it has no rows, and return notes."""
    tables = {
        "fixations": _fixations,
        "trials": trial_rows,
        "quality": _quality,
        "validations": validation_table,
        "questionnaire": _answers,
    }
    for name, rows_of in tables.items():
        parts = (_arrow(_named(rows_of(s), s)) for s in sessions.outlines.values())
        _write(folder / f"{name}.csv", parts)
    _write(folder / "samples.csv", (part for session in sessions for part in _samples(session)))
    write_json(folder / "provenance.json", sessions.provenance())
    return []


def write_dataset(source: Path, folder: Path) -> None:
    """A data set has nothing but fixations, and the trials that they imply."""
    fixations, _, file = read_dataset(source)
    trials = fixations.groupby(["participant", "image"]).size().reset_index(name="n_fixations")
    _write(folder / "fixations.csv", [_arrow(fixations)])
    _write(folder / "trials.csv", [_arrow(trials)])
    made = {"gazelab": version("gazelab"), "files": {file.name: file_sha256(file)}}
    write_json(folder / "provenance.json", made)


def as_written(rows: pd.DataFrame) -> pd.DataFrame:
    """With text that cannot run as a formula, and truth as R and spreadsheets spell it."""
    truths = {
        str(name): column.map({True: "TRUE", False: "FALSE"})
        for name, column in rows.items()
        if pd.api.types.is_bool_dtype(column)
    }
    return guard_text(rows).assign(**truths)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, [json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False), "\n"])


def _write(path: Path, parts: Iterable[pa.Table]) -> None:
    with whole_file(path) as temporary, temporary.open("wb") as file:
        for part in parts:
            if not file.tell():  # without the mark, Excel takes UTF-8 for the local code page
                file.write(codecs.BOM_UTF8 + ",".join(part.column_names).encode() + b"\n")
            csv.write_csv(part, file, csv.WriteOptions(include_header=False))


def _arrow(rows: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(as_written(rows), preserve_index=False, nthreads=1)


def _named(rows: pd.DataFrame, session: Recording) -> pd.DataFrame:
    """Every row begins with whose it is, and whether that gaze was simulated."""
    first = {"participant": session.header.participant, "simulated": session.header.simulated}
    return rows.assign(**first)[[*first, *(name for name in rows if name not in first)]]


def _fixations(session: Recording) -> pd.DataFrame:
    trials = session.trials[["trial", "image", "excluded"]]
    rows = trials.merge(session.fixations.drop(columns="image"), on="trial")
    return rows.merge(session.trials[["trial", "px_per_degree"]], on="trial")


def _quality(session: Recording) -> pd.DataFrame:
    means = pd.json_normalize(asdict(SessionQuality.of(session)), sep="_")
    n_excluded = main_trials(session)["excluded"].sum()
    return pd.DataFrame([session_facts(session)]).join(means.assign(n_excluded=n_excluded))


def _answers(session: Recording) -> pd.DataFrame:
    asked = {"before": session.participant, "after": session.questionnaire}
    return pd.concat(asked, names=["asked"]).reset_index(level="asked")


def _samples(session: Recording) -> Iterator[pa.Table]:
    """The samples in pieces, each beside its trial. They are placed by time alone."""
    trials = session.trials.sort_values("onset_ms", ignore_index=True)
    # The spare last row is for the samples between trials, which no analysis uses.
    beside = trials[["trial", "image", "excluded"]].convert_dtypes().reindex(range(len(trials) + 1))
    beside = _arrow(_named(beside.fillna({"excluded": True}), session))
    names = ["onset_ms", "offset_ms", *(field.name for field in fields(Placement))]
    numbers = {name: np.append(trials[name].to_numpy(float), np.nan) for name in names}
    left = np.append(trials["eye"] == EYES[0], False)
    for start in range(0, max(len(session.samples), 1), ROWS_AT_ONCE):
        samples = session.samples.iloc[start : start + ROWS_AT_ONCE]
        t_ms = samples["t_ms"].to_numpy()
        row = numbers["onset_ms"].searchsorted(t_ms, "right") - 1
        row = np.where(t_ms < numbers["offset_ms"][row], row, len(trials))
        onset_ms, _, *placement = (values[row] for values in numbers.values())
        gaze_px = (
            np.where(left[row], *(samples[f"{eye}_{axis}_px"] for eye in EYES)) for axis in "xy"
        )
        x, y = np.float32(Placement(*placement).to_image(*gaze_px))  # pyright: ignore
        # Rounding to nanoseconds takes off only the digits that the subtraction makes up.
        columns = {"trial_ms": (t_ms - onset_ms).round(6), "x": x, "y": y, **samples}
        part = beside.take(row)
        for name, values in columns.items():
            part = part.append_column(name, pa.array(values, from_pandas=True))
        yield part

"""From files to runs: one participant's stretch of recording, on one clock that never goes back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli import InputError
from ..readers.base import NO_TRIAL, GazeFile, frame
from ..session import EYES

# Where a clock starts again, this pause keeps a fixation from spanning the join.
PAUSE_MS = 2000
# Stands for a duration that the file does not give.
INSTANT_MS = 2**-6
_PARTNER_WORDS = re.compile(
    r"(?i)(_recording-[a-z\d]+_physio(events)?"
    r"|(^|[ _.-]+)(samples?|events?|fixations?|(all[ _])?gaze)([ _-]only)?)$"
)


@dataclass(frozen=True, eq=False)
class Run:
    """``gaze`` has at least one block, and each block says whether it is ``timed``.

    A block's ``shift_ms`` has been added to the file's times. Fixations without onsets, in a
    block that is not timed, are laid end to end.
    """

    paths: tuple[Path, ...]
    gaze: GazeFile
    has_blocks: bool

    def __str__(self) -> str:
        return " and ".join(map(str, self.paths))

    @property
    def name(self) -> str:
        return common_name(self.paths[0])


def common_name(path: Path) -> str:
    """What a file's name shares with its partner's: p1 for ``p1 Samples.txt``."""
    stem = Path(path.name.removesuffix(".gz")).stem
    return _PARTNER_WORDS.sub("", stem) or path.resolve().parent.name


def runs_of(path: Path, gaze: GazeFile) -> Iterator[Run]:
    """A run for each participant in a file."""
    names = gaze.trials["participant"].replace("", gaze.participant)
    if names.nunique() <= 1:
        yield _on_one_clock(path, replace(gaze, participant=next(iter(names), gaze.participant)))
        return
    for name, blocks in gaze.trials.groupby(names, sort=False):
        renumbered, tables = pd.Series(range(len(blocks)), blocks.index, "i4"), {}
        for key in ("samples", "events", "messages"):
            rows = getattr(gaze, key)
            rows = rows[rows["trial"].isin(blocks.index)].reset_index(drop=True)
            tables[key] = rows.assign(trial=renumbered[rows["trial"]].to_numpy())
        own = replace(gaze, participant=str(name), trials=blocks.reset_index(drop=True), **tables)
        yield _on_one_clock(path, own)


def _on_one_clock(path: Path, gaze: GazeFile) -> Run:
    samples, events, messages, blocks = gaze.samples, gaze.events, gaze.messages, gaze.trials
    if not (has_blocks := len(blocks) > 0):
        blocks = frame("trials", {"image": [""]})
        samples, events, messages = (rows.assign(trial=0) for rows in (samples, events, messages))
    untimed = events["trial"][events["onset_ms"].isna() & (events["kind"] == "fixation")].unique()
    lengths = events["duration_ms"].where(events["duration_ms"] > 0, INSTANT_MS)
    in_turn = lengths.groupby(events["trial"]).cumsum() - lengths
    onsets = events["onset_ms"].mask(events["trial"].isin(untimed), in_turn)
    events = events.assign(onset_ms=onsets, duration_ms=lengths)

    times = [samples["t_ms"].groupby(samples["trial"]).agg(["min", "max"]).stack().droplevel(1)]
    times += [t_ms.set_axis(events["trial"]) for t_ms in (onsets, onsets + lengths)]
    data = pd.concat(times).groupby(level=0).agg(["min", "max"]).reindex(blocks.index)
    timed = ~blocks.index.isin(untimed)
    onset = blocks["onset_ms"].where(timed).fillna(data["min"]).fillna(0).to_numpy()
    offset = np.fmax(blocks["offset_ms"].where(timed).fillna(data["max"]).to_numpy(), onset)
    first, last = np.fmin(onset, data["min"].to_numpy()), np.fmax(offset, data["max"].to_numpy())
    shift_ms = np.zeros(len(blocks))
    for n in range(1, len(blocks)):
        again = onset[n] <= (onset[n - 1] + offset[n - 1]) / 2 or not timed[n - 1 : n + 1].all()
        shift_ms[n] = shift_ms[n - 1] + again * np.ceil(last[n - 1] + PAUSE_MS - first[n])

    def shifted(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        if not shift_ms.any():
            return rows
        rows = rows[rows["trial"] != NO_TRIAL]  # nothing says which clock these are on
        return rows.assign(**{column: rows[column] + shift_ms[rows["trial"]]})

    blocks = blocks.assign(onset_ms=onset + shift_ms, offset_ms=offset + shift_ms)
    samples = shifted(samples, "t_ms")
    t_ms = samples["t_ms"].to_numpy()
    if len(t_ms) and (np.maximum.accumulate(t_ms) - t_ms).max() > 100:
        raise InputError(
            f"{path}: its clock runs backwards within a trial, so samples cannot be dated. Split "
            "the file there or, in a table, give each trial its own value in a trial column."
        )
    gaze = replace(
        gaze,
        samples=samples.dropna(subset="t_ms").sort_values("t_ms", kind="stable"),
        events=shifted(events, "onset_ms"),
        messages=shifted(messages, "t_ms"),
        trials=blocks.assign(timed=timed, shift_ms=shift_ms),
    )
    return Run((path,), gaze, has_blocks)


def join_partners(runs: Sequence[Run]) -> list[Run]:
    """One participant's runs, with the files of one recording made into one."""
    joined: list[Run] = []
    # Files in one folder are tried first, and files with samples lead.
    for run in sorted(runs, key=lambda run: run.gaze.samples.empty):
        partners = [other for other in joined if _complete_each_other(other, run)]
        partners = [other for other in partners if other.name == run.name] or [
            other for other in partners if other.gaze.events.empty and run.gaze.samples.empty
        ]
        near = [other for other in partners if other.paths[0].parent == run.paths[0].parent]
        if len(partners := near or partners) > 1:
            raise InputError(
                f"{run}: could belong with {' or '.join(map(str, partners))}. "
                "Give a recording's files one name, as in p1_samples.txt and p1_events.txt."
            )
        if partners:
            joined[joined.index(partners[0])] = _joined(partners[0], run)
        else:
            joined.append(run)
    return sorted(
        joined, key=lambda run: runs.index(next(r for r in runs if r.paths[0] == run.paths[0]))
    )


def _complete_each_other(lead: Run, other: Run) -> bool:
    a, b = lead.gaze, other.gaze
    if a.samples.empty or a.format.split()[0] != b.format.split()[0]:
        return False
    if not (b.samples.empty or {a.eyes, b.eyes} == {(eye,) for eye in EYES}):
        return False
    t_ms = a.samples["t_ms"]
    overlap = (b.trials["onset_ms"] <= t_ms.max()) & (b.trials["offset_ms"] >= t_ms.min())
    return bool(overlap.any())


def _joined(lead: Run, other: Run) -> Run:
    a, b = lead.gaze, other.gaze
    paths, new = (*lead.paths, *other.paths), ~b.events["eye"].isin(a.fixations["eye"])
    if b.samples.empty and len(a.events) and not new.any():
        return replace(lead, paths=paths)  # the samples' file lists the same events
    shifts = [run.gaze.trials["shift_ms"] for run in (lead, other)]
    if any(shift.any() for shift in shifts) and not shifts[0].equals(shifts[1]):
        raise InputError(
            f"{lead} and {other}: their clocks start again with each trial, so they cannot be "
            "matched. Import one of them alone."
        )
    samples = a.samples
    if len(b.samples):
        its, ours = (samples.filter(like=eye).columns for eye in (*b.eyes, *a.eyes))
        # Two samples may share a time, and must not be paired with each other's partners.
        first, second = (
            rows[["t_ms", *own]].assign(nth=rows.groupby("t_ms").cumcount())
            for rows, own in ((samples, ours), (b.samples, its))
        )
        both = first.merge(second, "outer", on=["t_ms", "nth"])
        samples = both.drop(columns="nth").assign(trial=NO_TRIAL)
    facts = ("screen_px", "screen_cm", "distance_cm", "started_at", "pupil_unit")
    gaze = replace(
        a,
        **{key: getattr(a, key) or getattr(b, key) for key in facts},
        tracker=max(a.tracker, b.tracker, key=len),
        samples=samples,
        events=pd.concat(
            [rows for rows in (a.events, b.events[new]) if len(rows)] or [a.events],
            ignore_index=True,
        ),
        event_axes=b.event_axes if len(b.events) else a.event_axes,
        messages=pd.concat([a.messages, b.messages]).drop_duplicates(["t_ms", "text"]),
        trials=a.trials if lead.has_blocks else b.trials,
        eyes=tuple(eye for eye in EYES if eye in a.eyes + b.eyes) or a.eyes,
        complete=a.complete and b.complete,
        warnings=a.warnings + b.warnings,
    )
    return Run(paths, gaze, lead.has_blocks or other.has_blocks)

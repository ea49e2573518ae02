"""The commands that look into gaze files, and bring other trackers' files in."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from ..recording import Layout


def _text(help: str, metavar: str) -> object:
    return Option(help=help, metavar=metavar, show_default=False)


Columns = Annotated[
    str | None,
    _text("A plain table's headings, such as time=t,x=gaze_h,y=gaze_v.", "ROLE=NAME,..."),
]
TimeUnit = Annotated[str | None, _text("A plain table's times: s, ms, us or ns.", "UNIT")]
Unit = Annotated[
    str | None,
    _text(
        "Of positions: px, image_px, fraction, norm, height, mm, cm or deg.",
        "UNIT",
    ),
]
Origin = Annotated[
    str | None,
    _text("Of positions: top-left, bottom-left, centre (y up) or centre-y-down.", "PLACE"),
]


def info(
    file: Annotated[
        Path,
        Argument(help="A session, finished or not, or another tracker's file.", show_default=False),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    columns: Columns = None,
    time_unit: TimeUnit = None,
    unit: Unit = None,
    origin: Origin = None,
) -> None:
    """Summarise a gaze file."""
    from ..recording.summary import file_summary

    summary = file_summary(file, _layout(columns, time_unit, unit, origin))
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    summary.pop("warnings", None)  # the log has shown them
    width = max(map(len, summary)) + 1
    for name, value in summary.items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else value
        print(f"{name:<{width}}{'' if text is None else text}".rstrip())


def import_(
    files: Annotated[list[Path], Argument(help="Other trackers' files.", show_default=False)],
    out: Annotated[Path, Option(help="The study to make, or to add to.")],
    images: Annotated[Path | None, Option(help="The folder of the images shown.")] = None,
    screen_px: Annotated[str | None, _text("The resolution, such as 1920x1080.", "WxH")] = None,
    screen_cm: Annotated[str | None, _text("The lit area, such as 53.1x29.9.", "WxH")] = None,
    distance_cm: Annotated[float | None, Option(help="From the eye to the screen.")] = None,
    placement: Annotated[
        str | None,
        _text(
            "How images were drawn: centre (unscaled), fit, stretch or LEFT,TOP,WIDTH,HEIGHT.",
            "HOW",
        ),
    ] = None,
    participant: Annotated[str | None, _text("Whose all the files are.", "ID")] = None,
    participant_pattern: Annotated[
        str | None, _text("Its group finds the ID in each file's path.", "REGEX")
    ] = None,
    eye: Annotated[
        str | None,
        _text("left or right. By default the files' own, or the one with more data.", "EYE"),
    ] = None,
    image_pattern: Annotated[
        str | None, _text("Its group finds the image's name in a message.", "REGEX")
    ] = None,
    image_variable: Annotated[
        str | None, _text("The trial variable or column that names the image.", "NAME")
    ] = None,
    image: Annotated[str | None, _text("The one image that was shown throughout.", "NAME")] = None,
    start_pattern: Annotated[str | None, _text("The message as an image appears.", "REGEX")] = None,
    end_pattern: Annotated[str | None, _text("The message as it goes.", "REGEX")] = None,
    duration_ms: Annotated[
        float | None, Option(help="The longest that an image was shown.")
    ] = None,
    columns: Columns = None,
    time_unit: TimeUnit = None,
    unit: Unit = None,
    origin: Origin = None,
) -> None:
    """Make a study that can be analysed from other trackers' files."""
    from ..analysis.faces import best_detector
    from ..recording import Geometry, TrialRules, import_files
    from ..stimuli.study import STUDY_FILE

    pixels = _size(screen_px, "--screen-px")
    done = import_files(
        files,
        out,
        images=images,
        geometry=Geometry(
            pixels and (round(pixels[0]), round(pixels[1])),
            _size(screen_cm, "--screen-cm"),
            distance_cm,
            placement,
        ),
        rules=TrialRules(
            image_pattern, image, image_variable, start_pattern, end_pattern, duration_ms
        ),
        layout=_layout(columns, time_unit, unit, origin),
        participant=participant,
        participant_pattern=participant_pattern,
        eye=eye,
        faces="" if (out / STUDY_FILE).exists() else best_detector(),
    )
    if len(done.sessions):
        print(done.sessions.to_string(index=False))
    for note in done.notes:
        print(f"Note: {note}")
    print(f'New sessions: {len(done.sessions)}. Next: gazelab analyze "{out}" --out results')


def _size(text: str | None, option: str) -> tuple[float, float] | None:
    if text is None:
        return None
    number = r"\s*(\d{1,6}(?:[.,]\d+)?)\s*"
    if not (found := re.fullmatch(rf"{number}[x×*]{number}(?:px|cm)?", text.lower())):
        raise BadParameter("write WIDTHxHEIGHT, with an x between the two", param_hint=option)
    return float(found[1].replace(",", ".")), float(found[2].replace(",", "."))


def _layout(
    columns: str | None, time_unit: str | None, unit: str | None, origin: str | None
) -> "Layout | None":
    if not (columns or time_unit or unit or origin):
        return None
    from ..recording import Axes, Layout

    # A heading may hold commas, so a pair begins only where a role and its = follow.
    pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", columns or "") if pair]
    if not all(role.strip() and name.strip() for role, _, name in pairs):
        raise BadParameter("write ROLE=HEADING pairs, such as time=t,x=gx", param_hint="--columns")
    unit, origin = (
        text and text.strip().lower().replace("center", "centre") for text in (unit, origin)
    )
    if unit in ("norm", "height", "mm", "cm", "deg") and not origin:
        raise BadParameter(f"{unit} needs --origin too, such as centre", param_hint="--unit")
    return Layout(
        {role.strip().lower(): name.strip() for role, _, name in pairs},
        time_unit and time_unit.strip().lower(),
        Axes(unit or "px", origin or "top-left") if unit or origin else None,
    )

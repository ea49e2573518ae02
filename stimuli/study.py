"""Read a study file, with errors that point at the line."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .errors import InputError, suggestion
from .limits import SETTINGS_BYTES
from .settings import Section, Settings
from .tables import read_text

STUDY_FILE = "study.toml"
# What word processors, web pages and habit put into a line that is not TOML, and the remedy.
_SLIPS = {
    r"^\s*```": "Remove the lines of backticks that came with the pasted text.",
    r"=\s*\[?\s*[“”„‘’«]": "Text needs straight quotes.",
    r'^[^"#]*([^\S \t]|[\u200b\ufeff])': "It holds a no-break or hidden space. Type it afresh.",
    r'"[^"]*\\[^n"]': "Write paths with forward slashes.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d": "Numbers need a decimal point.",
    r"=\s*-?[\d.]+ *[a-z%°]": "Write the number alone; its unit is in the setting's name.",
}
_SYNTAX = "Text needs straight quotes, numbers a decimal point, and paths forward slashes."


@dataclass(frozen=True)
class Study:
    """A study folder, its study file as written, and what that file means."""

    folder: Path
    text: str
    settings: Settings

    @property
    def file(self) -> Path:
        return self.folder / STUDY_FILE

    @property
    def image_folder(self) -> Path:
        return self.folder / self.settings.images.folder

    @property
    def session_folder(self) -> Path:
        return self.folder / "sessions"


def is_study(path: Path) -> bool:
    return path.name == STUDY_FILE or (path / STUDY_FILE).is_file()


def load_study(folder: Path | str) -> Study:
    """Read ``folder/study.toml``. The path of the file itself will do too."""
    folder = Path(folder)
    folder = folder.parent if folder.name == STUDY_FILE else folder
    path = folder / STUDY_FILE
    if not path.is_file():
        raise InputError(
            f"{path}: no such file. Check the folder's name, or make a study with: "
            "gazelab init STUDY --images DIR"
        )
    text = read_text(path, SETTINGS_BYTES)
    return Study(folder, text, parse_settings(text, path))


def parse_settings(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain_syntax(str(error), text, path)) from error
    except ValidationError as error:
        problems = [_explain(problem, text, path) for problem in error.errors()]
        raise InputError("\n".join(problems)) from error


def _explain_syntax(problem: str, text: str, path: Path) -> str:
    if not (found := re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", problem)):
        return f"{path}: {problem}. Check that every quote and bracket is closed."
    line = text.split("\n")[int(found[2]) - 1]
    if problem.startswith(("Cannot overwrite", "Cannot declare")):
        remedy = "It is there twice. Keep one."
    else:
        remedy = next((_SLIPS[slip] for slip in _SLIPS if re.search(slip, line)), _SYNTAX)
    return f"{path}, line {found[2]}: {found[1]} in {line[:80]!r}. {remedy}"


def _explain(problem: ErrorDetails, text: str, path: Path) -> str:
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    line = _line_of(problem["loc"], text)
    place = f"{path}, line {line}" if line else str(path)
    name = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        return f"{place}: unknown setting {name!r}. {suggestion(keys[-1], _keys_in(keys[:-1]))}"
    if problem["type"] == "missing":
        what = "a value" if isinstance(problem["loc"][-1], int) else "this"
        return f"{place}: {name}: {what} is missing. Add it."
    if problem["type"] == "value_error":
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}."
    value = problem["input"]
    quoted = problem["type"] == "literal_error" and isinstance(value, str) and value.isdigit()
    return f"{place}: {name} cannot be {value!r}. {problem['msg']}{', without quotes' * quoted}."


def _keys_in(tables: list[str]) -> list[str]:
    model: type[Section] = Settings
    for table in tables:
        kind = model.model_fields[table].annotation
        model = (get_args(kind) or (kind,))[0]  # pyright: ignore[reportAssignmentType]
    return list(model.model_fields)


def _line_of(location: tuple[int | str, ...], text: str) -> int:
    """The line of the innermost key of ``location`` that the text holds, or 0."""
    start, line = 0, 0
    for key, following in zip(location, (*location[1:], None), strict=False):
        if isinstance(key, int):
            continue
        name = re.escape(key)
        tables = list(re.finditer(rf"(?m)^[ \t]*\[+[ \t]*{name}[ \t]*\]", text[start:]))
        nth = following if isinstance(following, int) else 0
        found = tables[nth] if nth < len(tables) and not start else None
        if not (found := found or re.search(rf"(?m)^[ \t]*{name}[ \t]*=", text[start:])):
            break
        start += found.start()
        line = text.count("\n", 0, start) + 1
    return line

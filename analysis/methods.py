"""What names such as ``gbvs+centre``, ``wmap:blur=0.04`` or ``lab.safetensors`` stand for."""

import inspect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from ..stimuli import InputError
from ..stimuli.errors import suggestion
from .learned.files import SHIPPED, SUFFIX, ModelFile
from .models import MODELS, Model

# Each addition's share. Sharma et al. add the face map to the normalised map, which is a half.
# They also call it a fourth equal channel beside colour, intensity and orientation: a quarter.
WEIGHTS = {"face": 1 / 2, "face-channel": 1 / 4, "centre": 0.8}
ALL_AREAS = "areas"  # whatever their labels
_FACES = ("face", "face-channel")

_COMPARED = ["aws", "context-aware", "wmap", "gbvs"]
GROUPS = {
    "classic": ["itti", *_COMPARED, "bms"],
    "nascimento": [*_COMPARED, *(f"{model}+centre" for model in _COMPARED), "centre"],
}

_Weight = Annotated[float, Field(ge=0, le=1)]
_NAMES = (*MODELS, *SHIPPED)
_RESERVED = {"centre", "humans", "image", "gaze", "false_positive_rate", *GROUPS}


@dataclass(frozen=True)
class Addition:
    """A map that is mixed in: ``face``, ``face-channel``, ``centre``, ``areas`` or a label."""

    kind: str
    weight: float

    def __str__(self) -> str:
        return f"+{self.kind}" + ("" if self.weight == _usual(self.kind) else f":{self.weight}")

    def boxes(self, areas: Mapping[str, Any]) -> list[Any]:
        """Those entries of ``areas``, by label, that this mixes in."""
        return [boxes for label, boxes in areas.items() if self.kind in (ALL_AREAS, tidy(label))]


@dataclass(frozen=True)
class Method:
    """A model with its parameters or file, or a folder of maps, and what is mixed in, in turn."""

    model: str
    parameters: tuple[tuple[str, Any], ...] = ()
    additions: tuple[Addition, ...] = ()
    folder: Path | None = None
    file: ModelFile | None = None

    @property
    def implementation(self) -> Model:
        return Model(self.file.predict, density=True) if self.file else MODELS[self.model]

    @property
    def is_density(self) -> bool:
        return not (self.folder or self.additions) and self.implementation.density

    @property
    def name(self) -> str:
        parameters = "".join(f":{key}={value}".lower() for key, value in self.parameters)
        return self.model + parameters + "".join(map(str, self.additions))

    @property
    def face_weight(self) -> float:
        return sum(added.weight for added in self.additions if added.kind in _FACES)

    @property
    def areas(self) -> tuple[Addition, ...]:
        """The additions that are the analyst's areas of interest."""
        return tuple(added for added in self.additions if added.kind not in WEIGHTS)

    @property
    def baseline(self) -> "Method":
        """What its gain is held against: itself without its areas or, with none, its faces."""
        kept = tuple(added for added in self.additions if added not in self.areas)
        return replace(self, additions=kept) if self.areas else self.without_faces

    @property
    def without_faces(self) -> "Method":
        """And without other areas."""
        return replace(self, additions=tuple(a for a in self.additions if a.kind == "centre"))

    @property
    def plain(self) -> "Method":
        return replace(self, additions=())


def parse_methods(names: Sequence[str] | str, labels: Collection[str] = ()) -> list[Method]:
    """Methods from a list of names, or from names joined by commas. ``labels`` are of areas."""
    entries = [str(n).strip() for n in (names.split(",") if isinstance(names, str) else names)]
    declared = {e: _declared(e) for e in entries if re.match(r"[^:=]*=", e) and not _is_file(e)}
    own = {tidy(method.model): method for method in declared.values()}
    if len(own) < len(declared):
        raise InputError(f"Two folders or files share a name in {', '.join(declared)}. Rename one.")
    methods = []
    for entry in filter(None, entries):
        if entry in declared:
            methods.append(declared[entry])
        else:
            first, plus, rest = entry.partition("+")
            members = GROUPS.get(tidy(first), [first])
            methods += [parse_method(member + plus + rest, own, labels) for member in members]
    files = {method.model: method.file for method in methods}
    if twice := [method.model for method in methods if method.file != files[method.model]]:
        raise InputError(f"Two models are called {twice[0]}. Name each, as in mine=FILE.")
    return methods


def parse_method(name: str, own: Mapping[str, Method] = {}, labels: Collection[str] = ()) -> Method:
    """One name: a model, any ``:key=value``, and any ``+addition`` or ``+addition:weight``.

    The model may be a trained file's path, or one of ``own``, which the user has named.
    """
    first, *rest = tidy(name).split("+")
    model, *settings = first.split(":")
    if model in own and (model in MODELS or (model in SHIPPED and not rest)):
        raise InputError(f"{name!r} could mean the model or your own. Choose another NAME.")
    if model in own and not settings:
        method = own[model]
    elif model in MODELS:
        method = Method(model, tuple(_parameters(model, settings)))
    elif model in SHIPPED:
        if settings:
            raise InputError(f"{model} has no parameters. Adapt it with gazelab train.")
        method = Method(model, file=ModelFile.at(SHIPPED[model]))
    elif path := _leading_file(name):
        rest, first = tidy(name[len(path) :]).split("+")[1:], Path(path).name
        if tidy(first) in {*_NAMES, *_RESERVED}:
            raise InputError(f"{path}: its name is taken. Give it another, as in mine={path}.")
        method = Method(first, file=ModelFile.at(Path(path).expanduser()))
    else:
        remedy = suggestion(model, [*_NAMES, *own])
        raise InputError(f"There is no model {first!r}, and no trained model's file. {remedy}")
    additions = tuple(_addition(text, first, labels) for text in rest)
    if len({added.kind in _FACES or added.kind for added in additions}) < len(additions):
        raise InputError(f"{name!r} adds faces, an area or the centre twice. Add each once.")
    return replace(method, additions=additions)


def tidy(name: str) -> str:
    return name.lower().replace(" ", "").replace("center", "centre")


def _leading_file(name: str) -> str | None:
    """The path before any additions. It may hold a plus sign itself."""
    paths = [name.rsplit("+", n)[0] for n in range(name.count("+") + 1)]
    return next((p for p in paths if _is_file(p) or p.lower().endswith(SUFFIX)), None)


def _is_file(text: str) -> bool:
    with suppress(OSError, RuntimeError):  # no path at all, or one from an unknown user's home
        return Path(text).expanduser().is_file()
    return False


def _declared(entry: str) -> Method:
    name, place = (part.strip() for part in entry.split("=", 1))
    if "+" in name or any(tidy(name) in _settings(model) for model in MODELS):
        raise InputError(
            f"{entry!r} cannot be used. Parameters and weights follow colons, as in "
            "aws:blur=0.03:side_px=512 and gbvs+centre:0.5. To blend a folder's maps, "
            "list both NAME=DIR and NAME+centre."
        )
    if not re.fullmatch(r"[^\W_][\w.-]*", name) or tidy(name) in _RESERVED or not place:
        raise InputError(
            f"{entry!r} cannot be used. Write NAME=DIR or NAME=FILE, with a name of your own in "
            "letters, digits and hyphens."
        )
    if (path := _leading_file(place)) and path != place:
        raise InputError(
            f"{entry!r} cannot be used. List both {name}={path} and {name}{place[len(path) :]}."
        )
    if path:
        return Method(name, file=ModelFile.at(Path(place).expanduser()))
    return Method(name, folder=Path(place).expanduser())


def _settings(model: str) -> dict[str, inspect.Parameter]:
    """The keyword arguments of a model's function."""
    return dict(list(inspect.signature(MODELS[model].predict).parameters.items())[1:])


def _parameters(model: str, settings: list[str]) -> Iterator[tuple[str, Any]]:
    """Those that differ from their defaults, in one order, so that equal maps have equal names."""
    known = _settings(model)
    given = {key.replace("-", "_"): text for key, _, text in (s.partition("=") for s in settings)}
    if unknown := sorted(set(given) - set(known)):
        remedy = suggestion(unknown[0], known) if known else "It has none."
        raise InputError(f"{model} has no parameter {unknown[0]!r}. {remedy}")
    for key, parameter in known.items():
        if key in given:
            value = _value(given[key], parameter.annotation, f"{model}:{key}")
            if value != parameter.default:
                yield key, value


def _addition(text: str, model: str, labels: Collection[str]) -> Addition:
    kind, colon, weight = text.partition(":")
    if kind not in (kinds := [*WEIGHTS, *map(tidy, labels), *[ALL_AREAS] * bool(labels)]):
        remedy = suggestion(f"{model}+{kind}", [f"{model}+{known}" for known in kinds])
        remedy += "" if labels else " To add your own areas, give their table with --areas."
        raise InputError(f"{kind!r} cannot be added to a model. {remedy}")
    what = f"The weight of +{kind}"
    return Addition(kind, _value(weight, _Weight, what) if colon else _usual(kind))


def _usual(kind: str) -> float:
    """An area of interest weighs what a face does."""
    return WEIGHTS.get(kind, WEIGHTS["face"])


def _value(text: str, kind: Any, what: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(text)
    except ValidationError as error:
        raise InputError(f"{what} cannot be {text!r}. {error.errors()[0]['msg']}.") from error

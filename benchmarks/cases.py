"""What is timed: a line for each command and public function.

A case's name begins with its command or function. tests/test_benchmarks.py finds any that lack one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import commands
import inputs
import numpy as np
import peers
from commands import gazelab
from gazelab import analysis, calibration, recording, stimuli
from gazelab.analysis.attention import attend
from gazelab.analysis.learned.files import SHIPPED
from gazelab.analysis.models import MODELS
from gazelab.analysis.models.itti import itti_maps
from gazelab.analysis.predictability import image_features
from inputs import (
    ASC,
    FOLDERS,
    GAZE,
    IMAGES,
    IMPORTS,
    NOTHING,
    PAPER,
    PROTOCOLS,
    SESSIONS,
    SMI,
    STUDIES,
    VIEWINGS,
    WHOLE_STUDIES,
    Input,
    Viewing,
    fresh,
)
from studies import PAPER_IMAGES, PAPER_VIEWERS, SCREEN

Job = Callable[[Any], object]


@dataclass(frozen=True, eq=False)
class Case:
    """``job`` is timed on the value of each of ``inputs``, the smallest first.

    Attributes
    ----------
    peers
        The same job by other libraries, under the names that import them.
    again
        It uses the cache, so it runs once with an empty one and once more.
    """

    name: str
    inputs: Sequence[Input]
    job: Job
    peers: Mapping[str, Job] = field(default_factory=dict)
    again: bool = False

    @property
    def is_command(self) -> bool:
        return self.name.startswith("gazelab ")


def command(words: str, given: Sequence[Input], out: bool = True, again: bool = False) -> Case:
    """``gazelab WORDS INPUT --out NEW``."""

    def job(path: object) -> None:
        gazelab(*words.split(), *[path] * bool(path), *["--out", fresh()] * out)

    return Case(f"gazelab {words}", given, job, again=again)


def _scores(seen: Viewing) -> dict[str, float]:
    baselines = {"other_fixations": seen.others, "baseline": np.ones((64, 64))}
    return analysis.score(seen.values, *seen.own, sigma_px=seen.sigma_px, **baselines)


def _import_files(given: tuple) -> object:
    geometry = recording.Geometry(None, (37.5, 30), 70)
    return recording.import_files(given[:1], fresh(), images=given[1], geometry=geometry)


def _detection(method: str, **others: Job) -> Case:
    def job(gaze: np.ndarray) -> object:
        return recording.detect_fixations(*gaze, method=method)

    return Case(f"detect_fixations {method}", GAZE, job, others)


def _sized(*values: Any, about: str) -> list[Input]:
    return [Input(about.format(value), lambda value=value: value) for value in values]


_SCORES = [
    Input(f"{n:,} images", lambda n=n: dict.fromkeys(["auc", "cc", "nss"], np.linspace(0, 1, n)))
    for n in (10, 1_000_000)
]
_LOADED = [each.then(stimuli.load_study) for each in WHOLE_STUDIES]

COMMANDS = [
    command("--help", NOTHING, out=False),
    command("demo --unattended", NOTHING),
    Case("gazelab init", FOLDERS, lambda images: gazelab("init", fresh(), "--images", images)),
    command("check --tracker replay", PROTOCOLS, out=False),
    Case("gazelab run --tracker replay", PROTOCOLS, commands.run),
    command("status", WHOLE_STUDIES, out=False),
    Case("gazelab fetch", [STUDIES[0].then(inputs.recorded_by_smi)], commands.fetch),
    Case("gazelab simulate-smi, until it listens", NOTHING, commands.start_simulator),
    command("analyze", WHOLE_STUDIES, again=True),
    command("saliency --model gbvs", FOLDERS, again=True),
    command("predictability", STUDIES, again=True),
    command("recommend", FOLDERS, out=False, again=True),
    command("train --model learned-fast", STUDIES),
    command("info", [*SESSIONS, *ASC], out=False),
    Case("gazelab import", IMPORTS, commands.import_file),
    command("export --format csv", STUDIES),
    command("export --format bids", STUDIES),
]

FUNCTIONS = [
    *(Case(f"saliency {name}", IMAGES, partial(analysis.saliency, model=name)) for name in MODELS),
    *(Case(f"saliency {name}", IMAGES, partial(analysis.saliency, model=name)) for name in SHIPPED),
    Case("saliency itti+face", IMAGES, partial(analysis.saliency, model="itti+face")),
    Case("attend, five winners", [image.then(itti_maps) for image in IMAGES], attend),
    Case("add_centre", VIEWINGS, lambda seen: analysis.add_centre(seen.values)),
    Case("add_faces", VIEWINGS, lambda seen: analysis.add_faces(seen.values, seen.boxes)),
    Case("heat_map", VIEWINGS, lambda seen: analysis.heat_map(seen.rgb, seen.values)),
    Case(
        "gaze_map",
        VIEWINGS,
        lambda seen: analysis.gaze_map(*seen.own, seen.values.shape, seen.sigma_px),
        {"pysaliency": peers.pysaliency_gaze_map},
    ),
    Case("score", VIEWINGS, _scores, {"pysaliency": peers.pysaliency_scores}),
    Case(
        "roc_curve",
        VIEWINGS,
        lambda seen: analysis.roc_curve(seen.values, *seen.own),
        {"pysaliency": peers.pysaliency_roc},
    ),
    Case("efficiency", _SCORES, analysis.efficiency),
    Case("image_features", IMAGES, image_features),
    Case("analyze", STUDIES, partial(analysis.analyze, cache=False)),
    # A copy, since results keep the tables that they have worked out.
    Case(
        "write_results",
        [inputs.results(each) for each in STUDIES],
        lambda results: analysis.write_results(replace(results), fresh()),
    ),
    Case(
        "write_maps", FOLDERS, lambda each: analysis.write_maps(each, "itti", fresh(), cache=False)
    ),
    Case(
        "train learned-fast",
        STUDIES,
        lambda each: analysis.train(each, fresh(), model="learned-fast"),
    ),
    _detection("adaptive"),
    _detection("ivt", pymovements=peers.pymovements_ivt),
    _detection("idt", pymovements=peers.pymovements_idt),
    Case("read", SESSIONS, recording.read),
    Case(
        "read", ASC, recording.read, {"mne": peers.mne_read, "pymovements": peers.pymovements_read}
    ),
    Case("read", SMI, recording.read, {"pymovements": peers.pymovements_read}),
    Case("load_source", WHOLE_STUDIES, recording.load_source),
    Case("import_files", IMPORTS, _import_files),
    Case(
        "export",
        STUDIES,
        lambda each: recording.export(each, fresh()),
        {"pandas": peers.pandas_export},
    ),
    Case("create_study", FOLDERS, lambda each: stimuli.create_study(fresh(), each, faces="yunet")),
    Case("load_study", WHOLE_STUDIES, stimuli.load_study),
    Case("plan_session", _LOADED, partial(stimuli.plan_session, participant="p1")),
    Case("load_image", [image.then(inputs.as_jpeg) for image in IMAGES], stimuli.load_image),
    Case("place", IMAGES[::2], lambda rgb: stimuli.place(rgb.shape, SCREEN)),
    Case(
        "calibration_targets",
        _sized(5, 13, about="{} points"),
        partial(calibration.calibration_targets, screen=SCREEN),
    ),
    Case(
        "validation_targets",
        _sized(4, 8, about="{} points"),
        partial(calibration.validation_targets, screen=SCREEN),
    ),
    Case(
        "dominant_eye",
        _sized(3, 9, about="{} rounds"),
        lambda n: calibration.dominant_eye(["left"] * n, n),
    ),
    Case(
        "measure_targets",
        [inputs.validation(4), inputs.validation(13)],
        lambda arguments: calibration.measure_targets(*arguments),
    ),
]

CASES = [*COMMANDS, *FUNCTIONS]

# These take minutes, and run only when they are named in full.
ON_REQUEST = {
    "train-a-study": command("train", [PAPER]),
    "ten-times-viewers": command("analyze", [inputs.study(10 * PAPER_VIEWERS, PAPER_IMAGES)]),
    "ten-times-images": command("analyze", [inputs.study(PAPER_VIEWERS, 10 * PAPER_IMAGES)]),
}

# Programs that need Octave or a compiler, or are not packaged. Each was timed once, against Y.
RECORDED_Y = {
    ("saliency itti", "1024×768"): {"pySaliencyMap": 0.67, "SaliencyToolbox in Octave": 4.2},
    ("saliency gbvs", "1024×768"): {"the authors' program in Octave": 3.4},
    ("saliency wmap", "1024×768"): {"a Python port": 4.7},
    ("saliency context-aware", "1024×768"): {"a third party's program in Octave": 400},
    ("saliency bms", "1024×768"): {"the authors' C++": 0.30},
    ("attend, five winners", "1024×768"): {"SaliencyToolbox in Octave": 11},
    # For a run without pysaliency.
    ("gaze_map", VIEWINGS[1].about): {"pysaliency": 1.0},
    ("score", VIEWINGS[1].about): {"pysaliency": 1.67},
}

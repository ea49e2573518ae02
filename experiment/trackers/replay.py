"""A data set's viewer, or a simulated one, through our own ioHub device."""

import random
from pathlib import Path

from ...recording.datasets import read_dataset
from ...recording.session import Eye
from ...stimuli import InputError, Screen
from ...stimuli.errors import some
from ...stimuli.images import image_shape
from ...stimuli.order import derive_seed
from ..events import to_iohub
from ..eye import Look, wander
from ..hub import Hub
from ..screens import Screens
from ..slides import Slide
from .base import Outcome, Request, StandIn

_FOR_EVER_MS = 3_600_000


class ReplayTracker(StandIn):
    name = "replay"
    model = "gazelab's simulated eye"
    pupil_unit = "mm (simulated diameter)"
    gaze_source = "simulated viewer"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        own = self.settings.replay
        self.rate_hz = float(own.rate_hz)
        eye = {"sampling_rate": own.rate_hz, **own.model_dump(exclude={"rate_hz"})}
        self.devices = {"eyetracker.gazelab_replay.EyeTracker": {"runtime_settings": eye}}
        self._seed = derive_seed(request.study.settings.seed, request.participant)
        self._duration_ms = request.study.settings.protocol.duration_ms
        self._looks: dict[str, list[Look]] = {}  # in fractions of the image
        if request.replay:
            self._load(request.replay, request)

    def connect(self, hub: Hub, screen: Screen) -> None:
        super().connect(hub, screen)
        self._px_per_degree = screen.width_px / screen.size_deg[0]

    def calibrate(self, screens: Screens, eye: Eye) -> Outcome:
        self.hub.tracker("calibrate", eye, self._px_per_degree)
        return super().calibrate(screens, eye)

    def target_shown(self, x_px: float, y_px: float) -> None:
        self._play([(x_px, y_px, _FOR_EVER_MS)], derive_seed(self._seed, x_px, y_px))

    def image_shown(self, trial: int, slide: Slide) -> None:
        image, placement = slide.item.image, slide.placement
        seed = derive_seed(self._seed, image.name)
        width, height = placement.width_px, placement.height_px
        if image.name in self._looks:
            looks = [(x * width, y * height, ms) for x, y, ms in self._looks[image.name]]
        else:
            rng = random.Random(derive_seed(seed, "walk"))
            looks = wander((width, height), self._px_per_degree, self._duration_ms, rng)
        self._play([(placement.left_px + x, placement.top_px + y, ms) for x, y, ms in looks], seed)

    def _play(self, looks: list[Look], seed: int) -> None:
        self.hub.tracker("play", [(*to_iohub(x, y, self.screen), ms) for x, y, ms in looks], seed)

    def _load(self, folder: Path, request: Request) -> None:
        fixations, images, file = read_dataset(folder)
        names = [image.name for image in request.plan.images if image.role == "main"]
        if missing := sorted(set(names) - set(images)):
            raise InputError(
                f"{folder}: lacks the study's images {some(missing)}. "
                "Replay the data set that the study was made from."
            )
        viewers = sorted(fixations["participant"].unique())
        viewer = request.participant
        if viewer not in viewers:
            viewer = viewers[self._seed % len(viewers)]
        own = fixations[fixations["participant"] == viewer].sort_values("index")
        if not (own["duration_ms"] >= 0).all():
            raise InputError(f"{file}: replay needs every fixation's duration_ms. Add them.")
        self.gaze_source = f"viewer {viewer} of {folder.resolve().name}"
        self._looks = {name: [] for name in names}
        for name, rows in own[own["image"].isin(names)].groupby("image"):
            height, width = image_shape(images[str(name)])
            looks = zip(rows["x"] / width, rows["y"] / height, rows["duration_ms"], strict=True)
            self._looks[str(name)] = [look for look in looks if look[2] > 0]

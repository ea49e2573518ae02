"""Face boxes, from a detector or from the analyst's table."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..stimuli import InputError
from ..stimuli.errors import suggestion
from ..stimuli.geometry import Floats
from ..stimuli.images import RGB, shrink
from .box_tables import boxes_of, describe_file, read_boxes, with_neighbours
from .cache import Cache
from .maps import Map
from .model_files import FOLDER_VARIABLE, ModelUnavailable, model_file

DETECTORS = ("yunet", "cascade")
NO_BOXES = np.empty((0, 4))

_YUNET_REPOSITORY = "opencv/face_detection_yunet"
_YUNET_FILE = "face_detection_yunet_2023mar.onnx"
_YUNET_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_YUNET_THRESHOLD = 0.6
_YUNET_SIDE_PX = 1024
_CASCADE_SIDE_PX = 800

_each_thread = threading.local()


@dataclass(frozen=True)
class Detector:
    """A function from an image to rows of (left, top, width, height), and what made it."""

    detect: Callable[[RGB], Floats]
    description: str


def load_detector(name: str) -> Detector:
    """The detector ``name`` and no other: a result must not depend on the network."""
    if name == "cascade":
        return Detector(_cascade, f"LBP cascade of scikit-image {version('scikit-image')}")
    if name != "yunet":
        raise InputError(f"There is no face detector {name!r}. {suggestion(name, DETECTORS)}")
    try:
        path = model_file(_YUNET_REPOSITORY, _YUNET_FILE, _YUNET_SHA256)
    except ModelUnavailable as error:
        raise ModelUnavailable(
            f"The YuNet face detector is not available: {error}\n"
            f"Either get {_YUNET_FILE} from https://huggingface.co/{_YUNET_REPOSITORY} "
            f"and set {FOLDER_VARIABLE} to its folder,\n"
            "or choose the bundled, weaker detector with --faces cascade."
        ) from error
    # From memory, since OpenCV on Windows cannot open a path with accents.
    network = np.frombuffer(path.read_bytes(), np.uint8)
    about = f"YuNet 2023mar, threshold {_YUNET_THRESHOLD}, OpenCV {cv2.__version__}"
    return Detector(partial(_yunet, network), f"{about}, SHA-256 {_YUNET_SHA256}")


def best_detector() -> str:
    """The name of the best detector that can be had now."""
    try:
        load_detector("yunet")
    except ModelUnavailable:
        return "cascade"
    return "yunet"


def face_finders(
    choice: Path | str, images: Mapping[str, Path], folder: Path = Path()
) -> tuple[Mapping[str, Detector | Floats], str]:
    """Each image's detector or boxes, and a description for the record.

    ``choice`` is a detector's name, or the path of a table from ``folder``.
    """
    name, path = str(choice).lower(), folder / choice
    if name in DETECTORS or not (path.suffix or path.is_file()):
        detector = load_detector(name)
        return dict.fromkeys(images, detector), detector.description
    _, rows = read_boxes(path, with_neighbours(images))
    boxes = {str(name): boxes_of(own) for name, own in rows.groupby("image")}
    return boxes, f"boxes from {describe_file(path)}"


def find_faces(rgb: RGB, faces: Detector | Floats, store: Cache) -> Floats:
    if isinstance(faces, Detector):
        return store.of_image(rgb, faces.description, faces.detect)
    return faces


def face_map(boxes: ArrayLike, shape: tuple[int, ...]) -> Map:
    """One at each pixel whose centre lies in a box, and zero elsewhere."""
    boxes = np.asarray(boxes, float)
    if boxes.size and (boxes.shape[-1:] != (4,) or not np.isfinite(boxes).all()):
        raise InputError(f"Boxes must be rows of left, top, width, height, not {boxes.tolist()}.")
    faces = np.zeros(shape[:2], np.float32)
    for left, top, width, height in boxes.reshape(-1, 4):
        edges = np.ceil(np.array([top, top + height, left, left + width]) - 0.5)
        y0, y1, x0, x1 = np.clip(edges, 0, max(shape)).astype(int)
        faces[y0:y1, x0:x1] = 1
    return faces


def _yunet(network: np.ndarray, rgb: RGB) -> Floats:
    small = shrink(rgb, _YUNET_SIDE_PX)
    size = (small.shape[1], small.shape[0])
    if not hasattr(_each_thread, "detector"):  # slow to make, and not safe to share
        # OpenCV 5 warns, for each detector that it makes, of an option that we do not use.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        _each_thread.detector = cv2.FaceDetectorYN.create(
            "onnx", network, np.empty(0, np.uint8), size, _YUNET_THRESHOLD
        )
    _each_thread.detector.setInputSize(size)
    _, found = _each_thread.detector.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))
    return _enlarge([] if found is None else found[:, :4], small, rgb)


def _cascade(rgb: RGB) -> Floats:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    small = shrink(rgb, _CASCADE_SIDE_PX)
    side_px = min(small.shape[:2])
    found = Cascade(lbp_frontal_face_cascade_filename()).detect_multi_scale(
        small, scale_factor=1.2, step_ratio=1, min_size=(24, 24), max_size=(side_px, side_px)
    )
    return _enlarge(sorted((f["c"], f["r"], f["width"], f["height"]) for f in found), small, rgb)


def _enlarge(boxes: ArrayLike, small: RGB, rgb: RGB) -> Floats:
    scale = [rgb.shape[1] / small.shape[1], rgb.shape[0] / small.shape[0]] * 2
    # Tenths of a pixel, so that boxes written to a table give the same maps again.
    return (np.asarray(boxes, float).reshape(-1, 4) * scale).round(1)

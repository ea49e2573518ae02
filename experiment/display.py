"""The display that a session runs on. On Linux without one, a virtual one can stand in."""

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..stimuli import InputError, Screen
from ..stimuli.settings import ScreenSettings

_USUAL_RESOLUTIONS = [(1024, 768), (1280, 1024), (1680, 1050), (1920, 1080)]
# Real pixels are square to within a few percent, and so is a tape measure.
_SHAPE_TOLERANCE = 0.1


def require_graphics() -> None:
    """On Linux, PsychoPy's windows need libraries of the system that pip cannot install."""
    from pyglet.lib import load_library

    for name in ("X11", "GL", "GLU", "fontconfig") if sys.platform == "linux" else ():
        try:
            load_library(name)
        except ImportError as error:
            raise InputError(
                f"Recording needs the system's library lib{name}. On Debian or Ubuntu, run:\n"
                "  sudo apt install libgl1 libglu1-mesa libgl1-mesa-dri libglib2.0-0 fontconfig "
                "fonts-dejavu-core"
            ) from error


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


@contextmanager
def some_display(settings: ScreenSettings) -> Iterator[None]:
    """Use the real display, or else start a virtual one in the shape of the study's screen."""
    if has_display():
        yield
        return
    if not shutil.which("Xvfb"):
        raise InputError("There is no display, and Xvfb is missing. Run: sudo apt install xvfb")
    from pyvirtualdisplay.display import Display

    shape = settings.width_cm / settings.height_cm
    size = settings.resolution_px or min(_USUAL_RESOLUTIONS, key=lambda s: abs(s[0] / s[1] - shape))
    # With -terminate it ends by itself after its last client, should we be killed.
    display = Display(size=size, extra_args=["-nolisten", "tcp", "-terminate", "5"])
    with ExitStack() as stack:
        # Ctrl-C goes to Xvfb too, and Xlib ends a program on the spot if its display goes, before
        # the session's file is written. So Xvfb inherits a mask that keeps such signals from it.
        mask = signal.pthread_sigmask(
            signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        )
        try:
            stack.enter_context(display)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield


def _monitors() -> list[Any]:
    import pyglet.canvas

    try:
        return pyglet.canvas.get_display().get_screens()
    except Exception as error:  # each platform has its own type
        raise InputError(f"The display cannot be opened ({error}). Check DISPLAY.") from error


def resolution_px(number: int) -> tuple[int, int]:
    """The size of monitor ``number``."""
    if number >= len(screens := _monitors()):
        raise InputError(
            f"screen.number is {number}, but this computer's monitors are numbered "
            f"0 to {len(screens) - 1}. Correct the study file, or connect the monitor."
        )
    return screens[number].width, screens[number].height


def measure_screen(settings: ScreenSettings) -> Screen:
    """The study's screen with the monitor's real pixel grid."""
    width_px, height_px = resolution_px(settings.number)
    if settings.resolution_px not in (None, (width_px, height_px)):
        raise InputError(
            f"The screen has {width_px}×{height_px} pixels, but screen.resolution_px asks for "
            f"{list(settings.resolution_px)}. Change the display's settings or the study file."
        )
    return Screen(width_px, height_px, settings.width_cm, settings.height_cm, settings.distance_cm)


def shape_problem(screen: Screen) -> str:
    """Say so if the stated centimetres cannot belong to this pixel grid."""
    pixel_shape = (screen.width_cm / screen.width_px) / (screen.height_cm / screen.height_px)
    if abs(pixel_shape - 1) <= _SHAPE_TOLERANCE:
        return ""
    return (
        f"The screen has {screen.width_px}×{screen.height_px} pixels, which is not the shape of "
        f"{screen.width_cm:g}×{screen.height_cm:g} cm. Measure its lit area, and set "
        "screen.width_cm and screen.height_cm in the study file."
    )


def scaling_problem(number: int) -> str:
    """Say so if programs are told of other pixels than the monitor is driven with."""
    width_px, height_px = resolution_px(number)
    # Windows gives the true mode even where it scales. A Mac's is in points, like its windows.
    mode = _monitors()[number].get_mode()
    if not mode or sorted((mode.width, mode.height)) == sorted((width_px, height_px)):
        return ""
    return (
        f"The monitor runs at {mode.width}×{mode.height} pixels, but programs are given "
        f"{width_px}×{height_px}, so gaze and images would not line up. Set the display's scale "
        "to 100%."
    )


def operator_monitor(settings: ScreenSettings, screen: Screen) -> tuple[int, int, int] | None:
    """The width, height and monitor of the operator's window, if there is to be one."""
    monitors = _monitors()
    own = monitors[settings.number]
    for number, monitor in enumerate(monitors):
        # A monitor that mirrors the participant's is no place for it.
        if settings.operator_window and (monitor.x, monitor.y) != (own.x, own.y):
            scale = 0.8 * min(monitor.width / screen.width_px, monitor.height / screen.height_px, 1)
            return round(screen.width_px * scale), round(screen.height_px * scale), number
    return None

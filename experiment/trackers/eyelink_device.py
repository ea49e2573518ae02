"""Inside the ioHub server: PsychoPy's EyeLink device, with what a session needs added.

Importing this module puts the subclass in the plug-in's place.
"""

from importlib import import_module
from typing import Any

from psychopy.iohub.devices import Computer, DeviceEvent

from ..iohub_names import keep_up
from ..tracker_clock import TrackerClock

plugin: Any = import_module("psychopy_eyetracker_sr_research.sr_research.eyelink")
Stock: Any = plugin.EyeTracker

_REAL_LINK = 1  # pylink gives -1 for its dummy, which the plug-in counts as connected
_EVENTS = "LEFT,RIGHT,FIXATION,SACCADE,BLINK,BUTTON,INPUT"
_SAMPLES = "LEFT,RIGHT,GAZE,GAZERES,HREF,PUPIL,AREA,STATUS,INPUT"


class EyeTracker(Stock):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._clock = TrackerClock()
        super().__init__(*args, **kwargs)
        # The plug-in swallows errors in its set-up, whose last step is to open the file.
        reached_end = "progressUpdate" in getattr(self._eyelink, "__dict__", ())
        self._set_up = reached_end and bool(Stock._active_edf_file)
        # Otherwise the plug-in fetches the file when it closes, with no time limit and no check.
        Stock._active_edf_file = None
        if self._is_real():
            # The plug-in never says what to send and store, so another program's choice would hold.
            self._eyelink.sendCommand(f"link_event_filter = {_EVENTS}")
            self._eyelink.sendCommand(f"file_event_filter = {_EVENTS},MESSAGE")
            self._eyelink.sendCommand(f"link_sample_data = {_SAMPLES}")
            self._eyelink.sendCommand(f"file_sample_data = {_SAMPLES}")

    def describe(self) -> dict[str, Any]:
        if not self._is_real():
            return {"connected": False}
        version = self._eyelink.getTrackerVersionString().strip()
        return {"connected": True, "set_up": self._set_up, "version": version}

    def useEye(self, eye: str) -> None:
        self._setEyesToTrack(eye.upper())

    def fetchDataFile(self, name: str, destination: str) -> int:
        """Returns the size that the Host PC reports, or 0 if it has no such file."""
        self.setRecordingState(False)
        self._eyelink.setOfflineMode()
        self._eyelink.closeDataFile()
        try:
            return int(self._eyelink.receiveDataFile(name, destination))
        except RuntimeError:
            return 0

    def _is_real(self) -> bool:
        return self._eyelink is not None and self._eyelink.isConnected() == _REAL_LINK

    def _poll(self) -> None:
        if self._is_real():
            self._clock.observe(self._eyelink.trackerTimeUsec() / 1e6, Computer.getTime())
            super()._poll()

    def _addNativeEventToBuffer(self, event: list[Any]) -> None:
        # The plug-in dates each sample by a clock of whole milliseconds, which can reorder them.
        ours_s = self._clock.to_ours(event[DeviceEvent.EVENT_DEVICE_TIME_INDEX])
        event[DeviceEvent.EVENT_HUB_TIME_INDEX] = ours_s
        super()._addNativeEventToBuffer(event)
        keep_up(self)

    def _close(self) -> None:
        if self._is_real():
            self.setRecordingState(False)
            self._eyelink.closeDataFile()
        super()._close()


plugin.EyeTracker = EyeTracker

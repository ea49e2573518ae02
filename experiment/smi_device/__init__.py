"""The ioHub plug-in ``eyetracker.gazelab_smi``. ioHub looks its classes up here by name."""

from psychopy.iohub.devices.eyetracker import BinocularEyeSampleEvent

from .device import EyeTracker

__all__ = ["BinocularEyeSampleEvent", "EyeTracker"]

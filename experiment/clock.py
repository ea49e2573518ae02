"""The session's clock, which samples, events and onsets share."""

from psychopy.clock import getTime

_zero_s: float = getTime()


def now_ms() -> float:
    return (getTime() - _zero_s) * 1000


def set_clock(t_ms: float) -> None:
    """Make the clock read ``t_ms`` now. An ioHub server takes its time from it when it starts."""
    global _zero_s
    _zero_s = float(getTime() - t_ms / 1000)


def clock_zero_s() -> float:
    """When the clock read zero, on the system timer that all processes share."""
    return _zero_s

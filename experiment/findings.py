"""The result of one check."""

from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["ok", "warning", "FAILED"]


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    text: str
    details: dict[str, Any] = field(default_factory=dict)


def judge(topic: str, problem: str, otherwise: str) -> Finding:
    return Finding(topic, "FAILED", problem) if problem else Finding(topic, "ok", otherwise)

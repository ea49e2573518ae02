"""Which image a participant sees when."""

import hashlib
from collections import Counter
from dataclasses import dataclass

from .errors import InputError
from .imageset import Stimulus, study_images
from .study import Study


@dataclass(frozen=True)
class Plan:
    """One participant's images, in order."""

    practice: list[Stimulus]
    phases: tuple[list[Stimulus], list[Stimulus]]

    @property
    def images(self) -> list[Stimulus]:
        return [*self.practice, *self.phases[0], *self.phases[1]]


def derive_seed(*parts: object) -> int:
    """A number that depends on ``parts`` alone, on every machine and library version."""
    return int.from_bytes(hashlib.sha256("\0".join(map(str, parts)).encode()).digest()[:7])


def plan_session(study: Study, participant: str) -> Plan:
    """Order the study's images for one participant and split them into two phases."""
    images, protocol = study_images(study), study.settings.protocol
    main = [image for image in images if image.role == "main"]
    fillers = [image for image in images if image.role == "filler"]
    if protocol.order == "shuffled":
        seed = study.settings.seed
        wish = sorted(main + fillers, key=lambda i: derive_seed(seed, participant, i.role, i.name))
    else:
        slots = [((n + 0.5) / len(part), i) for part in (main, fillers) for n, i in enumerate(part)]
        wish = [image for _, image in sorted(slots, key=lambda slot: slot[0])]
    sequence = separate_groups(wish)
    n_first = first_phase_size(len(main), protocol.phase_split)
    cut = [n for n, image in enumerate(sequence) if image.role == "main"][n_first]
    practice = [image for image in images if image.role == "practice"]
    return Plan(practice, (sequence[:cut], sequence[cut:]))


def first_phase_size(n_images: int, split: tuple[int, int]) -> int:
    """The first phase's share of ``n_images``, leaving neither phase empty."""
    return min(max(round(n_images * split[0] / sum(split)), 1), n_images - 1)


def separate_groups(wish: list[Stimulus]) -> list[Stimulus]:
    """Follow ``wish`` as closely as allows no two neighbours from one background group."""
    left = Counter(image.group for image in wish if image.group)
    for group, n in left.most_common(1):
        if (short := 2 * n - 1 - len(wish)) > 0:
            raise InputError(
                f"Background group {group!r} holds {n} of the {len(wish)} images, so some must "
                f"follow each other. Add {short} under images.fillers in the study file, "
                "or split the group in the manifest."
            )
    waiting, sequence, previous = list(wish), list[Stimulus](), ""
    while waiting:
        # A group that fills over half of what is left needs every other place from here on.
        pressing = [group for group, n in left.most_common(1) if 2 * n > len(waiting)]
        index = next(
            n
            for n, image in enumerate(waiting)
            if (image.group in pressing if pressing else not previous or image.group != previous)
        )
        sequence.append(waiting.pop(index))
        if previous := sequence[-1].group:
            left[previous] -= 1
    return sequence

"""Names as people write them, and the image files that they stand for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .errors import InputError


def tidy(text: str) -> str:
    """One spelling for text that looks alike: composed accents, plain spaces, nothing hidden."""
    if text.isascii():
        return text
    text = re.sub("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", re.sub(r"[^\S\t\n ]", " ", text))


def fold_name(name: str) -> str:
    """A name as it is compared: whatever its letter case, and however its accents are spelt."""
    return tidy(name).casefold()


class ImageNames:
    """Which image file a written name stands for.

    Letter case, a leading folder and a left-out suffix are forgiven if one name fits.
    """

    def __init__(self, known: Iterable[str]) -> None:
        known = set(known)
        forms = [(fold_name(form), name) for name in known for form in {name, Path(name).stem}]
        uses = Counter(form for form, _ in forms)
        self._loose = {form: name for form, name in forms if uses[form] == 1}
        self._exact = {tidy(name): name for name in sorted(known)} | {name: name for name in known}
        self._folders: dict[str, str] = {}

    def find(self, written: str) -> str | None:
        """For ``faces/1.jpg``, that is ``faces_1.jpg`` or else ``1.jpg``."""
        folder, name = _in_folder(written)
        joined = folder and self._loose.get(f"{folder}_{name}")
        return self._exact.get(written) or joined or self._loose.get(name)

    def check(self, place: object, written: Iterable[str]) -> None:
        """Refuse one file for names in two folders, among these and all those checked before."""
        for text in written:
            folder, name = _in_folder(text)[0], self.find(text)
            if folder and name and (other := self._folders.setdefault(name, folder)) != folder:
                raise InputError(
                    f"{place}: {name} is named in the folders {other} and {folder}. If those are "
                    f"two images, call their files {other}_{name} and {folder}_{name}. If not, "
                    "leave the folders out of the table, or of an --image-pattern's group."
                )


def _in_folder(written: str) -> tuple[str, str]:
    """The folder that a name lies in, if any, and the name alone."""
    *_, folder, name = "", *re.split(r"[/\\]+", fold_name(written))
    return folder.strip("."), name

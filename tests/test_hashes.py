"""Knowing a training image again, and keeping its copies in one fold. None of it needs PyTorch."""

import io

import numpy as np
import pytest
from gazelab.analysis.learned.folds import assign_folds, may_see
from gazelab.analysis.learned.hashes import groups, image_hashes, nearest
from gazelab.stimuli import InputError
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from skimage import data


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return Image.open(file).convert("RGB")


def hashed(image):
    return image_hashes(np.asarray(image.convert("RGB")))


def cross():
    """Most of a symmetrical picture's waves are zero, so their signs are noise."""
    image = Image.new("RGB", (400, 300), "grey")
    ImageDraw.Draw(image).rectangle((180, 60, 219, 239), "white")
    ImageDraw.Draw(image).rectangle((100, 130, 299, 169), "white")
    return image


PICTURES = [Image.fromarray(f()) for f in (data.coffee, data.chelsea, data.astronaut, data.rocket)]
PICTURES += [cross(), Image.new("RGB", (64, 64), "red")]
KNOWN = np.stack([hashed(image) for image in PICTURES])
OTHERS = np.stack([hashed(picture(seed)) for seed in range(20)])
CHANGES = {
    "poor JPEG": lambda image: saved(image, "JPEG", quality=10),
    "WebP": lambda image: saved(image, "WEBP", quality=30),
    "GIF": lambda image: saved(image, "GIF"),
    "thumbnail": lambda image: saved(image.resize((96, 64), Image.Resampling.NEAREST), "JPEG"),
    "enlarged and stretched": lambda image: image.resize((1500, 1500)),
    "grey": ImageOps.grayscale,
    "mirrored": ImageOps.mirror,
    "lighter": lambda image: image.point(lambda level: 255 * (level / 255) ** 0.6),
    "cropped to 16:9": lambda image: ImageOps.fit(image, (640, 360)),
    "cropped square": lambda image: ImageOps.fit(image, (300, 300)),
    "cropped a little": lambda image: ImageOps.crop(image, image.height // 50),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_known(change):
    found = [nearest(hashed(CHANGES[change](image)), KNOWN) for image in PICTURES]
    assert found == list(range(len(PICTURES)))


@pytest.mark.parametrize("ground", ["black", "grey", "white"])
def test_a_photograph_is_known_on_a_screen_sized_ground(ground):
    for number, image in enumerate(PICTURES[:4]):
        shown = saved(ImageOps.expand(image, (300, 120), ground), "JPEG")
        assert nearest(hashed(shown), KNOWN) == number


def test_other_pictures_are_not_known():
    assert [nearest(own, KNOWN) for own in OTHERS] == [None] * len(OTHERS)
    assert len(set(groups(np.concatenate([KNOWN, OTHERS])))) == len(KNOWN) + len(OTHERS)


@given(
    shown=st.lists(st.integers(0, 19), min_size=5, max_size=40).filter(lambda s: len(set(s)) >= 5),
    earlier=st.dictionaries(st.integers(0, 19), st.integers(0, 4), max_size=8),
    seed=st.integers(0, 99),
)
def test_copies_share_a_fold_and_earlier_folds_are_kept(shown, earlier, seed):
    folds = assign_folds(groups(OTHERS[shown]), [earlier.get(n) for n in shown], 5, seed)
    fold_of = dict(zip(shown, folds, strict=True))
    assert [fold_of[n] for n in shown] == list(folds)
    assert all(fold_of.get(n, fold) == fold for n, fold in earlier.items())
    assert set(folds) <= set(range(5))


def test_copies_that_earlier_folds_parted_train_neither():
    group_of = np.array([0, 0, 1, 2, 3, 4])
    folds = assign_folds(group_of, [0, 3, 1, 1, 1, 1], 5, 0)
    assert [list(may_see(fold, folds, group_of)[:2]) for fold in (0, 3, 1)] == [
        [0, 0],
        [0, 0],
        [1, 1],
    ]


def test_folds_are_even_and_follow_the_seed():
    first, again, other = (assign_folds(np.arange(20), [None] * 20, 5, seed) for seed in (0, 0, 1))
    assert np.bincount(first).tolist() == [4] * 5
    assert list(first) == list(again) != list(other)


def test_copies_do_not_count_as_enough_images():
    with pytest.raises(InputError, match=r"Among these 6 images.* there are 2"):
        assign_folds(groups(OTHERS[[0, 1] * 3]), [None] * 6, 5, 0)

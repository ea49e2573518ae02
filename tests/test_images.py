import numpy as np
import pytest
from gazelab.stimuli import InputError, Screen, load_image, place
from gazelab.stimuli.images import image_shape, list_images
from gazelab.stimuli.imageset import check_images
from helpers import make_images, picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

PAPER = Screen(1024, 768, 37.5, 28.5, 70)


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    grey = np.array(picture(0).convert("L"))
    for name in ("deep.png", "deep.tif"):
        Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / name)
        np.testing.assert_array_equal(load_image(tmp_path / name), np.dstack([grey] * 3))


def test_transparency_lies_over_mid_grey(tmp_path):
    rgba = np.zeros((40, 60, 4), np.uint8)
    rgba[..., 0], rgba[:, 20:40, 3], rgba[:, 40:, 3] = 255, 128, 255
    Image.fromarray(rgba).save(tmp_path / "a.png")
    seen = load_image(tmp_path / "a.png")[0, [0, 20, 40]]
    np.testing.assert_allclose(seen, [[128, 128, 128], [192, 64, 64], [255, 0, 0]], atol=1)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    upright, exif = picture(1), Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise for display
    upright.rotate(90, expand=True).save(tmp_path / f"a.{suffix}", exif=exif, quality=98)
    assert np.abs(load_image(tmp_path / f"a.{suffix}") - np.array(upright, int)).mean() < 3
    assert image_shape(tmp_path / f"a.{suffix}") == (240, 320)


def test_every_bad_image_is_named_at_once(tmp_path):
    paths = list_images(make_images(tmp_path / "images", 5))
    paths[0].write_bytes(paths[0].read_bytes()[:2000])
    paths[1].write_text("not a picture")
    paths[2].unlink()
    picture(0, 8, 8).save(paths[3])
    with pytest.raises(InputError, match="4 of 5 images") as caught:
        check_images(paths)
    for path, reason in zip(paths, ["truncated", "not an image", "missing", "8×8"], strict=False):
        assert any(path.name in line and reason in line for line in str(caught.value).splitlines())


def test_an_enormous_image_is_refused_from_its_header(tmp_path):
    Image.new("1", (10_000, 9_000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="over 80 megapixels"):
        load_image(tmp_path / "a.png")


def test_the_papers_geometry():
    np.testing.assert_allclose(PAPER.size_deg, (30, 23), atol=0.02)
    assert place((768, 1024), PAPER).px_per_degree(PAPER) == pytest.approx(1024 / 30, abs=0.02)


def test_a_size_in_degrees():
    at = place((600, 800), PAPER, (20, 20))
    assert at.width_px == round(2 * 70 * np.tan(np.radians(10)) * 1024 / 37.5)
    assert at.px_per_degree(PAPER) == pytest.approx(40, abs=0.1)


@given(st.integers(32, 9000), st.integers(32, 9000), st.integers(640, 3840), st.integers(480, 2160))
def test_an_image_is_centred_and_fills_the_screen_without_distortion(rows, columns, width, height):
    at = place((rows, columns), Screen(width, height, 50, 30, 60))
    assert at.width_px <= width and at.height_px <= height
    assert at.width_px == width or at.height_px == height
    assert abs(at.width_px / columns - at.height_px / rows) <= 0.5 / min(rows, columns)
    assert 0 <= width - at.width_px - 2 * at.left_px <= 1
    corner = at.to_image(at.left_px + at.width_px, at.top_px + at.height_px)
    np.testing.assert_allclose(corner, (columns, rows))

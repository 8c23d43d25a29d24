import contextlib
import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.errors import BadImageError
from reidserve.imaging.decode import decode, media_type
from reidserve.imaging.files import FORMATS, ImageTooLargeError
from tests import bombs

CROP = draw_person(3, 0)
PICTURE = Image.fromarray(CROP)
GREY = np.asarray(PICTURE.convert("L"))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def png_claiming(height, width):
    """A small PNG whose header states another size."""
    data = png_bytes(CROP)
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def mean_error(data):
    return np.abs(decode(data).astype(float) - CROP).mean()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(png_bytes(CROP), id="png"),
        pytest.param(saved(PICTURE.convert("RGBA"), "PNG"), id="alpha"),
        pytest.param(cv2.imencode(".png", CROP[..., ::-1] * np.uint16(257))[1].tobytes(), id="16"),
        pytest.param(saved(PICTURE, "WEBP", lossless=True), id="webp"),
        pytest.param(saved(PICTURE, "TIFF"), id="tiff"),
        pytest.param(saved(PICTURE.convert("CMYK"), "TIFF"), id="cmyk"),
        pytest.param(saved(PICTURE, "BMP"), id="bmp"),
    ],
)
def test_lossless_files_give_the_very_pixels_in_rgb_order(data):
    np.testing.assert_array_equal(decode(data), CROP)


def test_palette_and_cmyk_jpeg_keep_their_colours():
    assert mean_error(saved(PICTURE.quantize(), "PNG")) < 4
    assert mean_error(saved(PICTURE.convert("CMYK"), "JPEG", quality=95)) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_exif_rotation_is_applied(kind, orientation, degrees):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert mean_error(saved(PICTURE.rotate(degrees, expand=True), kind, exif=exif)) < 8


def test_transparent_pixels_become_neutral_grey():
    cut_out = np.dstack([CROP, np.full(GREY.shape, 255, np.uint8)])
    cut_out[:10, :, 3] = 0
    crop = decode(saved(Image.fromarray(cut_out), "PNG"))
    assert (crop[:10] == 128).all()
    np.testing.assert_array_equal(crop[10:], CROP[10:])


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [("PNG", np.uint16, 65535), ("TIFF", np.uint16, 4095), ("TIFF", np.float32, 1)],
)
def test_deep_grey_is_scaled_rather_than_clipped(kind, dtype, white):
    deep = Image.fromarray((GREY / 255 * white).astype(dtype))
    np.testing.assert_array_equal(decode(saved(deep, kind)), np.dstack([GREY] * 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_image_is_shrunk(kind):
    crop = decode(saved(PICTURE.resize((1200, 3200)), kind))
    assert 512 <= min(crop.shape[:2]) <= max(crop.shape[:2]) < 1024
    np.testing.assert_allclose(crop.mean((0, 1)), CROP.mean((0, 1)), atol=1)


def test_the_smallest_crop_is_accepted():
    assert decode(png_bytes(CROP[:16, :8])).shape == (16, 8, 3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"name,camera\n", "not an image", id="text"),
        pytest.param(saved(PICTURE, "EPS"), "EPS.*not supported", id="postscript"),
        pytest.param(png_bytes(CROP)[:4000], "cut off", id="cut png"),
        pytest.param(saved(PICTURE, "JPEG")[:1200], "cut off", id="cut jpeg"),
        pytest.param(png_bytes(CROP[:1, :1]), "at least 16 high and 8 wide", id="1x1"),
        pytest.param(png_bytes(CROP[:15]), "too small", id="low"),
        pytest.param(png_bytes(CROP[:, :7]), "too small", id="narrow"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadImageError, match=cause):
        decode(data)


@pytest.mark.parametrize("side", [7_072, 100_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    with pytest.raises(ImageTooLargeError, match="pixels"):
        decode(png_claiming(side, side))


def test_media_type_follows_the_content():
    assert media_type(saved(PICTURE, "WEBP")) == "image/webp"


@pytest.mark.filterwarnings("ignore:::PIL")
@settings(max_examples=200)
@given(
    st.sampled_from([kind for kind in FORMATS if kind != "HEIF"]),
    st.dictionaries(st.integers(0, 300), st.integers(0, 255)),
)
def test_a_damaged_file_gives_a_crop_or_a_clear_error(kind, damage):
    data = bytearray(saved(PICTURE, kind))
    for position, value in damage.items():
        data[position] = value
    with contextlib.suppress(BadImageError):
        crop = decode(bytes(data), max_pixels=100_000)
        assert (crop.dtype, crop.shape[2:]) == (np.uint8, (3,))


@pytest.mark.parametrize(
    ("make", "usual", "costly", "cause"),
    [(bombs.tiff, 256, 32768, "tiles"), (bombs.jpeg, 0, 100, "scans")],
)
def test_a_file_that_costs_far_more_than_its_pixels_is_refused(make, usual, costly, cause):
    assert not decode(make(usual)).any()
    with pytest.raises(BadImageError, match=cause):
        decode(make(costly))

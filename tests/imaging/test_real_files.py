"""Files as cameras, phones and editors really write them."""

import io
import itertools
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageFile

from reidserve.datasets.synthetic import draw_person
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box
from reidserve.imaging.decode import Frame, decode, media_type, thumbnail
from reidserve.imaging.files import OutOfMemoryError
from reidserve.service.ingest.intake import decode_accepted
from tests import bombs

CROP = draw_person(3, 0)
PICTURE = Image.fromarray(CROP)
SIDEWAYS = PICTURE.rotate(90, expand=True)
FULL_RANGE = cv2.normalize(CROP.ravel(), None, 0, 255, cv2.NORM_MINMAX).reshape(CROP.shape)
GREY = cv2.normalize(np.asarray(PICTURE.convert("L")), None, 0, 255, cv2.NORM_MINMAX)
HEIC = Path(__file__).with_name("sideways.heic").read_bytes()
"""SIDEWAYS with EXIF orientation 6, saved by pillow-heif. Our own HEIF library only reads."""


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def saved_deep(samples, suffix=".png"):
    order = {1: [0], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[np.atleast_3d(samples).shape[2]]
    return cv2.imencode(suffix, np.atleast_3d(samples)[..., order])[1].tobytes()


def error(data, expected=CROP):
    return np.abs(decode(data).astype(float) - np.atleast_3d(expected))


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("size", [(49, 131), (1031, 1101)])
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}])
def test_a_plain_jpeg_gives_the_very_pixels_that_pillow_gives(mode, size, options):
    data = saved(PICTURE.resize(size).convert(mode), "JPEG", **options)
    reference = Image.open(io.BytesIO(data))
    reference.draft(None, (512, 512))
    np.testing.assert_array_equal(decode(data), reference.convert("RGB"))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_all_of_its_data_but_no_end_marker(options):
    whole = saved(PICTURE, "JPEG", quality=95, **options)
    for harmless in (whole[:-2], whole[:-1], whole + bytes(100), whole[:-2] + b"   " + whole[-2:]):
        np.testing.assert_array_equal(decode(harmless), decode(whole))
    part = whole[: len(whole) * 2 // 3]
    for lacking in (part, part + whole[-2:]):
        with pytest.raises(BadImageError, match="cut off"):
            decode(lacking)
        with pytest.raises(BadImageError, match="cut off"):
            Frame(lacking)


def test_a_part_of_a_jpeg_that_was_once_stored_is_still_read_back():
    whole = saved(PICTURE, "JPEG", quality=95)
    stored = whole[: len(whole) // 2] + whole[-2:]
    np.testing.assert_array_equal(decode_accepted(stored)[:16], decode(whole)[:16])
    assert decode(thumbnail(stored)).shape == CROP.shape


def test_heic_and_avif_are_decoded_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for data, kind in ((HEIC, "image/heif"), (saved(SIDEWAYS, "AVIF", exif=exif), "image/avif")):
        assert error(data).mean() < 6
        assert media_type(data) == kind
        with pytest.raises(BadImageError):
            decode(data[:-200])


def exif_of(*entries):
    """Each entry is a tag, its type, a count, and four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param((0x011A, 2, 2, b"7\0"), id="resolution as text"),
        pytest.param((0x0132, 11, 1, b"\0\0\x80?"), id="date as a float"),
        pytest.param((0x8825, 4, 1, b"\xff\xff\xff\x7f"), id="GPS data past the end"),
        pytest.param((0x8769, 2, 2, b"x\0"), id="pointer as text"),
    ],
)
def test_an_odd_exif_tag_neither_refuses_a_photo_nor_loses_its_rotation(kind, odd):
    turned, unit = (0x0112, 3, 1, b"\6"), (0x0128, 3, 1, b"\2")
    sound, exif = exif_of(turned, unit, (0x0131, 2, 2, b"a\0")), exif_of(turned, unit, odd)
    if kind == "AVIF":  # Pillow rewrites the tags, so the odd one is put in afterwards.
        entry = struct.pack("<HHI4s", 0x0131, 2, 2, b"a\0")
        data = saved(SIDEWAYS, kind, exif=sound)
        assert entry in data
        data = data.replace(entry, struct.pack("<HHI4s", *odd))
    else:
        data = saved(SIDEWAYS, kind, exif=exif)
    assert error(data).mean() < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_unreadable_exif_and_profiles_are_passed_over(kind):
    odd = saved(PICTURE, kind, exif=b"Exif\0\0no TIFF header", icc_profile=b"no profile")
    np.testing.assert_array_equal(decode(odd), decode(saved(PICTURE, kind)))


def fixed(*numbers):
    return b"".join(struct.pack(">i", round(number * 65536)) for number in numbers)


def profile(device, space, connection, **tags):
    """An ICC profile of version 2."""
    white = fixed(0.9642, 1, 0.8249)
    tags["wtpt"] = b"XYZ \0\0\0\0" + white
    table, body, start = b"", b"", 132 + 12 * len(tags)
    for name, tag in tags.items():
        table += struct.pack(">4sII", name.encode(), start + len(body), len(tag))
        body += tag + bytes(-len(tag) % 4)
    head = struct.pack(
        ">I4xB3x12s12x4s", start + len(body), 2, device + space + connection, b"acsp"
    )
    return (
        (head.ljust(68, b"\0") + white).ljust(128, b"\0")
        + struct.pack(">I", len(tags))
        + table
        + body
    )


LINEAR = b"curv" + bytes(8)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SWAPPED = SRGB.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
"""Its first channel is blue and its third red."""


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "WEBP", "AVIF"])
def test_an_rgb_profile_is_applied(kind):
    data = saved(Image.fromarray(CROP[..., ::-1]), kind, icc_profile=SWAPPED)
    for shown in (data, thumbnail(data), Frame(data).crop(Box((0, 0, 48, 128)))):
        assert error(shown).mean() < 8


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_a_profile_is_applied_to_palettes_and_under_alpha(mode):
    swapped = Image.fromarray(CROP[..., ::-1]).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert error(saved(swapped, "PNG", icc_profile=SWAPPED)).mean() < 4


def test_a_grey_profile_is_applied():
    linear = profile(b"mntr", b"GRAY", b"XYZ ", kTRC=LINEAR)
    assert error(saved(Image.new("L", (8, 16), 55), "PNG", icc_profile=linear), 128).max() <= 1


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_cmyk_profile_is_applied(kind):
    """In this one only the cyan ink shows, and it prints black."""
    corners = itertools.product((0, 1), repeat=4)
    lab = b"".join(bytes([0 if cyan else 255, 128, 128]) for cyan, *_ in corners)
    ramp = bytes(range(256))
    table = b"mft1\0\0\0\0\4\3\2\0" + fixed(*np.eye(3).flat) + ramp * 4 + lab + ramp * 3
    inks = profile(b"prtr", b"CMYK", b"Lab ", A2B0=table)
    for ink, shown in (((255, 0, 0, 0), 0), ((0, 255, 0, 0), 255)):
        assert (
            error(saved(Image.new("CMYK", (8, 16), ink), kind, icc_profile=inks), shown).max() < 3
        )


@pytest.mark.parametrize("stored", [SRGB, profile(b"mntr", b"GRAY", b"XYZ ", kTRC=LINEAR)])
def test_a_profile_of_srgb_or_of_another_colour_space_changes_no_pixel(stored):
    assert not error(saved(PICTURE, "PNG", icc_profile=stored)).any()


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("expected", [GREY, FULL_RANGE], ids=["grey", "colour"])
@pytest.mark.parametrize(("black", "white"), [(29300, 30600), (7000, 7400), (0, 1023), (0, 65535)])
def test_sixteen_bits_fill_the_eight(suffix, expected, black, white):
    samples = (black + expected / 255 * (white - black)).round().astype(np.uint16)
    assert error(saved_deep(samples, suffix), expected).max() <= 1


@pytest.mark.parametrize("coldest", [21.0, -30.0, -5.0])
def test_temperatures_as_floats_are_stretched(coldest):
    assert error(saved_deep((coldest + GREY / 17).astype(np.float32), ".tiff"), GREY).max() <= 1


def test_dead_pixels_and_hot_things_elsewhere_in_the_frame_do_not_flatten_a_person():
    frame = np.full((128, 100), 60000, np.uint16)
    frame[:, :48] = 29300 + GREY * np.uint16(5)
    frame[0, :2] = 0, 65535
    assert error(Frame(saved_deep(frame)).crop(Box((0, 0, 48, 128))), GREY)[1:].max() <= 1


def test_a_dark_picture_that_was_only_widened_to_sixteen_bits_stays_as_it_was():
    assert not error(saved_deep(CROP // 8 * np.uint16(257)), CROP // 8).any()


def test_deep_colour_is_turned_upright_once():
    tiff = saved_deep(np.rot90(CROP) * np.uint16(257), ".tiff")
    planar, turned = (struct.pack("<HHII", tag, 3, 1, value) for tag, value in ((284, 1), (274, 6)))
    assert not error(tiff.replace(planar, turned)).any()


def test_deep_transparent_pixels_become_grey_and_do_not_count_for_the_range():
    grey, colour = (29300 + each * np.uint16(5) for each in (GREY, FULL_RANGE))
    keyed = Image.fromarray(np.vstack([np.full_like(grey, 65535), grey]))
    opaque = np.dstack([colour, np.full_like(grey, 65535)])
    for data, visible in (
        (saved(keyed, "PNG", transparency=65535), GREY),
        (saved_deep(np.vstack([opaque * 0, opaque])), FULL_RANGE),
    ):
        assert error(data, np.vstack([np.full_like(visible, 128), visible])).max() <= 1


def test_alpha_that_is_zero_everywhere_is_ignored():
    assert not error(saved(Image.fromarray(np.dstack([CROP, GREY * 0])), "PNG")).any()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"\0\0\0\x1cftypisom" + bytes(99), "a video", id="mp4"),
        pytest.param(b"RIFF\0\1\0\0AVI LIST" + bytes(99), "a video", id="avi"),
        pytest.param(b"\xff\x0a" + bytes(99), "JPEG XL.* not supported", id="jxl"),
        pytest.param(saved(PICTURE, "JPEG2000"), "JPEG2000.* not supported", id="jp2"),
        pytest.param(saved(PICTURE, "PDF"), "Portable Document.* not supported", id="pdf"),
        pytest.param(saved_deep(CROP.astype(float), ".tiff"), "unsupported kind of TIF", id="tiff"),
        pytest.param(
            saved(PICTURE, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
            "12-bit.*unsupported kind",
            id="12-bit jpeg",
        ),
    ],
)
def test_a_sound_file_of_another_kind_is_not_called_damaged(data, cause):
    with pytest.raises(BadImageError, match=cause) as refusal:
        decode(data)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize("fault", [MemoryError(), OSError("out of memory when reading image file")])
def test_a_lack_of_memory_is_not_blamed_on_the_file(monkeypatch, fault):
    def load(_):
        raise fault

    monkeypatch.setattr(ImageFile.ImageFile, "load", load)
    with pytest.raises(OutOfMemoryError, match="not enough memory"):
        decode(saved(PICTURE, "PNG"))


def test_large_pictures_are_decoded_one_at_a_time_and_a_crop_does_not_wait(monkeypatch):
    large, load = bombs.png(3100), ImageFile.ImageFile.load
    entered, go_on = threading.Semaphore(0), threading.Event()

    def held(image):
        if image.width == 3100 and image.tile:
            entered.release()
            go_on.wait()
        return load(image)

    monkeypatch.setattr(ImageFile.ImageFile, "load", held)
    with ThreadPoolExecutor(3) as threads:
        waiting = [threads.submit(work, large) for work in (thumbnail, decode, Frame)]
        try:
            assert entered.acquire(timeout=600)
            assert not error(saved(PICTURE, "PNG")).any()
            assert not entered.acquire(timeout=0.2)
        finally:
            go_on.set()
    assert all(each.result() is not None for each in waiting)

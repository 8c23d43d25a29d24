import io
import stat
import struct
import tarfile
import zipfile
import zlib
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.datasets.importing.sources import ArchiveTooLargeError, Limits, open_archive
from reidserve.errors import BadDatasetError
from tests.archives import tarred, zipped

FILES = {"Zoë/1.png": b"first" * 50, "007/2.png": b"second"}
every_format = pytest.mark.parametrize("pack", [zipped, tarred, partial(tarred, mode="w")])


def unpacked(archive, encoding=None):
    with open_archive(io.BytesIO(archive), Limits(100_000, 10), encoding=encoding) as files:
        return {path: file.read() for path, file in reversed(files.items())}


@every_format
def test_paths_come_in_one_spelling(pack):
    assert unpacked(pack({"./Zoë/1.png": b"first" * 50, "007\\2.png": b"second"})) == FILES


@every_format
@pytest.mark.parametrize("path", ["../a.png", "/a.png", "a/../../b.png", "..\\a.png", "C:\\a.png"])
def test_an_escaping_path_refuses_the_archive(pack, path):
    with pytest.raises(BadDatasetError, match="escapes"):
        unpacked(pack(FILES | {path: b""}))


def test_links_are_refused():
    link = zipfile.ZipInfo("a.png")
    link.external_attr = stat.S_IFLNK << 16
    tars = (tarred({"a.png": b""}, type=kind) for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE))
    for archive in (zipped({link: b"b.png"}), *tars):
        with pytest.raises(BadDatasetError, match="is a link"):
            unpacked(archive)


@every_format
def test_bombs_are_refused(pack):
    with pytest.raises(ArchiveTooLargeError, match="REID_MAX_ARCHIVE_BYTES"):
        unpacked(pack({"a.png": bytes(200_000)}))
    with pytest.raises(ArchiveTooLargeError, match="REID_MAX_ARCHIVE_ENTRIES"):
        unpacked(pack({f"{number}.png": b"" for number in range(11)}))


def test_a_huge_tar_header_is_not_read():
    with pytest.raises(BadDatasetError, match="impossible length"):
        unpacked(tarred(FILES, pax_headers={"comment": "x" * 2**21}))


@pytest.mark.parametrize(("name", "encoding"), [("Zoë", "cp850"), ("能", "shift_jis")])
def test_names_in_a_code_page_need_its_encoding(name, encoding):
    """The second byte of 能 is a backslash."""
    raw = name.encode(encoding)
    zip_file = zipped({f"{'X' * len(raw)}/1.png": b""}).replace(b"X" * len(raw) + b"/", raw + b"/")
    escaped = raw.decode(errors="surrogateescape")
    tar = tarfile.TarInfo(f"{escaped}/1.png").tobuf(tarfile.GNU_FORMAT) + bytes(1024)
    for archive in (zip_file, tar):
        with pytest.raises(BadDatasetError, match=r"not UTF-8.*encoding=cp850"):
            unpacked(archive)
        assert unpacked(archive, encoding) == {f"{name}/1.png": b""}


@pytest.mark.parametrize(("made_for", "path"), [(b"Zo\x89.png", "Zoë.png"), (b"old", "Zoü.png")])
def test_a_zips_unicode_path_is_read_unless_it_is_stale(made_for, path):
    field = struct.pack("<BL", 1, zlib.crc32(made_for)) + "Zoë.png".encode()
    entry = zipfile.ZipInfo("ZoX.png")
    entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    if path == "Zoë.png":
        assert unpacked(zipped({entry: b""}).replace(b"ZoX", b"Zo\x89")) == {path: b""}
    else:
        assert unpacked(zipped({entry: b""}).replace(b"ZoX", b"Zo\x81"), "cp850") == {path: b""}


def test_a_tar_may_have_the_binary_attributes_of_macos():
    attribute = {"SCHILY.xattr.com.apple.provenance": "\x01\x02\udcff\udc9a"}
    archive = tarred(FILES, mode="w", pax_headers=attribute)
    assert unpacked(archive) == FILES
    # bsdtar does not announce the binary values.
    assert unpacked(archive.replace(b"hdrcharset=", b"xxxxxxxxxx=")) == FILES


@every_format
@given(data=st.data())
def test_a_cut_archive_is_refused_or_read_whole(pack, data):
    archive = pack(FILES)
    try:
        files = unpacked(archive[: data.draw(st.integers(0, min(len(archive), 4000)))])
    except BadDatasetError:
        return
    assert files == FILES


@every_format
@given(data=st.data())
def test_damage_raises_no_other_error(pack, data):
    archive = bytearray(pack(FILES))
    archive[data.draw(st.integers(0, min(len(archive), 3000) - 1))] ^= data.draw(
        st.integers(1, 255)
    )
    try:
        files = unpacked(archive)
    except BadDatasetError:
        return
    assert len(files) <= len(FILES)


def test_nul_in_a_path_refuses_the_archive():
    zip_file = zipped({"a.png_b": b""}).replace(b"a.png_b", b"a.png\0b")
    for archive in (zip_file, tarred({"Zoë\0/1.png": b""})):
        with pytest.raises(BadDatasetError, match="NUL"):
            unpacked(archive)

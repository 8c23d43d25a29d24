"""No file makes the decoder open another file or an address."""

import io
import select
import socket
import struct
import subprocess
import sys

import pytest

from reidserve.video.frames import BadVideoError, inspect_video
from tests.video.helpers import clip

PLAYLISTS = {
    "concat": "ffconcat version 1.0\nfile '{}'\n",
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n",
    "dash": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>'
    '<AdaptationSet mimeType="video/mp4"><Representation id="1"><BaseURL>{}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
}


@pytest.fixture
def other(tmp_path, monkeypatch):
    """A sound video in the working folder. A decoder that opened it would give its frames."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mov").write_bytes(clip("h264.mov"))
    return tmp_path / "other.mov"


def reference_movie(target):
    """A QuickTime file whose frames are blank, with an alias to the file that has them."""
    data = bytearray(clip("h264.mov"))
    frames, index = data.index(b"mdat") + 4, data.index(b"moov") - 4
    data[frames:index] = bytes(index - frames)
    path = bytes(target) + b"\0" * (2 - len(bytes(target)) % 2)
    fields = bytes(130) + struct.pack(">hh", 1, 1) + bytes(16)
    fields += struct.pack(">hh", 2, len(path)) + path + struct.pack(">hh", -1, 0)
    alias = struct.pack(">I4sI", 12 + len(fields), b"alis", 0) + fields
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = data.index(box, index) - 4
        struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + len(alias) - 12)
    data[at + 16 : at + 28] = alias
    return data


@pytest.mark.parametrize("playlist", PLAYLISTS)
def test_a_playlist_opens_no_file(playlist, other):
    for name in (other.name, other, other.as_uri()):
        with pytest.raises(BadVideoError, match="not an MP4"):
            inspect_video(io.BytesIO(PLAYLISTS[playlist].format(name).encode()))


def test_the_playlist_would_be_followed_without_the_guard(other):
    other.with_name("list.mov").write_text(PLAYLISTS["concat"].format(other.name))
    program = "import cv2; assert cv2.VideoCapture('list.mov').read()[0]"
    subprocess.run([sys.executable, "-c", program], env={}, check=True)


def test_a_reference_movie_opens_no_file(other):
    with pytest.raises(BadVideoError, match="no video that can be decoded"):
        inspect_video(io.BytesIO(reference_movie(other)))


@pytest.mark.parametrize("playlist", PLAYLISTS)
def test_a_playlist_opens_no_address(playlist):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/other.mp4"
        with pytest.raises(BadVideoError):
            inspect_video(io.BytesIO(PLAYLISTS[playlist].format(url).encode()))
        assert select.select([listener], [], [], 0)[0] == []

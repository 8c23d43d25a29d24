"""The videos among a user's files and folders, each with its camera and starting time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from reidserve.datasets.importing.file_kinds import images_among, is_clutter, suffix
from reidserve.datasets.importing.label_parsing import read_labels
from reidserve.datasets.importing.path_patterns import compile_pattern, match_paths
from reidserve.datasets.importing.sources import open_path
from reidserve.errors import BadDatasetError

Value = TypeVar("Value")

_VIDEO_SUFFIXES = {
    *("3gp", "asf", "avi", "dav", "flv", "h264", "h265", "hevc", "m2ts", "m4v", "mjpeg", "mjpg"),
    *("mkv", "mov", "mp4", "mpeg", "mpg", "mts", "ts", "webm", "wmv"),
}
"""It includes kinds that cannot be read, so that the server names the format as the cause."""


@dataclass(frozen=True)
class VideoFile:
    path: Path
    camera: str | None = None
    started_at: datetime | None = None
    tracks: Path | None = None
    """A MOT-format file, which replaces detection."""


def is_video(path: str) -> bool:
    return suffix(path) in _VIDEO_SUFFIXES


def holds_only_videos(path: Path) -> bool:
    """Whether a path is named as a video, or is a folder with videos and no images."""
    if not path.is_dir():
        return is_video(path.name)
    if not any(is_video(each.name) for each in path.rglob("*")):
        return False
    with open_path(path) as files:
        return not images_among(files)[0]


def list_videos(
    paths: Sequence[Path],
    cameras: Sequence[str] = (),
    starts: Sequence[str] = (),
    tracks: Sequence[Path] = (),
    pattern: str | None = None,
    time_format: str | None = None,
) -> list[VideoFile]:
    """The files, and the videos in the folders. A value is given once for all, or once for each.

    `pattern` reads `{camera}` and `{time}` from the paths, where no value is given.
    """
    found = dict(each for path in paths for each in _videos_at(path))
    compiled = compile_pattern(pattern) if pattern else None
    if len(tracks) not in (0, len(found)):
        raise BadDatasetError(f"Give one MOT file for each of the {len(found):,} videos.")
    for path in tracks:
        _check_is_file(path)
    given = zip(
        found.items(),
        _for_each(cameras, len(found), "camera"),
        _for_each(starts, len(found), "starting time"),
        _for_each(tracks, len(found), "MOT file"),
        strict=True,
    )
    videos = []
    for (path, name), camera, start, boxes in given:
        texts = match_paths(compiled, [name]).get(name) if compiled else {}
        if texts is None or texts.keys() - {"camera", "captured_at"}:
            raise BadDatasetError(
                f"The pattern {pattern!r} does not fit the video {name!r}. Write it for the end of "
                "the path, with no fields but {camera} and {time}, such as '{camera}/{time}'."
            )
        texts |= {k: v for k, v in (("camera", camera), ("captured_at", start)) if v is not None}
        labels = read_labels(texts, time_format, f"The video {name!r}")
        videos.append(VideoFile(path, labels.camera, labels.captured_at, boxes))
    if len(starts) == 1 and len({each.camera for each in videos}) < len(videos):
        raise BadDatasetError(
            "Several videos of one camera cannot start at the same time. Give a time for each, "
            "or read the times from their names with a pattern such as '{camera}_{time}'."
        )
    return videos


def _videos_at(path: Path) -> Iterator[tuple[Path, str]]:
    """Each video, with the part of its path that a pattern is fitted to."""
    if not path.is_dir():
        _check_is_file(path)
        yield path, path.as_posix()
        return
    with open_path(path) as files:
        names = sorted(name for name in files if is_video(name) and not is_clutter(name))
    if not names:
        raise BadDatasetError(
            f"The folder {path} holds no video, and a camera, a starting time or a MOT file can "
            "only be given for videos. Images get their labels from a sheet or from their paths."
        )
    yield from ((path / name, name) for name in names)


def _check_is_file(path: Path) -> None:
    if not path.is_file():
        raise BadDatasetError(f"There is no file {path}. Check the path.")


def _for_each(values: Sequence[Value], count: int, what: str) -> Sequence[Value | None]:
    if len(values) == count:
        return values
    if len(values) > 1:
        raise BadDatasetError(
            f"The {what} is given {len(values)} times. Give it once, or once for each video, of "
            f"which there are {count:,}."
        )
    return [values[0] if values else None] * count

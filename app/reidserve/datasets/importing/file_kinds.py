"""What a file is, going by its path: an image, a sheet, or something that a system left behind."""

from collections.abc import Iterable
from posixpath import basename, splitext

from reidserve.datasets.records import Skipped

_IMAGE_SUFFIXES = {
    *("apng", "avif", "bmp", "dib", "gif", "heic", "heif", "hif", "jfif", "jif", "jpe", "jpeg"),
    *("jpg", "mpo", "pbm", "pgm", "pjpeg", "png", "pnm", "ppm", "tif", "tiff", "webp"),
    *("arw", "cr2", "cr3", "dng", "jp2", "jxl", "nef", "psd", "tga"),
}
"""It includes kinds that cannot be decoded, so that the decoder names the format as the cause."""

_DOCUMENTS = {"readme", "license", "licence", "copying", "notice", "makefile", "icon\r"}
_SYSTEM_FOLDERS = {
    *("__macosx", "__pycache__", "$recycle.bin", "recycler", "system volume information"),
    *("lost+found", "@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot"),
    *("thumbs", "thumbnails", "_thumbs", "_vti_cnf", "found.000", "__history"),
}


def suffix(path: str) -> str:
    return splitext(path)[1][1:].lower()


def is_clutter(path: str) -> bool:
    """Hidden files, Office's lock files, recycle bins, and caches of thumbnails."""
    parts = path.casefold().split("/")
    return any(part.startswith((".", "~$")) or part in _SYSTEM_FOLDERS for part in parts)


def images_among(paths: Iterable[str]) -> tuple[list[str], list[Skipped]]:
    """The images in order, and the other files. A file without a suffix may be an image."""
    images, others = [], []
    for path in sorted(paths):
        if not is_utf8(path):
            others.append(Skipped(ascii(path), "the name is not UTF-8"))
        elif is_clutter(path):
            others.append(Skipped(path, "a hidden or system file"))
        elif suffix(path) in _IMAGE_SUFFIXES or not (
            suffix(path) or basename(path).casefold() in _DOCUMENTS
        ):
            images.append(path)
        else:
            others.append(Skipped(path, "not an image file"))
    return images, others


def is_utf8(name: str) -> bool:
    """Python keeps the other bytes of a file's name as lone surrogates."""
    return not any("\ud800" <= character <= "\udfff" for character in name)

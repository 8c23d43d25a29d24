"""A gallery as a tar archive that an import reads back whole.

Unlike a zip, a tar needs no directory of its entries, so memory does not grow with the gallery. No
transaction stays open while the client reads.
"""

import io
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from reidserve.datasets.importing.sheets import SHEET_NAME, write_sheet
from reidserve.datasets.records import CutFrom, Record
from reidserve.service.context import Context
from reidserve.service.galleries import galleries
from reidserve.storage.galleries import images, tracks
from reidserve.storage.galleries.images import Image
from reidserve.storage.paging import PageRequest

_CHUNK_BYTES = 2**20


def export_gallery(context: Context, gallery_name: str) -> Iterator[bytes]:
    """The archive's pieces. A wrong name is refused at once, and not at the first piece."""
    gallery = galleries.get(context, gallery_name)
    with context.database.reading() as connection:
        newest = images.page(connection, gallery.id, PageRequest(limit=1, newest_first=True)).items
    return _archive(context, gallery.id, newest[0].id if newest else 0)


def _archive(context: Context, gallery_id: int, last_id: int) -> Iterator[bytes]:
    with tempfile.TemporaryFile(dir=context.settings.data_dir) as sheet:
        text = io.TextIOWrapper(sheet, "utf-8-sig", newline="")
        listed = _images(context, gallery_id, last_id)
        write_sheet(text, (Record(_path(image), image.filename, image) for image in listed))
        text.detach()
        size = sheet.tell()
        sheet.seek(0)
        yield from _entry(SHEET_NAME, size, iter(partial(sheet.read, _CHUNK_BYTES), b""))
    for image in _images(context, gallery_id, last_id):
        with context.database.reading() as connection:
            content = images.contents(connection, [image.id]).get(image.id)
        if content is not None:
            yield b"".join(_entry(_path(image), len(content), [content]))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _images(context: Context, gallery_id: int, last_id: int) -> Iterator[Image]:
    """A gallery's images up to `last_id`, in the order of their ids, which breaks ranking ties."""
    cursor: int | None = 0
    while cursor is not None and cursor < last_id:
        with context.database.reading() as connection:
            page = images.page(connection, gallery_id, PageRequest(cursor, 500))
            keys = tracks.export_keys(connection, (image.track for image in page.items))
        for image in page.items:
            if image.id <= last_id:
                cut_from = CutFrom(
                    box=image.box, frame=image.frame, track_key=keys.get(image.track)
                )
                yield replace(image, cut_from=cut_from)
        cursor = page.next_cursor


def _path(image: Image) -> str:
    """An image's path in the archive. It holds no user's text, so it is safe to unpack."""
    subtype = image.media_type.partition("/")[2]
    return f"images/{image.id}.{'ppm' if subtype.startswith('x-portable') else subtype}"


def _entry(path: str, size: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(path)
    header.size, header.mtime = size, int(time.time())
    yield header.tobuf()
    yield from pieces
    yield bytes(-size % tarfile.BLOCKSIZE)

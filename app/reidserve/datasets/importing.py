"""From a folder's or an archive's files to labelled images, for server and client alike."""

import hashlib
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from posixpath import basename, dirname, join, normpath
from typing import Literal

from reidserve.datasets import layouts
from reidserve.datasets.records import ImageLabels, Listing, Record, Skipped
from reidserve.datasets.sheets import SHEET_NAME, read_sheet
from reidserve.datasets.sources import Files
from reidserve.errors import BadDatasetError

LabelSource = Literal["auto", "paths", "none"]
"""`auto` reads a CSV if there is one, else the paths. `none` leaves every image unlabelled."""

_LARGEST_SHEET = 256 * 2**20
_SPARE_ROWS = 200_000
"""How many rows a sheet may have for files that are not there."""


@dataclass(frozen=True)
class Loaded:
    """An image that is ready to upload. Its labels hold an `upload_key`."""

    record: Record
    content: bytes


@dataclass(frozen=True)
class Summary:
    layout: str
    images: int
    """Those of the source that are now in the gallery."""
    already_stored: int
    """Those among them that an earlier run had stored."""
    people: int
    cameras: int
    skipped: list[Skipped]
    ignored_columns: list[str]


@dataclass
class Tally:
    """Follows an import, and sums it up."""

    listing: Listing
    _stored: list[ImageLabels] = field(default_factory=list)
    _already_stored: int = 0
    _skipped: list[Skipped] = field(default_factory=list)

    @property
    def done(self) -> float:
        return (len(self._stored) + len(self._skipped)) / len(self.listing.records)

    def store(self, record: Record, existing: bool) -> None:
        self._stored.append(record.labels)
        self._already_stored += existing

    def skip(self, record: Record, reason: str) -> None:
        self._skipped.append(Skipped(record.path, reason))

    def summary(self) -> Summary:
        return Summary(
            layout=self.listing.layout,
            images=len(self._stored),
            already_stored=self._already_stored,
            people=len({labels.identity for labels in self._stored} - {None}),
            cameras=len({labels.camera for labels in self._stored} - {None}),
            skipped=[*self.listing.skipped, *self._skipped],
            ignored_columns=list(self.listing.ignored_columns),
        )


def list_import(
    files: Files, labels: LabelSource = "auto", time_format: str | None = None
) -> Listing:
    """Find at least one image, and its labels. No image is read."""
    if labels == "auto" and (sheet := _find_sheet(files)):
        try:
            return _list_sheet(files, sheet, time_format)
        except BadDatasetError as error:
            raise BadDatasetError(f"{sheet!r} cannot be used. {error}") from None
    listing = layouts.list_images(files)
    if labels == "none":
        listing = layouts.list_as(layouts.FOLDERS, sorted(files))
        bare = [replace(record, labels=ImageLabels()) for record in listing.records]
        return Listing("unlabelled", bare, listing.skipped)
    if labels == "auto" and listing.layout == layouts.FOLDERS:
        _check_folders_are_people(listing.records)
    return listing


def load_batches(
    files: Files, tally: Tally, max_image_bytes: int, count: int = 32, size: int = 32 * 2**20
) -> Iterator[list[Loaded]]:
    """Read the listed images, until a batch has `count` of them or `size` bytes.

    An image's key is made from its name and its bytes, unless a sheet gives one. So it is the same
    for a folder and for its archive, and after a label has been corrected.
    """
    batch: list[Loaded] = []
    first_with: dict[str, str] = {}
    for record in tally.listing.records:
        file = files[record.path]
        try:
            if file.size > max_image_bytes:
                raise BadDatasetError(
                    f"over the limit of {max_image_bytes:,} bytes (REID_MAX_IMAGE_BYTES)"
                )
            content = file.read()
        except BadDatasetError as error:
            tally.skip(record, str(error))
            continue
        name = _folded(record.filename).encode()
        key = record.labels.upload_key or hashlib.sha256(name + b"/" + content).hexdigest()
        if (first := first_with.setdefault(key, record.path)) != record.path:
            tally.skip(record, f"a copy of {first}")
            continue
        batch.append(
            Loaded(replace(record, labels=replace(record.labels, upload_key=key)), content)
        )
        if len(batch) == count or sum(len(each.content) for each in batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _check_folders_are_people(records: Iterable[Record]) -> None:
    """`Ada/door` and `Ben/door` are no person called door, but `may/Ada` and `june/Ada` are one."""
    folder_of: dict[str, str] = {}
    for record in records:
        folder = dirname(record.path)
        other = folder_of.setdefault(basename(folder), folder)
        if other != folder and record.labels.identity == basename(folder):
            raise BadDatasetError(
                f"The folders {other!r} and {folder!r} have one name, which may be a person's or "
                "a camera's. If it is a person's, import with labels=paths. If not, add a CSV."
            )


def _find_sheet(files: Files) -> str | None:
    sheets = [
        path
        for path in sorted(files)
        if path.lower().endswith((".csv", ".tsv")) and not layouts.is_clutter(path)
    ]
    sheets = [path for path in sheets if basename(path).lower() == SHEET_NAME] or sheets
    if len(sheets) > 1:
        raise BadDatasetError(
            f"Both {sheets[0]!r} and {sheets[1]!r} may hold the labels. Call only one of them "
            f"{SHEET_NAME}, or take the labels from the paths with labels=paths."
        )
    return sheets[0] if sheets else None


def _list_sheet(files: Files, sheet_path: str, time_format: str | None) -> Listing:
    if files[sheet_path].size > _LARGEST_SHEET:
        raise BadDatasetError(f"It has over {_LARGEST_SHEET:,} bytes. Split the import.")
    sheet = read_sheet(files[sheet_path].read(), time_format, len(files) + _SPARE_ROWS)
    endings = _Endings(files)
    records: dict[str, Record] = {}
    skipped = []
    for row in sheet.rows:
        given = row.record.path
        beside = normpath(join(dirname(sheet_path), given))
        found = [beside] if beside in files else endings.alike(given)
        if len(found) > 1:
            raise BadDatasetError(
                f"{given!r} on line {row.line} may be {found[0]!r} or {found[1]!r}. "
                "Give the path from the sheet's folder."
            )
        if not found:
            skipped.append(Skipped(given, f"named on line {row.line} of the sheet, but not there"))
        elif row.is_junk:
            skipped.append(Skipped(found[0], layouts.JUNK))
        else:
            record = replace(row.record, path=found[0])
            if records.setdefault(record.path, record).labels != record.labels:
                raise BadDatasetError(
                    f"Line {row.line} gives {given!r} other labels than an earlier line. Keep one."
                )
    if not records:
        raise BadDatasetError("None of the files that it names is there. Check its 'file' column.")
    rest = files.keys() - records.keys() - {sheet_path} - {each.path for each in skipped}
    skipped += [Skipped(path, "not named in the sheet") for path in sorted(rest)]
    return Listing("CSV", list(records.values()), skipped, sheet.ignored_columns)


def _folded(path: str) -> str:
    """A path as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", path).casefold()


class _Endings:
    """Finds paths by how they end. They are kept backwards and sorted, so a search bisects."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._sorted = sorted((self._backwards(path), path) for path in paths)
        self._longest = max((len(key) for key, _ in self._sorted), default=0)

    def alike(self, given: str) -> list[str]:
        """Up to two paths that end in `given`, else the longest path that `given` ends in."""
        wanted = self._backwards(normpath(given))[: self._longest + 1]
        if found := [path for key, path in self._from(wanted) if key.startswith(wanted)]:
            return found
        while wanted := wanted[: wanted.rfind("/", 0, -1) + 1]:
            if found := [path for key, path in self._from(wanted) if key == wanted]:
                return found
        return []

    def _from(self, key: str) -> list[tuple[str, str]]:
        start = bisect_left(self._sorted, (key, ""))
        return self._sorted[start : start + 2]

    @staticmethod
    def _backwards(path: str) -> str:
        return _folded(f"/{path}")[::-1]

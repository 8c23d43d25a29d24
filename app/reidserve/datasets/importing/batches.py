"""From a folder's or an archive's files to labelled images, for server and client alike."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reidserve.datasets.importing.options import DEFAULT_OPTIONS, ImportOptions
from reidserve.datasets.importing.path_labels import list_images
from reidserve.datasets.importing.sheet_files import find_sheet, folded, list_sheet
from reidserve.datasets.importing.sources import Files
from reidserve.datasets.records import ImageLabels, Listing, Record, Skipped
from reidserve.errors import BadDatasetError
from reidserve.imaging.boxes import Box
from reidserve.records.uploads import Receipt

_NAMES_SHOWN = 8
_FOLDERS_OF_FRAMES = (
    "The folders' names were not read, since a folder of frames is seldom one person's. If they "
    "are cameras, give a pattern such as '{camera}/*'. If they are people, give labels=paths."
)


@dataclass(frozen=True)
class Loaded:
    """An image that is ready to upload. Its labels hold an `upload_key`."""

    record: Record
    content: bytes
    place: int
    """Its record's place in the listing."""

    @property
    def key(self) -> str:
        return str(self.record.labels.upload_key)


@dataclass(frozen=True)
class Summary:
    """What an import did, or what a dry run would do."""

    layout: str
    images: int
    """How many of the source's images are now in the gallery."""
    already_stored: int
    """How many of `images` an earlier run had stored."""
    people: int
    """This and `cameras` count the labels that those images have in the gallery."""
    cameras: int
    skipped: list[Skipped]
    ignored_columns: list[str]
    names: list[str] = field(default_factory=list)
    """A few of the names, so that the user can check how the labels were read."""
    unlabelled: int = 0
    labels_differ: int = 0
    """Images that were stored with other labels than the source gives, and keep them."""
    relabelled: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: dict[str, int] = field(default_factory=dict)
    """How many of the newly stored images have each warning, by its code."""


@dataclass
class Tally:
    """Counts an import's stored and skipped images, for its progress and its summary."""

    listing: Listing
    relabel: bool = False
    added: int = 0
    """How many more images there are than listed records, since frames show several people."""
    _stored: list[ImageLabels] = field(default_factory=list)
    _already_stored: int = 0
    _differing: int = 0
    _warnings: Counter[str] = field(default_factory=Counter)
    _skipped: list[Skipped] = field(default_factory=list)

    @property
    def done(self) -> float:
        return (len(self._stored) + len(self._skipped)) / (len(self.listing.records) + self.added)

    def store(self, record: Record, existing: bool, other: ImageLabels | None = None) -> None:
        """Count a stored image. `other` is an existing image's labels, if they differ."""
        self._stored.append(record.labels if other is None or self.relabel else other)
        self._already_stored += existing
        self._differing += other is not None

    def count(self, record: Record, receipt: Receipt, other: ImageLabels | None = None) -> None:
        """Count an uploaded image as stored or skipped, going by its receipt."""
        if receipt.error:
            self.skip(record, receipt.error)
        else:
            self.store(record, receipt.existing, other)
            self._warnings.update(each.code for each in receipt.warnings if not receipt.existing)

    def skip(self, record: Record, reason: str) -> None:
        self._skipped.append(Skipped(record.path, reason))

    def summary(self) -> Summary:
        people = sorted({labels.identity for labels in self._stored if labels.identity})
        notes = list(self.listing.notes)
        if self._differing and not self.relabel:
            some = f"{self._differing:,} stored image{' has' if self._differing == 1 else 's have'}"
            notes.append(
                f"{some} other labels than this import gives, which were not applied. To apply "
                "them, import again with relabel=true."
            )
        return Summary(
            layout=self.listing.layout,
            images=len(self._stored),
            already_stored=self._already_stored,
            people=len(people),
            cameras=len({labels.camera for labels in self._stored} - {None}),
            skipped=[*self.listing.skipped, *self._skipped],
            ignored_columns=list(self.listing.ignored_columns),
            names=people[:: max(1, len(people) // _NAMES_SHOWN)][:_NAMES_SHOWN],
            unlabelled=sum(labels.identity is None for labels in self._stored),
            labels_differ=0 if self.relabel else self._differing,
            relabelled=self._differing if self.relabel else 0,
            notes=notes,
            warnings=dict(self._warnings.most_common()),
        )


def list_import(
    files: Files, options: ImportOptions = DEFAULT_OPTIONS, sheets: bool = True
) -> Listing:
    """Find at least one image, and its labels. No image is read."""
    if options.pattern and options.labels == "none":
        raise BadDatasetError("A pattern reads labels, and labels=none reads none. Give only one.")
    faults = [Skipped(path, file.fault) for path, file in files.items() if file.fault]
    files = {path: file for path, file in files.items() if not file.fault}
    if sheets and options.labels == "auto" and not options.pattern and (sheet := find_sheet(files)):
        try:
            listing = list_sheet(files, sheet, options)
        except BadDatasetError as error:
            raise BadDatasetError(f"{sheet!r} cannot be used. {error}") from None
    elif faults and not files:
        raise BadDatasetError(f"Nothing can be read. The first entry is {faults[0]}.")
    elif options.detect and options.labels == "auto" and not options.pattern:
        listing = list_images(files, options.model_copy(update={"labels": "none"}))
        if any("/" in record.path for record in listing.records):
            listing = replace(listing, notes=(*listing.notes, _FOLDERS_OF_FRAMES))
    else:
        listing = list_images(files, options)
    return replace(listing, skipped=[*faults, *listing.skipped])


def content_key(filename: str, content: bytes, box: Box | None = None) -> str:
    name = folded(filename) + (f"/{box.numbers}" if box else "")
    return hashlib.sha256(name.encode() + b"/" + content).hexdigest()


def load_batches(
    files: Files, tally: Tally, max_image_bytes: int, count: int = 32, size: int = 32 * 2**20
) -> Iterator[list[Loaded]]:
    """Read the listed images, until a batch has `count` of them or `size` bytes.

    An image's key is made from its name, its bytes and its box, unless a sheet gives one. So it is
    the same for a folder and for its archive, and after a label has been corrected.
    """
    batch: list[Loaded] = []
    first_with: dict[str, Record] = {}
    for place, record in enumerate(tally.listing.records):
        file = files[record.path]
        try:
            if file.size > max_image_bytes:
                raise BadDatasetError(
                    f"over the limit of {max_image_bytes:,} bytes (REID_MAX_IMAGE_BYTES)"
                )
            same_frame = batch and batch[-1].record.path == record.path
            content = batch[-1].content if same_frame else file.read()
        except BadDatasetError as error:
            tally.skip(record, str(error))
            continue
        key = record.labels.upload_key or content_key(record.filename, content, record.box)
        if (first := first_with.setdefault(key, record)) is not record:
            tally.skip(record, f"a copy of {first.path}")
            continue
        keyed = replace(record, labels=replace(record.labels, upload_key=key))
        batch.append(Loaded(keyed, content, place))
        if len(batch) == count or sum(len(each.content) for each in batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch

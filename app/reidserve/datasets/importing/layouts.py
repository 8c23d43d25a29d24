"""Labels from paths: by the user's pattern, by a known data set's, or by one folder per person.

A label is right or absent. A known layout must fit nearly all images strictly, and where the paths
can be read in two ways the import is refused with the option that chooses.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, dirname

from reidserve.datasets.importing import folders, words
from reidserve.datasets.importing.cells import LABELS, read_labels
from reidserve.datasets.importing.files import images_among, suffix
from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.patterns import compile_pattern, fields_of
from reidserve.datasets.records import Listing, Record, Skipped
from reidserve.errors import BadDatasetError

FOLDERS = "one folder per person"
UNLABELLED = "unlabelled"

Found = dict[str, dict[str, str]]
"""For each path that fits, the text of its labels."""


@dataclass(frozen=True)
class Layout:
    name: str
    pattern: str
    """The pattern that reads the same paths less strictly, for a refusal to offer."""
    strict: str
    """A regular expression for the end of a path, without the suffix."""
    nobody: str = "0+"
    """The identities that stand for no one person, such as Market-1501's distractors."""
    spare: str = "(?!)"
    """Images that come with the data set and are no part of it."""

    def find(self, paths: Iterable[str]) -> Found:
        return _find(re.compile(rf"(?:^|/)(?:{self.strict})(?:\.[A-Za-z]+)*\Z"), paths)


_SPLITS = {
    "train": "train",
    "bounding_box_train": "train",
    "query": "probe",
    "probe": "probe",
    "gallery": "gallery",
    "bounding_box_test": "gallery",
}
_PERSON_AND_CAMERA = r"(?P<identity>-1|\d{1,5})_c(?P<camera>\d+)"
_MARKET_NAMES = Layout(
    "Market-1501", "{identity}_c{camera:#}*", rf"{_PERSON_AND_CAMERA}(?:s\d+_\d+_\d+|_f\d{{7}})"
)
_CUHK01_NAME = r"(?!0000)(?P<identity>\d{4})(?P<camera>00[1-4])"
_CUHK01_NAMES = Layout("CUHK01", "{identity:4}*", _CUHK01_NAME)
_CUHK01_CAMERAS = {"001": "a", "002": "a", "003": "b", "004": "b"}
_PRID2011_UNPAIRED = r"(person_)?(?!0[01]\d\d|0200)\d+"
"""Only its first 200 numbers mean the same person in both cameras."""

_LAYOUTS = (
    Layout(
        "Market-1501",
        "{split}/{identity}_c{camera:#}*",
        rf"(?P<split>bounding_box_\w+|query)/{_PERSON_AND_CAMERA}(?:s\d+)?(?:_[^/]*)?",
        spare="(^|/)gt_bbox/",
    ),
    Layout(
        "VIPeR",
        "cam_{camera}/{identity}_*",
        r"cam_(?P<camera>[ab])/(?P<identity>\d{3})_(?:0+|0?45|0?90|135|180|225|270|315)",
        nobody="",
    ),
    Layout(
        "PRID450s",
        "cam_{camera}/img_{identity}",
        r"cam_(?P<camera>[ab])/img_(?P<identity>0[0-4]\d\d)(?=\.png)",
        nobody="",
        spare=r"cam_[ab]/(?!img)[a-z]{3}_\d{4}\.png",
    ),
    Layout(
        "PRID2011",
        "cam_{camera}/person_{identity}",
        r"cam_(?P<camera>[ab])/person_(?P<identity>\d{4})",
        nobody=_PRID2011_UNPAIRED,
    ),
    Layout(
        "PRID2011",
        "cam_{camera}/{identity}/*",
        r"cam_(?P<camera>[ab])/(?P<identity>person_(?P<track>\d{4}))/\d+",
        nobody=_PRID2011_UNPAIRED,
        spare="(^|/)single_shot/",
    ),
    Layout(
        "iLIDS-VID",
        "cam{camera}/{identity}/*",
        r"cam(?P<camera>[12])/(?P<identity>person(?P<track>\d{3}))/cam[12]_person\d{3}[\d_]*",
    ),
    Layout("CUHK01", "campus/{identity:4}*", f"campus/{_CUHK01_NAME}"),
    Layout(
        "MSMT17",
        "{identity}/{identity}/*_*_{camera}_*",
        r"(?:mask_)?(?P<identity1>train|test)(?:_v2)?/(?P<identity2>\d{4})/(?P=identity2)_\d{3}_"
        r"(?P<camera>\d\d)_\d{4}[a-z]+_[^/]+",
    ),
    Layout(
        "MARS",
        "{identity:4}C{camera:#}T*",
        r"(?P<track>(?P<identity>00-1|\d{4})C(?P<camera>\d)T\d{4})F\d+",
    ),
    _MARKET_NAMES,
    _CUHK01_NAMES,
)
_NEARLY_ALL = 0.9


def list_images(paths: Iterable[str], options: ImportOptions | None = None) -> Listing:
    """Read the labels of these relative paths, which use `/`."""
    options = options or ImportOptions()
    images, others = images_among(paths)
    if not images:
        kinds = ", ".join(sorted({f".{suffix(each.path)[:20]}" for each in others})[:8])
        raise BadDatasetError(
            f"None of the {len(others):,} files is an image, or all are hidden ({kinds}). Import "
            "takes person crops as image files, such as JPEG or PNG, and opens no inner archive."
        )
    if options.labels == "none":
        listing = _listing(UNLABELLED, images, {path: {} for path in images})
    elif options.pattern:
        listing = _by_pattern(images, options.pattern, options.time_format)
    else:
        listing = _by_layout(images) or _by_folder(images, trusted=options.labels == "paths")
    return replace(listing, skipped=[*others, *listing.skipped])


def _find(pattern: re.Pattern[str], paths: Iterable[str]) -> Found:
    return {path: fields_of(match) for path in paths if (match := pattern.search(path))}


def _by_pattern(images: Sequence[str], pattern: str, time_format: str | None) -> Listing:
    found = _find(compile_pattern(pattern), images)
    if 2 * len(found) < len(images):
        raise BadDatasetError(
            f"The pattern {pattern!r} fits only {len(found):,} of the {len(images):,} images, and "
            f"not {next(path for path in images if path not in found)!r}. Write it for the end of "
            "the path, down to the file's name, such as '{camera}/{identity}/*'."
        )
    return _listing(pattern, images, found, time_format)


def _by_layout(images: Sequence[str]) -> Listing | None:
    for layout in _LAYOUTS:
        own = [path for path in images if not re.search(layout.spare, path)]
        found = layout.find(own)
        if not found or 2 * len(found) < len(own) or not _is_meant(layout, found):
            continue
        if len(found) < _NEARLY_ALL * len(own):
            raise BadDatasetError(
                f"{len(found):,} of the {len(own):,} images are named as in {layout.name}, but not "
                f"{next(path for path in own if path not in found)!r}. To read them so and skip "
                f"what does not fit, give pattern='{layout.pattern}'. If each folder is a person, "
                f"give pattern='{folders.BY_FOLDER}'. To read no labels, give labels=none."
            )
        for labels in found.values():
            if layout.name == "CUHK01":
                labels["camera"] = _CUHK01_CAMERAS[labels["camera"]]
            if re.fullmatch(layout.nobody, labels["identity"]):
                del labels["identity"]
        listing = _listing(layout.name, images, found)
        _check_splits_share_nobody(listing.records, layout)
        return listing
    return None


def _is_meant(layout: Layout, found: Found) -> bool:
    """Whether files' names that fit a layout are more than chance, and outweigh their folders."""
    if layout is _CUHK01_NAMES:  # Crops that are simply numbered fit it too.
        people = {labels["identity"] for labels in found.values()}
        if len(people) < 2 or len(found) < _NEARLY_ALL * len(_CUHK01_CAMERAS) * len(people):
            return False
    if "/" in layout.pattern:
        return True
    numbers = defaultdict(set)
    for path, labels in found.items():
        numbers[dirname(path)].add(labels["identity"])
    people_of = {
        folder: held
        for folder, held in numbers.items()
        if folder and not words.kind_of(folder, doubtful=True) and held != {basename(folder)}
    }
    crowded = [folder for folder, held in people_of.items() if len(held) > 1]
    if crowded and len(people_of) > 1:
        raise BadDatasetError(
            f"The folder {crowded[0]!r} may be one person, but read as {layout.name} its files' "
            f"names tell of several. If each folder is a person, give "
            f"pattern='{folders.BY_FOLDER}'. If the names are right, give "
            f"pattern='{layout.pattern}'."
        )
    return bool(crowded) or not people_of


def _check_splits_share_nobody(records: Sequence[Record], layout: Layout) -> None:
    """A benchmark tests on other people than it trains on, so a shared number is suspect."""
    train, test = (
        {each.labels.identity for each in records if each.subset == subset}
        for subset in ("train", "gallery")
    )
    if shared := sorted(filter(None, train & test)):
        raise BadDatasetError(
            f"Person {shared[0]!r} is in both the training and the test split, which may each "
            f"number their own people. If it is one person, give pattern='{layout.pattern}'. "
            "If not, import each split into a gallery of its own."
        )


def _by_folder(images: Sequence[str], trusted: bool) -> Listing:
    kinds = folders.classify({dirname(path) for path in images}, trusted)
    named = _MARKET_NAMES.find(images)
    found: Found = {}
    for path in images:
        folder = dirname(path)
        labels = found[path] = {}
        if folder in kinds and kinds[folder] in (None, "placeholder"):
            labels["identity"] = basename(folder)
        if path in named:
            labels["camera"] = named[path]["camera"]
    listing = _listing(FOLDERS if None in kinds.values() else UNLABELLED, images, found)
    others = [folder for folder, kind in kinds.items() if kind not in (None, "placeholder")]
    if not others:
        return listing
    note = (
        f"Folders such as {others[0]!r} are named for a {kinds[others[0]]}, so their images are "
        f"unlabelled. If they are people, give pattern='{folders.BY_FOLDER}'. A pattern can also "
        "read cameras or tracks, as '{camera}/*' does, or names in files, as '{identity}_#' does."
    )
    return replace(listing, notes=(*listing.notes, note))


def _listing(
    layout: str,
    images: Sequence[str],
    found: Mapping[str, Mapping[str, str]],
    time_format: str | None = None,
) -> Listing:
    records, skipped, placeholders = [], [], []
    for path in images:
        if path not in found:
            skipped.append(Skipped(path, "its path does not fit the layout"))
            continue
        given = dict(found[path])
        if words.is_junk(given.get("identity", "")):
            skipped.append(Skipped(path, words.JUNK))
            continue
        if words.is_placeholder(given.get("identity", "")):
            placeholders.append(given.pop("identity"))
        try:
            labels = read_labels(given, time_format, "Its path")
        except BadDatasetError as error:
            skipped.append(Skipped(path, str(error)))
        else:
            records.append(
                Record(path, basename(path), labels, _SPLITS.get(given.get("split", "")))
            )
    if not records:
        raise BadDatasetError(f"Every image would be skipped. The first is {skipped[0]}")
    read = {"identity"}.union(*found.values())
    fields = tuple(label for label in LABELS if label in read)
    return Listing(layout, records, skipped, notes=words.note_on(placeholders), fields=fields)

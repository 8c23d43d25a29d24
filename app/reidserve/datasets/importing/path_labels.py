"""Labels from paths: by the user's pattern, by a known data set's, or by one folder per person.

A label is right or absent. A known layout must fit nearly all images strictly, and where the paths
can be read in two ways the import is refused with the option that chooses.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from posixpath import basename, dirname

from reidserve.datasets.importing import benchmark_layouts as benchmarks
from reidserve.datasets.importing import non_names
from reidserve.datasets.importing.benchmark_layouts import Layout
from reidserve.datasets.importing.file_kinds import images_among, suffix
from reidserve.datasets.importing.label_parsing import LABELS, read_labels
from reidserve.datasets.importing.options import DEFAULT_OPTIONS, ImportOptions
from reidserve.datasets.importing.path_patterns import LabelsByPath, compile_pattern, match_paths
from reidserve.datasets.importing.person_folders import BY_FOLDER, classify_folders
from reidserve.datasets.records import Listing, Record, Skipped
from reidserve.errors import BadDatasetError

FOLDERS = "one folder per person"
UNLABELLED = "unlabelled"

_SPLITS = {
    "train": "train",
    "bounding_box_train": "train",
    "query": "probe",
    "probe": "probe",
    "gallery": "gallery",
    "bounding_box_test": "gallery",
}
_NEARLY_ALL = 0.9


def list_images(paths: Iterable[str], options: ImportOptions = DEFAULT_OPTIONS) -> Listing:
    """Read the labels of these relative paths, which use `/`."""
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


def _by_pattern(images: Sequence[str], pattern: str, time_format: str | None) -> Listing:
    found = match_paths(compile_pattern(pattern), images)
    if 2 * len(found) < len(images):
        raise BadDatasetError(
            f"The pattern {pattern!r} fits only {len(found):,} of the {len(images):,} images, and "
            f"not {next(path for path in images if path not in found)!r}. Write it for the end of "
            "the path, down to the file's name, such as '{camera}/{identity}/*'."
        )
    return _listing(pattern, images, found, time_format)


def _by_layout(images: Sequence[str]) -> Listing | None:
    for layout in benchmarks.LAYOUTS:
        own = [path for path in images if not re.search(layout.extras, path)]
        found = layout.find(own)
        if not found or 2 * len(found) < len(own) or not _is_convincing(layout, found):
            continue
        if len(found) < _NEARLY_ALL * len(own):
            raise BadDatasetError(
                f"{len(found):,} of the {len(own):,} images are named as in {layout.name}, but not "
                f"{next(path for path in own if path not in found)!r}. To read them so and skip "
                f"what does not fit, give pattern='{layout.pattern}'. If each folder is a person, "
                f"give pattern='{BY_FOLDER}'. To read no labels, give labels=none."
            )
        for labels in found.values():
            if layout.name == "CUHK01":
                labels["camera"] = benchmarks.CUHK01_CAMERAS[labels["camera"]]
            if re.fullmatch(layout.distractors, labels["identity"]):
                del labels["identity"]
        listing = _listing(layout.name, images, found)
        _check_splits_share_nobody(listing.records, layout)
        return listing
    return None


def _is_convincing(layout: Layout, found: LabelsByPath) -> bool:
    """Whether files' names that fit a layout are more than chance, and outweigh their folders."""
    if layout is benchmarks.CUHK01_NAMES:  # Crops that are simply numbered fit it too.
        people = {labels["identity"] for labels in found.values()}
        expected = len(benchmarks.CUHK01_CAMERAS) * len(people)
        if len(people) < 2 or len(found) < _NEARLY_ALL * expected:
            return False
    if "/" in layout.pattern:
        return True
    numbers = defaultdict(set)
    for path, labels in found.items():
        numbers[dirname(path)].add(labels["identity"])
    people_of = {
        folder: held
        for folder, held in numbers.items()
        if folder and not non_names.kind_of(folder, doubtful=True) and held != {basename(folder)}
    }
    crowded = [folder for folder, held in people_of.items() if len(held) > 1]
    if crowded and len(people_of) > 1:
        raise BadDatasetError(
            f"The folder {crowded[0]!r} may be one person, but read as {layout.name} its files' "
            f"names tell of several. If each folder is a person, give "
            f"pattern='{BY_FOLDER}'. If the names are right, give "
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
    kinds = classify_folders({dirname(path) for path in images}, trusted)
    named = benchmarks.MARKET_NAMES.find(images)
    found: LabelsByPath = {}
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
        f"unlabelled. If they are people, give pattern='{BY_FOLDER}'. A pattern can also "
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
        if non_names.is_junk(given.get("identity", "")):
            skipped.append(Skipped(path, non_names.JUNK))
            continue
        if non_names.is_placeholder(given.get("identity", "")):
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
    return Listing(layout, records, skipped, notes=non_names.note_on(placeholders), fields=fields)

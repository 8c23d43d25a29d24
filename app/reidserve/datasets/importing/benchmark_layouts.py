"""How the public re-identification data sets name their folders and files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from reidserve.datasets.importing.path_patterns import LabelsByPath, match_paths


@dataclass(frozen=True)
class Layout:
    name: str
    pattern: str
    """The pattern that reads the same paths less strictly, for a refusal to offer."""
    strict: str
    """A regular expression for the end of a path, without the suffix."""
    distractors: str = "0+"
    """The identities that stand for no one person, such as Market-1501's distractors."""
    extras: str = "(?!)"
    """Images that come with the data set and are no part of it."""

    def find(self, paths: Iterable[str]) -> LabelsByPath:
        return match_paths(re.compile(rf"(?:^|/)(?:{self.strict})(?:\.[A-Za-z]+)*\Z"), paths)


_PERSON_AND_CAMERA = r"(?P<identity>-1|\d{1,5})_c(?P<camera>\d+)"
MARKET_NAMES = Layout(
    "Market-1501", "{identity}_c{camera:#}*", rf"{_PERSON_AND_CAMERA}(?:s\d+_\d+_\d+|_f\d{{7}})"
)
_CUHK01_NAME = r"(?!0000)(?P<identity>\d{4})(?P<camera>00[1-4])"
CUHK01_NAMES = Layout("CUHK01", "{identity:4}*", _CUHK01_NAME)
CUHK01_CAMERAS = {"001": "a", "002": "a", "003": "b", "004": "b"}
_PRID2011_UNPAIRED = r"(person_)?(?!0[01]\d\d|0200)\d+"
"""Only its first 200 numbers mean the same person in both cameras."""

LAYOUTS = (
    Layout(
        "Market-1501",
        "{split}/{identity}_c{camera:#}*",
        rf"(?P<split>bounding_box_\w+|query)/{_PERSON_AND_CAMERA}(?:s\d+)?(?:_[^/]*)?",
        extras="(^|/)gt_bbox/",
    ),
    Layout(
        "VIPeR",
        "cam_{camera}/{identity}_*",
        r"cam_(?P<camera>[ab])/(?P<identity>\d{3})_(?:0+|0?45|0?90|135|180|225|270|315)",
        distractors="",
    ),
    Layout(
        "PRID450s",
        "cam_{camera}/img_{identity}",
        r"cam_(?P<camera>[ab])/img_(?P<identity>0[0-4]\d\d)(?=\.png)",
        distractors="",
        extras=r"cam_[ab]/(?!img)[a-z]{3}_\d{4}\.png",
    ),
    Layout(
        "PRID2011",
        "cam_{camera}/person_{identity}",
        r"cam_(?P<camera>[ab])/person_(?P<identity>\d{4})",
        distractors=_PRID2011_UNPAIRED,
    ),
    Layout(
        "PRID2011",
        "cam_{camera}/{identity}/*",
        r"cam_(?P<camera>[ab])/(?P<identity>person_(?P<track>\d{4}))/\d+",
        distractors=_PRID2011_UNPAIRED,
        extras="(^|/)single_shot/",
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
    MARKET_NAMES,
    CUHK01_NAMES,
)

"""Names of folders and labels that are nobody's name: cameras, dates, classes, placeholders.

A name that is missed here is still caught where the folders' shape allows two readings.
"""

import re
from collections.abc import Sequence
from posixpath import basename
from typing import Literal

Kind = Literal["placeholder", "camera", "date", "track", "split", "place", "class", "general word"]

JUNK = "marked as junk (-1)"

_JUNK = re.compile(r"0*-0*1(\.0+)?")
_MISSING = re.compile(r"NA|NaN|nan|NaT|None|<NA>|\\N|#[A-Z/0]+[!?]?|(?i:n/a|n\.a\.|null)|[-–—?_]+")
"""How R, pandas, SQL and spreadsheets write a gap. Case matters: Na and Nan are names."""

_PLACEHOLDER = re.compile(
    r"(un(known|labell?ed|identified|assigned|sorted|named|matched|sure|clear|defined|certain|"
    r"recogni[sz]ed|classified|categori[sz]ed)|no ?(ne|body|name|id|label|match|person)|"
    r"not ?(sure|(a )?person)|junk|trash|noise|outlier|distractor|stranger|other|misc|"
    r"miscellaneous|ignored?|reject(ed)?|discard(ed)?|bad|blurry|duplicate|false ?positive|"
    r"background|negative|todo|tbd|to ?(sort|label|review|delete)|anonymous|unbekannt|inconnu|"
    r"desconocido|未知)s?( (person|people|images))?"
)
PERSON_CLASS = re.compile(r"(?i)persons?|people|pedestrians?|humans?")

_CAMERA = re.compile(
    r"(?i:(^|[\W_])(camera|kamera|cámara|caméra|cctv|webcam|ipcam|ipc|nvr|dvr)s?(?![a-z]))"
    r"|(^|[\W_])(cam|CAM)s?(?![A-Za-z])|(^|[\W_]|[a-z])Cam[\W_]?(\d|[A-Z]$)|[a-z]Cam$|^Cam[_-]"
    r"|(?i:^(ch|chan|channel|view|stream|sensor)[\W_]?\d+$)|^\d+(\.\d+){3}(\D|$)|摄像|相机|カメラ"
)
_TRACK = re.compile(r"(?i)(^|[\W_])(track(let|er)?|trk)s?([\W_]?id)?(?![a-z])")
_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d[-_. ]\d\d?([-_. ]\d\d?(?!\d)|$)|\d\d?[-_. ]\d\d?[-_. ](19|20)\d\d(?!\d)"
    r"|(19|20)\d{6}[-_T ]?\d{4})|^\d\d?[-_.:h]\d\d[-_.:m]\d\d|^\d\d?[:h]\d\d$|\d{4}年"
)
_DATE_IN_FOLDERS = re.compile(r"(^|/)(19|20)\d\d/[01]\d/[0-3]\d(/[0-2]\d)?$")

_WORDS: dict[Kind, str] = {
    "split": "train training test testing val valid validation dev query queries probe gallery "
    "eval evaluation split fold bounding box bbox gt",
    "place": "door doorway lobby entrance entry exit gate hallway corridor stair staircase "
    "stairwell elevator lift reception parking carpark garage office kitchen warehouse dock "
    "loading entree eingang ausgang room floor level zone area site building campus store shop "
    "aisle checkout till cashier platform terminal yard backyard driveway porch garden foyer "
    "atrium cafeteria canteen lab basement roof indoor outdoor inside outside front back rear "
    "side main left right top bottom upper lower frontdoor backdoor doorbell living bedroom "
    "lot ptz dome",
    "class": "person people pedestrian human man men woman women male female child children kid "
    "adult face head body bodies backpack handbag suitcase bag umbrella bicycle bike motorcycle "
    "motorbike car truck bus vehicle dog cat chair bench bottle laptop cell phone helmet vest "
    "standing walking sitting running positive occluded staff employee visitor customer guest",
    "date": "day night morning noon afternoon evening today yesterday week month hour monday "
    "tuesday wednesday thursday friday saturday sunday january february march july september "
    "october november december",
    "general word": "image img photo picture pic crop cropped frame snapshot snap screenshot "
    "capture still shot sample patch patches detected detection det labeled labelled data dataset "
    "set export exported output out input result run exp predict prediction upload download "
    "desktop document file folder untitled new old all raw original copy final backup archive "
    "temp tmp default batch part session seq sequence scene clip video vid footage recording "
    "event alert motion cluster group team jpg jpeg png jpegimage rgb ir thermal depth mask "
    "resized processed extracted saved single multi reid dcim canon nikon apple media mot yolo "
    "mp avi mov mkv bilder foto obj object good",
}
_KIND_OF_WORD = {word: kind for kind, words in _WORDS.items() for word in words.split()}

_DOUBTFUL: dict[Kind, re.Pattern[str]] = {
    "place": re.compile(r"(hall|street|park|gates|north|south|east|west|cent(er|re))[\W_]*\d*"),
    "class": re.compile("cat|man|child|head|red|green|blue|yellow|brown|gr[ae]y|black|white"),
    "split": re.compile("val|dev"),
    "general word": re.compile("avis?|vid|main|still|good"),
    "camera": re.compile(r"cam|c[\W_]?\d{1,3}"),
    "date": re.compile(
        r"(19|20)\d\d[01]\d[0-3]\d|1[5-9]\d{8}(\d{3})?|20[12]\d|"
        r"day|weeks|mon|tue|wed|thu|fri|sat|sun|"
        r"(jan|feb|mar|april|apr|may|june?|jul|august|aug|sep|oct|nov|dec)[\W_]*\d*"
    ),
}
"""Folder names that may be of this kind, but also a person's name or a staff number."""

_NUMBERED_PERSON = re.compile(
    r"(?i:person|pedestrian|human|employee|staff|visitor|customer|guest|(wo)?man|(fe)?male|child)"
    r"([\W_]*\d+|[\W_]+[A-Za-z]|(?<=[a-z])[A-Z])"
)


def is_junk(label: str) -> bool:
    """Benchmarks mark a crop that shows nobody with -1, which pandas may write as -1.0."""
    return bool(_JUNK.fullmatch(label))


def is_missing(label: str) -> bool:
    return bool(_MISSING.fullmatch(label))


def is_placeholder(label: str) -> bool:
    """Whether an identity stands for "somebody", and so would join strangers."""
    words = re.sub(r"[\W_]+", " ", label).strip().casefold()
    return is_missing(label) or any(each.fullmatch(words) for each in (_PLACEHOLDER, PERSON_CLASS))


def kind_of(folder: str, doubtful: bool = False) -> Kind | None:
    """What the last name of a folder's path stands for, or None if it may be a person's."""
    name = basename(folder)
    if is_junk(name) or (is_placeholder(name) and not PERSON_CLASS.fullmatch(name)):
        return "placeholder"
    if _NUMBERED_PERSON.fullmatch(name):
        return None
    if _TRACK.search(name):
        return "track"
    if _CAMERA.search(name):
        return "camera"
    if _DATE.search(name) or _DATE_IN_FOLDERS.search(folder):
        return "date"
    for kind, pattern in _DOUBTFUL.items():
        if pattern.fullmatch(name.casefold()):
            return kind if doubtful else None
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    sure = [_kind_of_word(word) for word in words if not _DOUBTFUL["place"].fullmatch(word)]
    return sure[-1] if sure and all(sure) else None


def _kind_of_word(word: str) -> Kind | None:
    return _KIND_OF_WORD.get(word) or _KIND_OF_WORD.get(word.removesuffix("s"))


def note_on(placeholders: Sequence[str]) -> tuple[str, ...]:
    """What a summary says of the identities that were dropped as placeholders."""
    if not placeholders:
        return ()
    shown = ", ".join(map(repr, sorted(set(placeholders))[:5]))
    return (f"Images left unlabelled, since {shown} is nobody's name: {len(placeholders):,}.",)

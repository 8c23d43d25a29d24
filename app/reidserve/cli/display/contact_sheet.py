"""A probe and its results, or the people in frames, as one picture."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from reidserve.cli.display.search_results import decision_of
from reidserve.cli.output import percent, plain
from reidserve.client import Answer, Client
from reidserve.client.results import FramePeople
from reidserve.imaging.boxes import Box
from reidserve.imaging.decode import Frame, thumbnail

_PICTURE = (112, 224)
_GAP, _LINE, _BORDER = 12, 17, 3
_CELL = (_PICTURE[0] + _GAP, _PICTURE[1] + 5 * _LINE + 2 * _GAP)
_FEWEST_COLUMNS, _MOST_COLUMNS = 7, 11
_INK, _PROBE, _MATCH, _OTHER = "#1c2430", "#2563eb", "#16a34a", "#cbd2dc"


@dataclass(frozen=True)
class _Tile:
    thumbnail: bytes
    caption: Sequence[str]
    colour: str


def probe_thumbnails(files: Sequence[Path], boxes: Sequence[Box | None]) -> list[bytes]:
    """The shots as the server cut them: one box serves every file, and one file every box."""
    contents = [file.read_bytes() for file in files]
    shots = islice(zip(cycle(contents), cycle(boxes or [None])), max(len(files), len(boxes)))
    return [thumbnail(Frame(content).crop(box) if box else content) for content, box in shots]


def people_sheet(files: Sequence[Path], frames: Sequence[FramePeople]) -> Image.Image:
    """Each person who was found, with their number in their frame."""
    tiles = []
    for file, frame in zip(files, frames, strict=True):
        boxes = [Box(person.box) for person in frame.people]
        for number, picture in enumerate(probe_thumbnails([file], boxes) if boxes else [], 1):
            tiles.append(_Tile(picture, [f"person {number}", file.name], _OTHER))
    return _draw("People, from left to right", tiles)


def contact_sheet(
    client: Client, gallery: str, probes: Sequence[bytes], answer: Answer
) -> Image.Image:
    """The probe's shots in blue, then the results, with matches in green."""
    tiles = [_Tile(probe, ["probe"], _PROBE) for probe in probes]
    for result in answer.results:
        figures = filter(None, (f"{result.score:.2f}", percent(result.probability)))
        caption = [
            f"#{result.rank}{' match' if result.match else ''}",
            result.identity or (f"track {result.track}" if result.track else "unlabelled"),
            f"image {result.image_id}",
            "   ".join(figures),
            f"{result.captured_at:%m-%d %H:%M:%S}Z" if result.captured_at else "",
        ]
        picture = client.thumbnail(gallery, result.image_id)
        tiles.append(_Tile(picture, caption, _MATCH if result.match else _OTHER))
    return _draw(f"Decision: {decision_of(answer)}", tiles)


def _draw(title: str, tiles: Sequence[_Tile]) -> Image.Image:
    columns = min(max(len(tiles), _FEWEST_COLUMNS), _MOST_COLUMNS)
    head = _LINE + 2 * _GAP
    size = (_GAP + columns * _CELL[0], head + math.ceil(len(tiles) / columns) * _CELL[1])
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), _font()
    pen.text((_GAP, _GAP), _truncated(title, font, size[0] - 2 * _GAP), _INK, font)
    for place, tile in enumerate(tiles):
        row, column = divmod(place, columns)
        left, top = _GAP + column * _CELL[0], head + row * _CELL[1]
        right, bottom = left + _PICTURE[0], top + _PICTURE[1]
        with Image.open(io.BytesIO(tile.thumbnail)) as picture:
            sheet.paste(ImageOps.pad(picture, _PICTURE, color="white"), (left, top))
        pen.rectangle((left, top, right, bottom), outline=tile.colour, width=_BORDER)
        for line, text in enumerate(tile.caption):
            corner = (left, bottom + _GAP // 2 + line * _LINE)
            pen.text(corner, _truncated(text, font, _PICTURE[0]), _INK, font)
    return sheet


def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accented letters, and matplotlib ships one that does."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)


def _truncated(text: str, font: ImageFont.FreeTypeFont, width: int) -> str:
    text = plain(text)
    while font.getlength(text) > width:
        text = f"{text[:-2]}…"
    return text

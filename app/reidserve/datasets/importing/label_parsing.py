"""From the text of a sheet's cells, or of a path's parts, to an image's checked labels."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from reidserve.datasets.records import ImageLabels
from reidserve.errors import BadDatasetError

LABELS = tuple(field.name for field in fields(ImageLabels))
NAMES = ("identity", "camera", "track_id")
EDITABLE = tuple(label for label in LABELS if label not in ("upload_key", "cut_from"))
"""The labels that can be changed once an image is stored."""

_VALID_LABELS = TypeAdapter(ImageLabels)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?")
"""How a workbook's date cells arrive, whatever the format of the times that it holds as text."""


def read_labels(given: Mapping[str, str], time_format: str | None, where: str) -> ImageLabels:
    """Parse and validate labels given as text. `where` starts an error, as in "Line 3"."""
    labels: dict[str, Any] = {name: given[name] for name in LABELS if name in given}

    def refusal(label: object, fault: str) -> BadDatasetError:
        if label == "captured_at" and not time_format:
            fault += ", or give a time_format such as '%d/%m/%Y %H:%M'"
        return BadDatasetError(f"{where} has {given[str(label)][:100]!r} for {label}: {fault}.")

    time = labels.get("captured_at")
    try:
        if time and time_format and time_format != "%s" and not _ISO_TIME.fullmatch(time):
            labels["captured_at"] = datetime.strptime(time, time_format)
    except (ValueError, re.error):
        raise refusal("captured_at", f"it does not fit the time_format {time_format!r}") from None
    for label in ("metadata", "cut_from"):
        try:
            if label in labels:
                labels[label] = json.loads(labels[label])
        except (ValueError, RecursionError):
            raise refusal(label, "write a JSON object") from None
    try:
        return _VALID_LABELS.validate_python(labels)
    except ValidationError as error:
        fault = error.errors()[0]
        raise refusal(fault["loc"][0], fault["msg"].removeprefix("Value error, ")) from None

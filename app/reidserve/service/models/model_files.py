"""A model as one file, to take it to another server: a zip of JSON and safetensors."""

import hashlib
import io
import json
import zipfile
from typing import IO, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from reidserve.datasets.records import Name, storable
from reidserve.errors import BadDatasetError, ReidError
from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import SavedModel, load
from reidserve.records.models import Validation
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, InvalidRequestError
from reidserve.service.models import warm_up
from reidserve.storage.engine.database import lock
from reidserve.storage.models import models
from reidserve.storage.models.models import Model

_PARTS = ("model.json", "reduction.safetensors", "ranker.safetensors")


class _Card(BaseModel):
    """The contents of model.json, which names nobody that the model was trained on."""

    format: Literal[1]
    preset: Name
    people_count: int = Field(ge=0, lt=2**31)
    validation: Validation | None
    settings: dict[str, Any]
    sha256: str


def export_model(context: Context, model_id: str) -> bytes:
    with context.database.reading() as connection:
        model, saved = lookup.model(connection, model_id), models.files(connection, model_id)
    if saved is None:
        raise ConflictError(f"{model_id} is built in: every server has it. Export a trained model.")
    card = _Card.model_validate(
        vars(model) | {"format": 1, "settings": saved.settings, "sha256": _digest(saved)}
    )
    contents = (card.model_dump_json(indent=1).encode(), saved.reduction, saved.ranker)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in zip(_PARTS, contents, strict=True):
            archive.writestr(name, content)
    return file.getvalue()


def import_model(context: Context, file: IO[bytes]) -> Model:
    """Store a model that has shown that it can rank. The same file always gets the same id."""
    card, saved = _read(context, file)
    matcher = _load_and_try(context, saved)
    model_id = f"{models.IMPORTED}{card.sha256[:12]}"
    with context.database.writing() as connection:
        lock(connection, "models")
        if models.by_id(connection, model_id) is None:
            models.add(
                connection,
                model_id,
                matcher.provenance,
                preset=card.preset,
                validation=card.model_dump(mode="json")["validation"],
                people_count=card.people_count,
            )
            models.add_files(connection, model_id, matcher.reduction_id, saved)
            if models.files(connection, model_id) != saved:
                raise _refusal("its reduction has the id of another one on this server")
        return lookup.model(connection, model_id)


def _refusal(cause: str) -> InvalidRequestError:
    return InvalidRequestError(f"The file is no usable model: {cause}. Export the model again.")


def _digest(saved: SavedModel) -> str:
    parts = (json.dumps(saved.settings, sort_keys=True).encode(), saved.reduction, saved.ranker)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _read(context: Context, file: IO[bytes]) -> tuple[_Card, SavedModel]:
    try:
        with limits.open_bounded_archive(context.settings, file) as files:
            if missing := [name for name in _PARTS if name not in files]:
                raise _refusal(f"it lacks {', '.join(missing)}")
            if sum(files[name].size for name in _PARTS) > context.settings.max_request_bytes:
                raise _refusal("it unpacks to more than REID_MAX_REQUEST_BYTES")
            text, reduction, ranker = (files[name].read() for name in _PARTS)
        card = _Card.model_validate_json(text)
    except BadDatasetError as error:
        raise _refusal("it is not a zip, or is cut off or damaged") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise _refusal(f"model.json has {list(fault['loc'])}: {fault['msg']}") from None
    try:
        storable(card.model_dump())
    except ValueError as error:
        raise _refusal(f"model.json cannot be stored, since {error}") from None
    saved = SavedModel(card.settings, reduction, ranker)
    if _digest(saved) != card.sha256:
        raise _refusal("its parts do not match their checksum")
    return card, saved


def _load_and_try(context: Context, saved: SavedModel) -> Matcher:
    try:
        matcher = load(saved)
        outputs = warm_up.run_every_part(context, matcher)
    except ReidError:
        raise
    except Exception as error:  # Parts that do not fit each other fail in any number of ways.
        raise _refusal(f"its parts do not fit together ({type(error).__name__})") from error
    if not all(np.isfinite(output).all() for output in outputs):
        raise _refusal("its scores are not finite")
    return matcher

import io
import json
import zipfile
from dataclasses import replace

import pytest

from reidserve.service.errors import ConflictError, InvalidRequestError
from reidserve.service.galleries import galleries
from reidserve.service.models import model_files, switching
from reidserve.service.search import search
from reidserve.storage.models import models
from tests.archives import tarred


@pytest.fixture(scope="module")
def exported(context, trained):
    return model_files.export_model(context, trained.model_id)


def test_an_imported_model_ranks_as_its_original(context, trained, exported, gallery, add, run):
    model = model_files.import_model(context, io.BytesIO(exported))
    assert model_files.import_model(context, io.BytesIO(exported)) == model
    probe, *_ = add(gallery, range(3))
    answers = []
    for model_id in (trained.model_id, model.id):
        run(switching.start(context, gallery.name, model_id))
        answers.append(search.search_stored(context, gallery.name, str(probe), search.Query(5)))
    assert answers[1] == answers[0].model_copy(update={"model_id": model.id})
    assert galleries.get(context, gallery.name).previous_model_id == trained.model_id


def test_a_damaged_or_inconsistent_file_is_refused(context, trained, exported):
    with zipfile.ZipFile(io.BytesIO(exported)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with context.database.reading() as connection:
        misfit = replace(models.files(connection, trained.model_id), ranker=b"")
    card = json.loads(parts["model.json"]) | {"sha256": model_files._digest(misfit)}
    empty = parts | {"ranker.safetensors": b""}
    for content, cause in [
        (exported[:-100], "cut off"),
        (tarred({"model.json": b"{}"}), "lacks"),
        (tarred(parts | {"model.json": b"{}"}, "w"), "model.json"),
        (tarred(empty, "w"), "checksum"),
        (tarred(empty | {"model.json": json.dumps(card).encode()}, "w"), "do not fit"),
    ]:
        with pytest.raises(InvalidRequestError, match=cause):
            model_files.import_model(context, io.BytesIO(content))


def test_a_built_in_model_is_not_exported(context, gallery):
    with pytest.raises(ConflictError, match="built in"):
        model_files.export_model(context, gallery.model_id)

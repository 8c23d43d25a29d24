"""Showing models."""

from reidserve.records.models import Person
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.storage.models import models
from reidserve.storage.models.models import Model
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.scope import GalleryScope


def get(context: Context, model_id: str, within: GalleryScope = None) -> tuple[Model, list[Person]]:
    """A model's record, and those of its training people who are still enrolled in scope."""
    with context.database.reading() as connection:
        model = lookup.model(connection, model_id, within)
        return model, models.people(connection, model_id, within)


def page(context: Context, request: PageRequest, within: GalleryScope = None) -> Page[Model]:
    with context.database.reading() as connection:
        return models.page(connection, request, within)

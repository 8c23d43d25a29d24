"""Showing models."""

from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.storage import models
from reidserve.storage.models import Model, Person
from reidserve.storage.paging import Page, PageRequest


def get(context: Context, model_id: str) -> tuple[Model, list[Person]]:
    """A model's record, and those of its training people who are still enrolled."""
    with context.database.reading() as connection:
        return lookup.model(connection, model_id), models.people(connection, model_id)


def page(context: Context, request: PageRequest) -> Page[Model]:
    with context.database.reading() as connection:
        return models.page(connection, request)

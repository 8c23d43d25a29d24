"""Making and showing galleries."""

from reidserve.matching.builtin import day_one_model
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.storage import galleries
from reidserve.storage.database import lock
from reidserve.storage.galleries import Census, Gallery
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.reach import Reach


def ensure(context: Context, name: str) -> Gallery:
    """The gallery of this name, made on the built-in model if it is new."""
    model_id = day_one_model(context.settings.research_weights)
    with context.database.writing() as connection:
        lock(connection, "galleries")
        return galleries.by_name(connection, name) or galleries.create(connection, name, model_id)


def get(context: Context, name: str) -> Gallery:
    with context.database.reading() as connection:
        return lookup.gallery(connection, name)


def census(context: Context, name: str) -> Census:
    with context.database.reading() as connection:
        return galleries.census(connection, lookup.gallery(connection, name))


def page(context: Context, request: PageRequest, within: Reach = None) -> Page[Gallery]:
    with context.database.reading() as connection:
        return galleries.page(connection, request, within)

"""Making and showing galleries."""

from reidserve.datasets.records import tidy
from reidserve.matching.builtin import day_one_model
from reidserve.records.galleries import Census
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError
from reidserve.storage.engine.database import lock
from reidserve.storage.galleries import galleries
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.scope import GalleryScope


def ensure(context: Context, name: str) -> Gallery:
    """The gallery of this name, made on the built-in model if it is new."""
    model_id = day_one_model(context.settings.research_weights)
    with context.database.writing() as connection:
        lock(connection, "galleries")
        if found := galleries.by_name(connection, name):
            return found
        if name != tidy(name):
            raise InvalidRequestError(
                f"The name {name!r} has stray or invisible spaces. Call the gallery {tidy(name)!r}."
            )
        return galleries.create(connection, name, model_id)


def get(context: Context, name: str) -> Gallery:
    with context.database.reading() as connection:
        return lookup.gallery(connection, name)


def census(context: Context, name: str) -> Census:
    with context.database.reading() as connection:
        return galleries.census(connection, lookup.gallery(connection, name))


def page(context: Context, request: PageRequest, within: GalleryScope = None) -> Page[Gallery]:
    with context.database.reading() as connection:
        return galleries.page(connection, request, within)

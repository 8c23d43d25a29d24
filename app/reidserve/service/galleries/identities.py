"""Showing, renaming and merging people."""

from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.storage.galleries import confirmations, identities, labels
from reidserve.storage.galleries.identities import Identity
from reidserve.storage.models import lineage
from reidserve.storage.paging import Page, PageRequest


def get(context: Context, gallery_name: str, name: str) -> Identity:
    with context.database.reading() as connection:
        return lookup.identity(connection, lookup.gallery(connection, gallery_name), name)


def page(
    context: Context, gallery_name: str, request: PageRequest, containing: str | None = None
) -> Page[Identity]:
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        return identities.page(connection, gallery.id, request, containing)


def rename(context: Context, gallery_name: str, name: str, new_name: str) -> Identity:
    """Rename a person. If the new name is taken, the two become one."""
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        person = lookup.identity(connection, gallery, name)
        namesake = identities.by_name(connection, gallery.id, new_name)
        if new_name != person.name:
            lineage.note_renaming(connection, gallery.id, person.name, new_name)
            confirmations.replace_former_name(connection, gallery.id, person.name, new_name)
        if namesake is None:
            identities.rename(connection, person.id, new_name)
        elif namesake.id != person.id:
            labels.reassign(connection, gallery, person.id, namesake.id)
        return lookup.identity(connection, gallery, new_name)

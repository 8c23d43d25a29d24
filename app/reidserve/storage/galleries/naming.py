"""Changing whom stored images show, with all that has to follow such a change."""

from collections import defaultdict

import sqlalchemy as sa

from reidserve.storage.galleries import changes, confirmations, identities, tracks
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.models import lineage, models
from reidserve.storage.tables import images


def set_identity(
    connection: sa.Connection,
    gallery: Gallery,
    which: sa.ColumnElement[bool],
    identity_id: int | None,
) -> list[int]:
    """Give exactly these images an identity, or none, and return the ids of those that changed.

    The caller sees to it that no track ends up with two names.
    """
    which = which & images.c.identity_id.is_distinct_from(identity_id)
    query = sa.select(images.c.id, images.c.identity_id, images.c.track).where(which)
    if not (rows := connection.execute(query).all()):
        return []
    by_person = defaultdict(list)
    for row in rows:
        by_person[row.identity_id].append(row.id)
    names = {each: identities.name_of(connection, each) for each in {identity_id, *by_person}}
    for former, ids in by_person.items():
        lineage.note_relabelling(connection, gallery.id, ids, names[former], names[identity_id])
        if former and identity_id:
            models.merge_people(connection, former, identity_id)
    changes.log(connection, gallery, which)
    connection.execute(images.update().where(which).values(identity_id=identity_id))
    tracks.refresh(connection, (row.track for row in rows))
    for former in filter(None, by_person):
        if identities.is_empty(connection, former):
            confirmations.replace_former_identity(connection, former, str(names[former]))
            identities.delete_empty(connection, former)
    return [row.id for row in rows]

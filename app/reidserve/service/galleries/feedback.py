"""Confirming that a probe and a result are one person, and taking that back."""

import secrets
from dataclasses import dataclass, replace

import sqlalchemy as sa

from reidserve.datasets.records import ImageLabels, tidy
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, InvalidRequestError
from reidserve.service.ingest import uploads
from reidserve.service.ingest.intake import Intake
from reidserve.service.limits import IncomingFile
from reidserve.service.privacy import erasure
from reidserve.storage.galleries import confirmations, identities, images, tracks
from reidserve.storage.galleries import labels as stored_labels
from reidserve.storage.galleries.confirmations import Confirmation
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import Image
from reidserve.storage.paging import Page, PageRequest


@dataclass(frozen=True)
class Claim:
    """What a user says of a probe: that it shows the same person as this result."""

    result_id: str
    identity: str | None = None
    """The name to give, where neither image has one."""
    move: bool = False
    """Whether a probe may leave another identity for the result's."""


def confirm_file(
    context: Context, gallery_name: str, file: IncomingFile, labels: ImageLabels, claim: Claim
) -> Confirmation:
    """Store the probe and link the two, or do neither."""
    new = uploads.accept(context, Intake(context.settings), file, replace(labels, identity=None))

    def link(stored: uploads.Stored) -> Confirmation:
        [receipt] = stored.receipts
        if receipt.error:
            raise ConflictError(f"The probe cannot be stored. {receipt.error}")
        is_new = not receipt.existing
        return _link(stored.connection, stored.gallery, str(receipt.id), claim, is_new)

    return uploads.store(context, gallery_name, [new], link)


def confirm_stored(
    context: Context, gallery_name: str, probe_id: str, claim: Claim
) -> Confirmation:
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        return _link(connection, gallery, probe_id, claim, stored_probe=False)


def page(context: Context, gallery_name: str, request: PageRequest) -> Page[Confirmation]:
    with context.database.reading() as connection:
        return confirmations.page(connection, lookup.gallery(connection, gallery_name).id, request)


def undo(context: Context, gallery_name: str, confirmation_id: str) -> None:
    """Delete the probe if the confirmation stored it, and restore the labels that it changed."""
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        done = lookup.confirmation(connection, gallery, confirmation_id)
        pair = images.by_ids(connection, [done.probe_id, done.result_id])
        probe, result = pair[done.probe_id], pair[done.result_id]
        _check_unchanged(connection, done, probe, result)
        former = identities.name_of(connection, done.former_identity_id) or done.former_name
        spared = probe.id if former or done.stored_probe else None
        stored_labels.unname_confirmed(connection, gallery, done, spared)
        confirmations.delete(connection, done.id)
        if done.stored_probe:
            erasure.delete_images(connection, gallery, [probe])
        elif former:
            stored_labels.name_image(connection, gallery, probe.id, former, alone=True)
    if done.stored_probe:
        context.indexes.erase(gallery.id, [probe.id])


def _check_unchanged(
    connection: sa.Connection, done: Confirmation, probe: Image, result: Image
) -> None:
    """Refuse to undo a confirmation if the images that it labelled have been used since."""
    if later := confirmations.built_on(connection, done):
        raise ConflictError(f"Confirmation {later} builds on this one. Undo that one first.")
    if done.labelled_ids and probe.identity_id != result.identity_id:
        raise ConflictError(
            f"Image {probe.id} or {result.id} has been relabelled since, and undoing would lose "
            "that. Change or delete the images themselves."
        )


def _link(
    connection: sa.Connection, gallery: Gallery, probe_id: str, claim: Claim, stored_probe: bool
) -> Confirmation:
    """Give both images and their tracks one identity. A repeat returns the first confirmation."""
    probe = lookup.image(connection, gallery, probe_id)
    result = lookup.image(connection, gallery, claim.result_id)
    if probe.id == result.id:
        raise InvalidRequestError("The probe and the result are one image. Name two.")
    name = _shared_name(_name_of(connection, probe), _name_of(connection, result), claim)
    if probe.identity == result.identity == name and (
        earlier := confirmations.latest(connection, probe_id=probe.id, result_id=result.id)
    ):
        return earlier
    named = stored_labels.name_image(connection, gallery, result.id, name)
    # It is stored first, so that it keeps the name of an identity that the probe leaves empty.
    confirmation = confirmations.add(
        connection,
        gallery_id=gallery.id,
        probe_id=probe.id,
        result_id=result.id,
        stored_probe=stored_probe,
        labelled_probe=probe.identity != name,
        labelled_result=result.identity != name,
        former_identity_id=probe.identity_id if probe.identity != name else None,
    )
    named += stored_labels.name_image(connection, gallery, probe.id, name)
    confirmations.note_named(connection, confirmation.id, named)
    return confirmation


def _name_of(connection: sa.Connection, image: Image) -> str | None:
    """An image's own name, or else that of its track."""
    if image.identity is None and image.track:
        track = tracks.by_id(connection, image.gallery_id, image.track)
        return track.identity if track else None
    return image.identity


def _shared_name(probe_name: str | None, result_name: str | None, claim: Claim) -> str:
    """The name that both images will have, unless the claim conflicts with their present ones."""
    known = result_name or probe_name
    if probe_name not in (None, known) and not claim.move:
        raise ConflictError(
            f"The probe is {probe_name!r} and the result is {known!r}. If the probe's label "
            "is wrong, send move=true. If the two are one person, merge them by renaming one."
        )
    if known and claim.identity and tidy(claim.identity) != tidy(known):
        raise ConflictError(
            f"This person is enrolled as {known!r}, not {claim.identity!r}. "
            "Leave identity out, or rename them first."
        )
    return known or claim.identity or f"person-{secrets.token_hex(6)}"

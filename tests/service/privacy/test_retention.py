from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from reidserve.service.galleries import galleries, identities, images, tracks
from reidserve.service.privacy import audit, retention
from reidserve.service.runtime import housekeeping
from reidserve.storage import tables
from reidserve.storage.audit.audit import AuditFilters
from reidserve.storage.paging import PageRequest
from tests.api.helpers import eventually


def age(context, table, ids, days):
    update = table.update().where(table.c.id.in_(map(int, ids)))
    with context.database.writing() as connection:
        connection.execute(update.values(created_at=tables.now() - timedelta(days)))


def held(context, gallery):
    return [int(image.id) for image in images.page(context, gallery.name, PageRequest()).items]


def entries(context, gallery, action=None):
    return audit.page(context, PageRequest(), AuditFilters(action, gallery=gallery.name)).items


def test_the_time_of_storing_counts_whatever_the_camera_said(context, gallery, add):
    old = add(gallery, [0], captured_at=tables.now() + timedelta(9999))
    new = add(gallery, [1], captured_at=tables.now() - timedelta(9999))
    age(context, tables.images, old, 30.01)
    age(context, tables.images, new, 29.99)
    assert not retention.expire_batch(context)
    retention.set_period(context, gallery.name, 30)
    assert retention.expire_batch(context)
    assert held(context, gallery) == new
    people = identities.page(context, gallery.name, PageRequest()).items
    assert [person.name for person in people] == ["1"]
    retention.set_period(context, gallery.name, None)
    age(context, tables.images, new, 9999)
    assert not retention.expire_batch(context)


def test_a_track_shrinks_with_its_images_and_goes_with_the_last(context, gallery, add):
    start = tables.now()
    end = start + timedelta(seconds=5)
    first, last = (add(gallery, [0], track_id="1", captured_at=time) for time in (start, end))
    retention.set_period(context, gallery.name, 30)
    for ids, left in ((first, [(1, end)]), (last, [])):
        age(context, tables.images, ids, 31)
        assert retention.expire_batch(context)
        found = tracks.page(context, gallery.name, PageRequest()).items
        assert [(track.image_count, track.first_seen) for track in found] == left


def test_replicas_erase_and_record_each_image_once(context, gallery, add, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 2)
    ids = add(gallery, range(7))
    age(context, tables.images, ids, 2)
    retention.set_period(context, gallery.name, 1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(retention.expire_batch, [context] * 8))
    batches = [entry.details["image_ids"] for entry in entries(context, gallery, "expire_images")]
    assert sorted(int(each) for batch in batches for each in batch) == ids
    assert max(map(len, batches)) == 2
    assert galleries.get(context, gallery.name).image_count == 0


def test_a_server_expires_images_and_audit_entries_by_itself(context, gallery, add, monkeypatch):
    monkeypatch.setattr(housekeeping, "_EXPIRY_SECONDS", 0.01)
    age(context, tables.images, add(gallery, [0]), 3)
    for days in (1, 2):
        retention.set_period(context, gallery.name, days)
    first, second = entries(context, gallery)
    age(context, tables.audit_entries, [first.id], 366)
    age(context, tables.audit_entries, [second.id], 364)
    with housekeeping.housekeeping(context):
        eventually(lambda: not held(context, gallery) and len(entries(context, gallery)) == 2)
    kept, expiry = entries(context, gallery)
    assert (kept.id, expiry.action, expiry.actor) == (second.id, "expire_images", "server")

"""Tracks, videos, deleting models and galleries, lasting links to models, and expiry's clock."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count, groupby, islice
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
LONGEST_GAP = timedelta(minutes=10)


def of_gallery(table: str) -> sa.Column[int]:
    key = sa.ForeignKey("galleries.id", name=f"fk_{table}_gallery_id", ondelete="CASCADE")
    return sa.Column("gallery_id", ID, key, nullable=False)


def upgrade() -> None:
    with op.batch_alter_table("galleries") as galleries:
        galleries.alter_column("name", nullable=True)
        galleries.alter_column("model_id", nullable=True)
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_constraint("fk_jobs_model_id", type_="foreignkey")
    create_model_links()
    create_descriptor_cleanups()
    create_expiry_clock()
    create_tracks()
    fill_tracks()
    create_confirmed_images()
    create_videos()


def create_model_links() -> None:
    image = sa.ForeignKey("images.id", name="fk_model_links_image_id", ondelete="SET NULL")
    op.create_table(
        "model_links",
        sa.Column("id", ID, nullable=False),
        of_gallery("model_links"),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("name_digest", sa.LargeBinary),
        sa.Column("image_id", ID, image),
        sa.PrimaryKeyConstraint("id", name="pk_model_links"),
        sqlite_autoincrement=True,
    )
    for columns in (["model_id"], ["image_id"], ["gallery_id", "name_digest"]):
        op.create_index("_".join(["ix_model_links", *columns]), "model_links", columns)


def create_descriptor_cleanups() -> None:
    op.create_table(
        "descriptor_cleanups",
        of_gallery("descriptor_cleanups"),
        sa.Column("after_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("gallery_id", name="pk_descriptor_cleanups"),
    )
    op.execute("INSERT INTO descriptor_cleanups SELECT id, 0 FROM galleries")


def create_expiry_clock() -> None:
    op.create_table(
        "expiry_clock",
        sa.Column("trusted_at", sa.DateTime, nullable=False),
        sa.Column("last_image_id", sa.BigInteger, nullable=False),
        sa.Column("last_entry_id", sa.BigInteger, nullable=False),
        sa.Column("doubted_at", sa.DateTime),
        sa.Column("paused_seconds", sa.Float, nullable=False),
        sa.PrimaryKeyConstraint("trusted_at", name="pk_expiry_clock"),
    )


def create_tracks() -> None:
    person = sa.ForeignKey("identities.id", name="fk_tracks_identity_id", ondelete="SET NULL")
    op.create_table(
        "tracks",
        sa.Column("id", ID, nullable=False),
        of_gallery("tracks"),
        sa.Column("camera", sa.Text),
        sa.Column("track_id", sa.Text, nullable=False),
        sa.Column("track_key", sa.Text),
        sa.Column("identity_id", ID, person),
        sa.Column("first_seen", sa.DateTime),
        sa.Column("last_seen", sa.DateTime),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tracks"),
        sqlite_autoincrement=True,
    )
    for columns in (["identity_id"], ["gallery_id", "id"], ["gallery_id", "track_id", "last_seen"]):
        op.create_index("_".join(["ix_tracks", *columns]), "tracks", columns)
    # To add a foreign key on SQLite, Alembic would copy the whole table.
    kind = ID.compile(op.get_bind().dialect)
    op.execute(
        f"ALTER TABLE images ADD track {kind} CONSTRAINT fk_images_track REFERENCES tracks (id)"
    )
    op.add_column("images", sa.Column("box", sa.JSON))
    op.add_column("images", sa.Column("frame", sa.Integer))
    tracked = sa.text("track IS NOT NULL")
    only = {"sqlite_where": tracked, "postgresql_where": tracked}
    op.create_index("ix_images_track_id", "images", ["track", "id"], unique=False, **only)


def fill_tracks() -> None:
    """Put the images that have a `track_id` into tracks, a few at a time. No label changes."""
    connection = op.get_bind()
    ordered = sa.text(
        "SELECT id, gallery_id, camera, track_id, captured_at, identity_id FROM images "
        "WHERE track_id IS NOT NULL ORDER BY gallery_id, camera, track_id, captured_at, id"
    ).columns(captured_at=sa.DateTime)
    add = sa.text(
        "INSERT INTO tracks (id, gallery_id, camera, track_id, created_at) "
        "SELECT :track, gallery_id, camera, track_id, created_at FROM images WHERE id = :image"
    )
    newest = 0
    with connection.execute(ordered.execution_options(yield_per=5000)) as images:
        numbered = number_tracks(images)
        while batch := list(islice(numbered, 5000)):
            firsts = {each["track"]: each for each in batch if each["track"] > newest}
            if firsts:
                connection.execute(add, list(firsts.values()))
                newest = max(firsts)
            connection.execute(sa.text("UPDATE images SET track = :track WHERE id = :image"), batch)
    op.execute(
        "UPDATE tracks SET (identity_id, first_seen, last_seen) = (SELECT min(identity_id), "
        "min(captured_at), max(captured_at) FROM images WHERE track = tracks.id)"
    )
    if newest and connection.dialect.name == "postgresql":
        op.execute(f"SELECT setval(pg_get_serial_sequence('tracks', 'id'), {newest})")


def number_tracks(images: Iterable[Any]) -> Iterator[dict[str, int]]:
    """Each image's track, as if the images were uploaded in this order."""
    numbers = count(1)
    for _, alike in groupby(images, lambda image: (*image[1:4], image.captured_at is None)):
        # Each name's latest track and its time. The one that was seen last is at the end.
        latest: dict[int | None, tuple[int, datetime]] = {}
        for image in alike:
            time = image.captured_at or datetime.min
            while latest and time - latest[oldest := next(iter(latest))][1] > LONGEST_GAP:
                del latest[oldest]
            name = image.identity_id or next(reversed(latest), None)
            track, _ = latest.pop(name, None) or latest.pop(None, None) or (next(numbers), time)
            latest[name] = track, time
            yield {"image": image.id, "track": track}


def create_confirmed_images() -> None:
    def parent(column: str, target: str) -> sa.Column[int]:
        key = sa.ForeignKey(target, name=f"fk_confirmed_images_{column}", ondelete="CASCADE")
        return sa.Column(column, ID, key, nullable=False)

    op.create_table(
        "confirmed_images",
        parent("confirmation_id", "confirmations.id"),
        parent("image_id", "images.id"),
        sa.PrimaryKeyConstraint("confirmation_id", "image_id", name="pk_confirmed_images"),
    )
    op.create_index("ix_confirmed_images_image_id", "confirmed_images", ["image_id"])


def create_videos() -> None:
    op.create_table(
        "videos",
        sa.Column("id", ID, nullable=False),
        of_gallery("videos"),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("camera", sa.Text),
        sa.Column("started_at", sa.DateTime),
        sa.Column("tracks_digest", sa.Text),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_videos"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_videos_gallery_id_digest", "videos", ["gallery_id", "digest"])
    op.create_table(
        "video_parts",
        sa.Column("upload", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("upload", "name", "number", name="pk_video_parts"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE video_parts SET UNLOGGED")
        op.execute("ALTER TABLE video_parts ALTER content SET STORAGE EXTERNAL")

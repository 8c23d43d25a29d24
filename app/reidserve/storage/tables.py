"""The schema. A change here needs a revision in migrations/, and a test holds the two together."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
"""SQLite's INTEGER has 64 bits, and only that type can autoincrement."""


class _UtcDateTime(sa.TypeDecorator[datetime]):
    """A time that is stored as UTC and comes back aware, whatever the database."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def _numbered(name: str, *parts: Any, key: str = "id") -> sa.Table:
    """A table of dated rows whose key counts up and is never used twice."""
    return sa.Table(
        name,
        metadata,
        sa.Column(key, _Id, primary_key=True),
        *parts,
        sa.Column("created_at", _UtcDateTime, nullable=False, default=now),
        sqlite_autoincrement=True,
    )


def _parent(name: str, target: str, **options: Any) -> sa.Column[Any]:
    """A foreign key to the row whose deletion also deletes this one."""
    return sa.Column(name, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


def _child(key: str, target: str, name: str, *parts: Any) -> sa.Table:
    """A table whose primary key starts with that of a parent row, with which its rows go."""
    return sa.Table(name, metadata, _parent(key, target, primary_key=True), *parts)


_per_model = partial(_child, "model_id", "models.id")
_per_gallery = partial(_child, "gallery_id", "galleries.id")
_per_image = partial(_child, "image_id", "images.id")
_per_job = partial(_child, "job_id", "jobs.id")


def _task_columns() -> list[sa.Column[int]]:
    """The counters that jobs and chunks share. `storage.jobs.tasks` explains them."""
    names = ("attempt", "beats", "crashes")
    return [sa.Column(name, sa.Integer, nullable=False, default=0) for name in names]


models = _numbered(
    "models",
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("preset", sa.Text),
    sa.Column("provenance", sa.JSON, nullable=False),
    sa.Column("validation", sa.JSON(none_as_null=True)),
    sa.Column("people_count", sa.Integer, nullable=False, default=0),
    key="number",
)

# Models that keep a reduction share its row, and the descriptors made with it.
reductions = sa.Table(
    "reductions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("weights", sa.LargeBinary, nullable=False),
)

# A built-in model has no row here: it is made from code.
model_files = _per_model(
    "model_files",
    sa.Column("reduction_id", sa.ForeignKey("reductions.id"), nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("ranker", sa.LargeBinary, nullable=False),
)

# A deleted gallery has neither a name nor a model. Its row lasts until its images are removed.
galleries = _numbered(
    "galleries",
    sa.Column("name", sa.Text, unique=True),
    sa.Column("model_id", sa.ForeignKey("models.id")),
    sa.Column("revision", sa.BigInteger, nullable=False, default=0),
    sa.Column("image_count", sa.BigInteger, nullable=False, default=0),
    sa.Column("previous_model_id", sa.ForeignKey("models.id")),
    sa.Column("retention_days", sa.Integer),
)

# Everything else refers to an enrolled person by id. `name_copies` deals with copies of a name.
identities = _numbered(
    "identities",
    _parent("gallery_id", "galleries.id"),
    sa.Column("name", sa.Text, nullable=False),
    sa.UniqueConstraint("gallery_id", "name"),
    sa.Index(None, "gallery_id", "id"),
)

model_people = _per_model(
    "model_people",
    _parent("identity_id", "identities.id", primary_key=True, index=True),
)

# One person's passage before one camera. `identity_id` and the times follow from its images.
tracks = _numbered(
    "tracks",
    _parent("gallery_id", "galleries.id"),
    sa.Column("camera", sa.Text),
    sa.Column("track_id", sa.Text, nullable=False),
    sa.Column("track_key", sa.Text),
    sa.Column("identity_id", sa.ForeignKey("identities.id", ondelete="SET NULL"), index=True),
    sa.Column("first_seen", _UtcDateTime),
    sa.Column("last_seen", _UtcDateTime),
    sa.Index(None, "gallery_id", "id"),
    sa.Index(None, "gallery_id", "track_id", "last_seen"),
)

_TRACKED = sa.text("track IS NOT NULL")

images = _numbered(
    "images",
    _parent("gallery_id", "galleries.id"),
    sa.Column("identity_id", sa.ForeignKey("identities.id")),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("camera", sa.Text),
    sa.Column("track_id", sa.Text),
    sa.Column("captured_at", _UtcDateTime),
    sa.Column("external_id", sa.Text),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    sa.Column("upload_key", sa.Text, nullable=False),
    sa.Column("track", sa.ForeignKey("tracks.id")),
    sa.Column("box", sa.JSON(none_as_null=True)),
    sa.Column("frame", sa.Integer),
    sa.UniqueConstraint("gallery_id", "upload_key"),
    sa.Index(None, "track", "id", sqlite_where=_TRACKED, postgresql_where=_TRACKED),
    sa.Index(None, "gallery_id", "id"),
    sa.Index(None, "gallery_id", "external_id", "id"),
    sa.Index(None, "gallery_id", "camera", "id"),
    sa.Index(None, "identity_id", "gallery_id", "id"),
)
sa.Index(None, images.c.gallery_id, images.c.created_at)

# Whom a model learned from, where images have since been relabelled or deleted: see `lineage`.
# The model may be one that is still being trained.
model_links = sa.Table(
    "model_links",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    _parent("gallery_id", "galleries.id"),
    sa.Column("model_id", sa.Text, nullable=False, index=True),
    sa.Column("name_digest", sa.LargeBinary),
    sa.Column("image_id", sa.ForeignKey("images.id", ondelete="SET NULL"), index=True),
    sa.Index(None, "gallery_id", "name_digest"),
    sqlite_autoincrement=True,
)

image_files = _per_image(
    "image_files",
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# A digest of each entry of an image's metadata, so that a filter is a look-up on any database.
image_tags = _per_image(
    "image_tags",
    sa.Column("digest", sa.LargeBinary, primary_key=True),
    sa.Index(None, "digest", "image_id"),
)

# A user's statement that two images show one person, and what undoing it restores. `former_name`
# is set only once the probe's former identity has lost its last image, and so has no row.
confirmations = _numbered(
    "confirmations",
    _parent("gallery_id", "galleries.id", index=True),
    _parent("probe_id", "images.id", index=True),
    _parent("result_id", "images.id", index=True),
    sa.Column("stored_probe", sa.Boolean, nullable=False),
    sa.Column("labelled_probe", sa.Boolean, nullable=False),
    sa.Column("labelled_result", sa.Boolean, nullable=False),
    sa.Column(
        "former_identity_id", sa.ForeignKey("identities.id", ondelete="SET NULL"), index=True
    ),
    sa.Column("former_name", sa.Text, index=True),
)

# The images that a confirmation named, among them the rest of its two images' tracks.
confirmed_images = _child(
    "confirmation_id",
    "confirmations.id",
    "confirmed_images",
    _parent("image_id", "images.id", primary_key=True, index=True),
)

descriptors = _per_image(
    "descriptors",
    sa.Column("reduction_id", sa.Text, primary_key=True),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)

# Galleries that may hold descriptors which none of their models can use, past some image id.
descriptor_cleanups = _per_gallery(
    "descriptor_cleanups",
    sa.Column("after_id", sa.BigInteger, nullable=False),
)

# Which images each revision relabelled or deleted, so that an index reads only what it missed.
image_changes = _per_gallery(
    "image_changes",
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("image_id", sa.BigInteger, primary_key=True),
)

jobs = _numbered(
    "jobs",
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("arguments", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True, default="queued"),
    sa.Column("stage", sa.Text, nullable=False, default="queued"),
    sa.Column("progress", sa.Float, nullable=False, default=0),
    sa.Column("model_id", sa.Text),  # It stays when the model is deleted.
    sa.Column("activations", sa.JSON, nullable=False, default=list),
    sa.Column("error", sa.Text),
    sa.Column("finished_at", _UtcDateTime),
    sa.Column("resume_at", sa.Integer, nullable=False, default=0),
    *_task_columns(),
)

# A piece of a job that any worker may run. It is deleted when the job takes its result.
chunks = _numbered(
    "chunks",
    _parent("job_id", "jobs.id", index=True),
    sa.Column("kind", sa.Text, nullable=False),
    *_task_columns(),
    sa.Column("arguments", sa.JSON, nullable=False),
    sa.Column("result", sa.LargeBinary),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

checkpoints = _per_job(
    "checkpoints",
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# A deleted gallery's id stays, so that its jobs never come within the scope of a limited key.
job_galleries = _per_job(
    "job_galleries",
    sa.Column("gallery_id", sa.BigInteger, primary_key=True, index=True),
)

# Galleries that a job is about to switch. Uploads describe their images for the coming model too.
switches = _per_gallery(
    "switches",
    _parent("job_id", "jobs.id", primary_key=True),
    sa.Column("model_id", sa.ForeignKey("models.id"), nullable=False),
    sa.Column("described", sa.Boolean, nullable=False),
)

# Until when each server asks a switch to wait, while it builds its indexes under the coming model.
switch_holds = _per_job(
    "switch_holds",
    sa.Column("server", sa.Text, primary_key=True),
    sa.Column("until", _UtcDateTime, nullable=False),
)

reports = _per_job(
    "reports",
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("html", sa.Text, nullable=False),
)

# An uploaded archive, in pieces, until its job ends. Here any machine's worker can reach it.
archive_parts = _per_job(
    "archive_parts",
    sa.Column("number", sa.Integer, primary_key=True),
    _parent("gallery_id", "galleries.id"),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# Apart from the job, since the paths of skipped files can hold names.
import_summaries = _per_job(
    "import_summaries",
    _parent("gallery_id", "galleries.id"),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("lists_files", sa.Boolean, nullable=False),
    sa.Index(None, "gallery_id", "lists_files"),
)

# A video that has been imported, wholly or in part. It outlasts its crops, so that importing it
# again brings no erased person back. `progress` is a `storage.jobs.videos.Progress`.
videos = _numbered(
    "videos",
    _parent("gallery_id", "galleries.id"),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("camera", sa.Text),
    sa.Column("started_at", _UtcDateTime),
    sa.Column("tracks_digest", sa.Text),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Index(None, "gallery_id", "digest"),
)

# On PostgreSQL, an uploaded video's files in pieces, until its job ends. The table is UNLOGGED
# there, so that no footage reaches the write-ahead log, a replica or a base backup.
video_parts = sa.Table(
    "video_parts",
    metadata,
    sa.Column("upload", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# A row for each deletion whose bytes may still lie in the database's log.
pending_wipes = _numbered("pending_wipes")

# One row, on SQLite: the mark that `scrubbing` left in the log, and the first page still to check.
scrubs = sa.Table(
    "scrubs",
    metadata,
    sa.Column("mark", sa.LargeBinary, primary_key=True),
    sa.Column("unchecked", sa.BigInteger),
)

# One row: the last time at which the clock was trusted, and the highest ids at that time.
# While expiry is paused, also when the clock was last read, and how long servers have run since.
expiry_clock = sa.Table(
    "expiry_clock",
    metadata,
    sa.Column("trusted_at", _UtcDateTime, primary_key=True),
    sa.Column("last_image_id", sa.BigInteger, nullable=False),
    sa.Column("last_entry_id", sa.BigInteger, nullable=False),
    sa.Column("doubted_at", _UtcDateTime),
    sa.Column("paused_seconds", sa.Float, nullable=False),
)

# Galleries are held by name, so that a key can be made before its gallery. Null means all.
api_keys = _numbered(
    "api_keys",
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("galleries", sa.JSON(none_as_null=True)),
    sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("revoked_at", _UtcDateTime),
)

# It refers to no row, so that an entry outlives its gallery and its key.
audit_entries = _numbered(
    "audit_entries",
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("gallery", sa.Text),
    sa.Column("request_id", sa.Text),
    sa.Column("details", sa.JSON, nullable=False),
    *(sa.Index(None, column, "id") for column in ("action", "actor", "gallery")),
)
sa.Index(None, audit_entries.c.created_at)

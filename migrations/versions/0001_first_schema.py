"""Galleries, images, people, models, jobs, keys and the audit log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def table(name: str, *parts: Any, key: list[str], owners: dict[str, str], **options: Any) -> None:
    """Create a table whose rows are deleted with those that `owners` refer to."""
    cascades = (refers(name, column, target, "CASCADE") for column, target in owners.items())
    primary_key = sa.PrimaryKeyConstraint(*key, name=f"pk_{name}")
    op.create_table(name, *parts, primary_key, *cascades, **options)


def numbered(name: str, *parts: Any, key: str = "id", **owners: str) -> None:
    columns = (required(key, ID), *parts, required("created_at", sa.DateTime))
    table(name, *columns, key=[key], owners=owners, sqlite_autoincrement=True)


def refers(name: str, column: str, target: str, ondelete: str | None = None) -> sa.Constraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{target}.id"], name=f"fk_{name}_{column}", ondelete=ondelete
    )


def index(name: str, *columns: str) -> None:
    op.create_index("_".join(["ix", name, *columns]), name, list(columns))


def handed_out() -> list[sa.Column[Any]]:
    return [required(name, sa.Integer) for name in ("attempt", "beats", "crashes")]


def upgrade() -> None:
    create_models()
    create_galleries()
    create_images()
    create_jobs()
    create_work()
    create_confirmations()
    create_imports()
    create_keys()
    create_wipes()
    create_audit_log()


def create_models() -> None:
    numbered(
        "models",
        required("id", sa.Text),
        sa.Column("preset", sa.Text),
        required("provenance", sa.JSON),
        sa.Column("validation", sa.JSON),
        required("people_count", sa.Integer),
        sa.UniqueConstraint("id", name="uq_models_id"),
        key="number",
    )
    table(
        "reductions",
        required("id", sa.Text),
        required("weights", sa.LargeBinary),
        key=["id"],
        owners={},
    )
    table(
        "model_files",
        required("model_id", sa.Text),
        required("reduction_id", sa.Text),
        required("settings", sa.JSON),
        required("ranker", sa.LargeBinary),
        refers("model_files", "reduction_id", "reductions"),
        key=["model_id"],
        owners={"model_id": "models"},
    )


def create_galleries() -> None:
    numbered(
        "galleries",
        required("name", sa.Text),
        required("model_id", sa.Text),
        required("revision", sa.BigInteger),
        required("image_count", sa.BigInteger),
        sa.Column("previous_model_id", sa.Text),
        sa.Column("retention_days", sa.Integer),
        refers("galleries", "previous_model_id", "models"),
        sa.UniqueConstraint("name", name="uq_galleries_name"),
        refers("galleries", "model_id", "models"),
    )
    numbered(
        "identities",
        required("gallery_id", ID),
        required("name", sa.Text),
        sa.UniqueConstraint("gallery_id", "name", name="uq_identities_gallery_id_name"),
        gallery_id="galleries",
    )
    index("identities", "gallery_id", "id")
    table(
        "model_people",
        required("model_id", sa.Text),
        required("identity_id", ID),
        key=["model_id", "identity_id"],
        owners={"model_id": "models", "identity_id": "identities"},
    )
    index("model_people", "identity_id")


def create_images() -> None:
    numbered(
        "images",
        required("gallery_id", ID),
        sa.Column("identity_id", ID),
        required("filename", sa.Text),
        required("media_type", sa.Text),
        sa.Column("camera", sa.Text),
        sa.Column("track_id", sa.Text),
        sa.Column("captured_at", sa.DateTime),
        sa.Column("external_id", sa.Text),
        sa.Column("metadata", sa.JSON),
        required("upload_key", sa.Text),
        sa.UniqueConstraint("gallery_id", "upload_key", name="uq_images_gallery_id_upload_key"),
        refers("images", "identity_id", "identities"),
        gallery_id="galleries",
    )
    index("images", "gallery_id", "id")
    index("images", "gallery_id", "external_id", "id")
    index("images", "gallery_id", "camera", "id")
    index("images", "gallery_id", "created_at")
    index("images", "identity_id", "gallery_id", "id")
    table(
        "image_files",
        required("image_id", ID),
        required("content", sa.LargeBinary),
        key=["image_id"],
        owners={"image_id": "images"},
    )
    table(
        "image_tags",
        required("image_id", ID),
        required("digest", sa.LargeBinary),
        key=["image_id", "digest"],
        owners={"image_id": "images"},
    )
    index("image_tags", "digest", "image_id")
    table(
        "descriptors",
        required("image_id", ID),
        required("reduction_id", sa.Text),
        required("vector", sa.LargeBinary),
        key=["image_id", "reduction_id"],
        owners={"image_id": "images"},
    )
    table(
        "image_changes",
        required("gallery_id", ID),
        required("revision", sa.BigInteger),
        required("image_id", sa.BigInteger),
        key=["gallery_id", "revision", "image_id"],
        owners={"gallery_id": "galleries"},
    )


def create_jobs() -> None:
    numbered(
        "jobs",
        required("kind", sa.Text),
        required("arguments", sa.JSON),
        required("state", sa.Text),
        required("stage", sa.Text),
        required("progress", sa.Float),
        sa.Column("model_id", sa.Text),
        sa.Column("activations", sa.JSON, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("finished_at", sa.DateTime),
        required("resume_at", sa.Integer),
        *handed_out(),
        refers("jobs", "model_id", "models"),
    )
    index("jobs", "state")
    table(
        "job_galleries",
        required("job_id", ID),
        required("gallery_id", sa.BigInteger),
        key=["job_id", "gallery_id"],
        owners={"job_id": "jobs"},
    )
    index("job_galleries", "gallery_id")
    table(
        "switches",
        required("gallery_id", ID),
        required("job_id", ID),
        required("model_id", sa.Text),
        required("described", sa.Boolean),
        refers("switches", "model_id", "models"),
        key=["gallery_id", "job_id"],
        owners={"gallery_id": "galleries", "job_id": "jobs"},
    )
    table(
        "switch_holds",
        required("job_id", ID),
        required("server", sa.Text),
        required("until", sa.DateTime),
        key=["job_id", "server"],
        owners={"job_id": "jobs"},
    )
    table(
        "reports",
        required("job_id", ID),
        required("figures", sa.JSON),
        required("html", sa.Text),
        key=["job_id"],
        owners={"job_id": "jobs"},
    )


def create_work() -> None:
    numbered(
        "chunks",
        required("job_id", ID),
        required("kind", sa.Text),
        *handed_out(),
        required("arguments", sa.JSON),
        sa.Column("result", sa.LargeBinary),
        required("content", sa.LargeBinary),
        job_id="jobs",
    )
    index("chunks", "job_id")
    table(
        "checkpoints",
        required("job_id", ID),
        required("content", sa.LargeBinary),
        key=["job_id"],
        owners={"job_id": "jobs"},
    )


def create_confirmations() -> None:
    owners = {"gallery_id": "galleries", "probe_id": "images", "result_id": "images"}
    numbered(
        "confirmations",
        *(required(column, ID) for column in owners),
        required("stored_probe", sa.Boolean),
        required("labelled_probe", sa.Boolean),
        required("labelled_result", sa.Boolean),
        sa.Column("former_identity_id", ID),
        sa.Column("former_name", sa.Text),
        refers("confirmations", "former_identity_id", "identities", "SET NULL"),
        **owners,
    )
    for column in (*owners, "former_identity_id", "former_name"):
        index("confirmations", column)


def create_imports() -> None:
    owners = {"job_id": "jobs", "gallery_id": "galleries"}
    table(
        "archive_parts",
        *(required(column, ID) for column in owners),
        required("number", sa.Integer),
        required("content", sa.LargeBinary),
        key=["job_id", "number"],
        owners=owners,
    )
    table(
        "import_summaries",
        *(required(column, ID) for column in owners),
        required("summary", sa.JSON),
        required("lists_files", sa.Boolean),
        key=["job_id"],
        owners=owners,
    )
    index("import_summaries", "gallery_id", "lists_files")


def create_keys() -> None:
    numbered(
        "api_keys",
        required("name", sa.Text),
        required("role", sa.Text),
        sa.Column("galleries", sa.JSON),
        required("digest", sa.LargeBinary),
        sa.Column("revoked_at", sa.DateTime),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
    )


def create_wipes() -> None:
    numbered("pending_wipes")
    table(
        "scrubs",
        required("mark", sa.LargeBinary),
        sa.Column("unchecked", sa.BigInteger),
        key=["mark"],
        owners={},
    )


def create_audit_log() -> None:
    numbered(
        "audit_entries",
        required("action", sa.Text),
        required("actor", sa.Text),
        sa.Column("gallery", sa.Text),
        sa.Column("request_id", sa.Text),
        required("details", sa.JSON),
    )
    for column in ("action", "actor", "gallery"):
        index("audit_entries", column, "id")
    index("audit_entries", "created_at")

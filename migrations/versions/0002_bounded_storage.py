"""Deleting models, deleting galleries in batches, lasting links to models, and expiry's clock."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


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

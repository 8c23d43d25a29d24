"""What is still stored of the images that a model was trained on."""

import sqlalchemy as sa

from reidserve.storage.tables import images, model_people, models


def ids(connection: sa.Connection, model_id: str) -> list[int]:
    """The images of the model's people that are older than the model, in rising order."""
    query = (
        sa.select(images.c.id)
        .join(model_people, model_people.c.identity_id == images.c.identity_id)
        .join(models, models.c.id == model_people.c.model_id)
        .where(models.c.id == model_id, images.c.created_at <= models.c.created_at)
    )
    return list(connection.scalars(query.order_by(images.c.id)))

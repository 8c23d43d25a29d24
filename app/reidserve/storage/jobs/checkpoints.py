"""The latest checkpoint of each fine-tuning job. `jobs.finish` deletes it."""

import sqlalchemy as sa

from reidserve.storage.tables import checkpoints


def save(connection: sa.Connection, job_id: int, content: bytes) -> None:
    connection.execute(checkpoints.delete().filter_by(job_id=job_id))
    connection.execute(checkpoints.insert(), {"job_id": job_id, "content": content})


def load(connection: sa.Connection, job_id: int) -> bytes | None:
    query = sa.select(checkpoints.c.content).filter_by(job_id=job_id)
    return connection.execute(query).scalar()

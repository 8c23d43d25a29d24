"""A fine-tuning's checkpoint. It is kept in the database, so that any worker can go on from it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reidserve.progress import Progress
from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import workflow_id
from reidserve.storage.jobs import checkpoints, tasks
from reidserve.storage.jobs.jobs import Job

_PREFIX = "checkpoint-"


@contextmanager
def shared_file(context: Context, job: Job, progress: Progress) -> Iterator[tuple[Path, Progress]]:
    """Yield a checkpoint file, and a progress callback that stores it whenever it has changed.

    The file exists at the start only if an earlier attempt stored a checkpoint.
    """
    folder = context.settings.data_dir / f"{_PREFIX}{workflow_id(jobs.task_of(job))}"
    folder.mkdir(mode=0o700, exist_ok=True)
    file = folder / "state.pt"
    stored: int | None = None

    def version() -> int | None:
        return file.stat().st_mtime_ns if file.exists() else None

    def report(stage: str, done: float) -> None:
        nonlocal stored
        progress(stage, done)
        if stored != (latest := version()) and latest:
            file.chmod(0o600)
            content = file.read_bytes()
            with context.database.writing() as connection:
                jobs.advance(connection, job)
                checkpoints.save(connection, job.id, content)
            stored = latest

    try:
        with context.database.reading() as connection:
            if saved := checkpoints.load(connection, job.id):
                file.touch(0o600)
                file.write_bytes(saved)
        stored = version()
        yield file, report
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_orphans(context: Context) -> None:
    """Delete the checkpoint folders of attempts that are over, which killed workers leave."""
    folders = list(context.settings.data_dir.glob(f"{_PREFIX}*"))
    with context.database.reading() as connection:
        current = {f"{_PREFIX}{workflow_id(task)}" for task in tasks.heartbeats(connection)}
    for folder in folders:
        if folder.name not in current:
            shutil.rmtree(folder, ignore_errors=True)

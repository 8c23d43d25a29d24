"""`reid backup` and `reid restore`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from reidserve.cli.commands.serve import DataDir
from reidserve.cli.options import Overwrite
from reidserve.cli.output import counted, say
from reidserve.client.saving import new_file
from reidserve.settings import read_settings

if TYPE_CHECKING:
    from reidserve.storage.backups.file import Manifest

File = Annotated[Path, Argument(help="The backup's file.")]


def backup(file: File, data_dir: DataDir = None, overwrite: Overwrite = False) -> None:
    """Write the whole database to a file, as it is at one moment. Servers may go on running."""
    from reidserve.service.runtime import backups

    settings = read_settings(data_dir=data_dir)
    with new_file(file, overwrite) as sink:
        os.fchmod(sink.fileno(), 0o600)
        manifest = backups.back_up(settings, sink)
        sink.flush()
        os.fsync(sink.fileno())
    say(f"Wrote {_summary(manifest)} to {file}.")


def restore(file: File, data_dir: DataDir = None) -> None:
    """Fill a new data folder, or the empty database at REID_DATABASE_URL, from a backup."""
    from reidserve.service.runtime import backups

    manifest = backups.restore(read_settings(data_dir=data_dir), file)
    say(f"Restored {_summary(manifest)}, as of {manifest.made_at:%Y-%m-%d %H:%M:%S}Z.")
    say("What was erased or revoked since then is back, so erase or revoke it again.")


def _summary(manifest: "Manifest") -> str:
    images, galleries = (manifest.tables[name].rows for name in ("images", "galleries"))
    return f"{counted(images, 'image')} in {counted(galleries, 'gallery', 'galleries')}"

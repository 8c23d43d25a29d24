"""Calls that import videos."""

import os
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from reidserve.client import results
from reidserve.client.calls.base import Calls, FilePath, gallery_route
from reidserve.client.forms import form_fields


class VideoCalls(Calls):
    def import_video(
        self,
        gallery: str,
        path: FilePath,
        camera: str | None = None,
        started_at: datetime | str | None = None,
        *,
        tracks: FilePath | None = None,
        replace: bool = False,
    ) -> str:
        """Stream a video to the server to import, and return the job's id.

        `tracks` is a MOT-format file, which replaces detection. With `replace`, the crops of the
        video's earlier import are erased first.
        """
        data = form_fields(camera=camera, started_at=started_at, replace=replace)
        paths = {"file": path, "tracks": tracks}
        with ExitStack() as stack:
            files = {
                field: (_name(Path(each)), stack.enter_context(Path(each).open("rb")))
                for field, each in paths.items()
                if each is not None
            }
            address = gallery_route(gallery, "videos")
            return self._call(results.Accepted, "POST", address, files=files, data=data).job_id

    def video_summary(self, gallery: str, job_id: str) -> results.VideoSummary:
        return self._call(results.VideoSummary, "GET", gallery_route(gallery, "videos", job_id))


def _name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")

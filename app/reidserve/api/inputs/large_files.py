"""Receiving a form whose files take gigabytes."""

from pathlib import Path
from tempfile import SpooledTemporaryFile

from fastapi import Request
from starlette.formparsers import MultiPartException, MultiPartParser

from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError
from reidserve.service.ingest import videos

_MOST_FILES, _MOST_FIELDS = 2, 20


class _FolderParser(MultiPartParser):
    """Keeps the files in a folder, nameless. Starlette would use TMPDIR, which is often memory."""

    def __init__(self, request: Request, folder: Path) -> None:
        super().__init__(
            request.headers, request.stream(), max_files=_MOST_FILES, max_fields=_MOST_FIELDS
        )
        self._folder = str(folder)

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            spool = SpooledTemporaryFile(self.spool_max_size, dir=self._folder)  # noqa: SIM115
            self._files_to_close_on_error.append(spool)
            upload.file = spool  # type: ignore[assignment]


async def receive(request: Request, context: Context) -> None:
    """Parse a multipart body into the data folder. `request.form()` then returns it."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidRequestError(
            "Send the body as multipart/form-data, as `curl -F file=@FILE` does."
        )
    videos.check_room(context, int(request.headers.get("content-length", 0)))
    try:
        request._form = await _FolderParser(request, context.settings.data_dir).parse()
    except MultiPartException as error:
        raise InvalidRequestError(
            f"The form cannot be read. {error.message} Send one video in each request."
        ) from None

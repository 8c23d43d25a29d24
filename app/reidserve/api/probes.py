"""Running a call whose probe may be a whole photo."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from reidserve.api.inputs.forms import Probes
from reidserve.api.request_pool import RequestPool
from reidserve.api.state import State
from reidserve.records.search import Decided
from reidserve.service import limits
from reidserve.service.ingest.intake import MaybePhoto, WholePhotoError
from reidserve.service.ingest.photos import crop_photos
from reidserve.service.limits import IncomingFile

Returned = TypeVar("Returned")


async def run_on_crops(
    state: State, pool: RequestPool, form: Probes, work: Callable[[list[IncomingFile]], Returned]
) -> Returned:
    """Run `work` on the form's files. If one is a photo, start again once it has been cropped.

    Detection has threads of its own, so that no search with a crop ever waits for it.
    """
    files = form.incoming()
    if form.detect is False:
        return await pool.run(partial(work, files))
    if not form.detect:
        try:
            unchecked = [MaybePhoto(file.name, file.stream, file.box) for file in files]
            return await pool.run(partial(work, [*unchecked]))
        except WholePhotoError:
            pass
    limits.check_search(state.context.settings, len(files), top_k=1)
    shots = await state.photos.run(partial(crop_photos, state.context, files, bool(form.detect)))
    reply = await pool.run(partial(work, shots.files))
    return shots.noted_in(reply) if isinstance(reply, Decided) else reply

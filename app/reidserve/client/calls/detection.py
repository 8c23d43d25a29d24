"""The call that finds people in frames."""

from reidserve.client import results
from reidserve.client.calls.base import Calls
from reidserve.client.connection import route
from reidserve.client.forms import Pictures, file_parts


class DetectionCalls(Calls):
    def detect(self, frames: Pictures) -> list[results.FramePeople]:
        """The people in each frame. Nothing is stored, and a bad file gets an `error`."""
        files = file_parts(frames)
        return self._call(results.Detections, "POST", route("detect"), files=files).items

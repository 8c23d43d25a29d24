"""Why the service refuses a request."""

from reidserve.errors import IncompatibleModelError, ReidError


class NotFoundError(ReidError):
    """The request names something that does not exist."""


class ModelGoneError(NotFoundError, IncompatibleModelError):
    """The model has been deleted since its id was read."""


class ForbiddenError(ReidError):
    """The request's key does not allow it."""


class ConflictError(ReidError):
    """The request does not fit the present state of what it names."""


class InvalidRequestError(ReidError):
    """The request breaks a rule or contradicts itself."""


class TooLargeError(ReidError):
    """The request is past a limit on size."""


class BusyError(ReidError):
    """A queue is full. The same request may succeed later."""


class NotReadyError(ReidError):
    """The service cannot search at full speed yet."""

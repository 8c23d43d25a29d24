"""What a request's key allows.

A gallery outside a key's scope is refused whether or not it exists, and a job or a model beyond it
is answered as missing. So a refusal tells nothing about other people's galleries.
"""

import unicodedata
from dataclasses import dataclass

from reidserve.roles import ROLES, Role
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import ForbiddenError
from reidserve.storage.models import models
from reidserve.storage.scope import GalleryScope


@dataclass(frozen=True)
class Grant:
    """A key's role and galleries. Each check raises if the key does not allow the request."""

    role: Role
    galleries: GalleryScope = None
    key_id: int | None = None
    """None for the server's own key."""

    def check_role(self, needed: Role) -> None:
        if ROLES.index(self.role) < ROLES.index(needed):
            raise ForbiddenError(
                f"This call needs the role {needed!r}, and the key has {self.role!r}. "
                "Ask an admin for another key."
            )

    def check_unlimited(self) -> None:
        if self.galleries is not None:
            raise ForbiddenError(
                "This call concerns the whole server, and the key is limited to some galleries. "
                "Use a key without a limit."
            )

    def check_galleries(self, *names: str | None) -> None:
        if self.galleries is None:
            return
        for name in filter(None, names):
            if unicodedata.normalize("NFC", name) not in self.galleries:
                raise ForbiddenError(
                    f"The key is limited to other galleries than {name!r}. "
                    "Check the name, or ask an admin for another key."
                )

    def check_records(
        self, context: Context, *, job_id: str | None = None, model_id: str | None = None
    ) -> None:
        """Check that a job and a model are within the key's galleries."""
        if self.galleries is None or not (job_id or model_id):
            return
        with context.database.reading() as connection:
            if job_id:
                lookup.job(connection, job_id, self.galleries)
            if model_id:
                lookup.model(connection, model_id, self.galleries)

    def check_weights(self, context: Context, model_id: str) -> None:
        """A key may use a model that has learned from others, but not export or erase it."""
        with context.database.reading() as connection:
            lookup.model(connection, model_id, self.galleries)
            if not models.is_own(connection, model_id, self.galleries):
                raise ForbiddenError(
                    f"{model_id} was not trained within the key's galleries. "
                    "Use a key without a limit."
                )

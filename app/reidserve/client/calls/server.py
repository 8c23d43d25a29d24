"""Calls on the whole server: its health, expiry, keys and audit log."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic_core import to_jsonable_python

from reidserve.actions import Action
from reidserve.client import results
from reidserve.client.calls.base import Calls, as_list
from reidserve.client.connection import route
from reidserve.roles import Role


class ServerCalls(Calls):
    def check_health(self) -> None:
        """Raise unless the server is running."""
        self._send("GET", "/healthz")

    def check_ready(self) -> None:
        """Raise, with the reason, unless the server is ready to search at full speed."""
        self._send("GET", "/readyz")

    def expiry(self) -> results.Expiry:
        """Whether a jump of the server's clock has paused the expiry of images and of the log."""
        return self._call(results.Expiry, "GET", route("expiry"))

    def resume_expiry(self) -> results.Expiry:
        """Confirm that the server's clock is right. What is due by it is then erased."""
        return self._call(results.Expiry, "POST", route("expiry", "resume"))

    def create_key(
        self, name: str, role: Role = "search", galleries: str | Sequence[str] | None = None
    ) -> results.NewKey:
        """Create a key, by default for all galleries. Its `secret` is shown only this once."""
        limit = None if galleries is None else as_list(galleries)
        body = {"name": name, "role": role, "galleries": limit}
        return self._call(results.NewKey, "POST", route("keys"), json=body, repeatable=False)

    def keys(self, *, newest_first: bool = False) -> Iterator[results.Key]:
        return self._list(results.Key, route("keys"), newest_first)

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", route("keys", key_id))

    def rights(self) -> results.Rights:
        """What this client's key may do."""
        return self._call(results.Rights, "GET", route("keys", "current"))

    def audit(
        self,
        *,
        action: Action | None = None,
        actor: str | None = None,
        gallery: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        newest_first: bool = False,
    ) -> Iterator[results.AuditEntry]:
        filters = {"action": action, "actor": actor, "gallery": gallery}
        filters |= to_jsonable_python({"since": since, "before": before})
        return self._list(results.AuditEntry, route("audit"), newest_first, **filters)

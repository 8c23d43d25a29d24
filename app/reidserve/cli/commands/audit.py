"""`reid audit`."""

from datetime import datetime
from itertools import islice
from typing import Annotated

from typer import Option

from reidserve.actions import Action
from reidserve.cli.options import AsJson, Limit, connected
from reidserve.cli.output import print_records
from reidserve.client import Client


@connected
def audit(
    client: Client,
    action: Annotated[Action | None, Option(help="Only this action.")] = None,
    actor: Annotated[str | None, Option(help="A key's id, owner or server.")] = None,
    gallery: Annotated[str | None, Option(help="Only this gallery's.")] = None,
    since: Annotated[datetime | None, Option(help="From this time, in UTC.")] = None,
    before: Annotated[datetime | None, Option(help="Until this time, in UTC.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List searches, exports, deletions and key changes, newest first."""
    found = client.audit(
        action=action, actor=actor, gallery=gallery, since=since, before=before, newest_first=True
    )
    columns = ("created_at", "action", "actor", "gallery", "request_id", "details")
    print_records(islice(found, limit), columns, as_json)

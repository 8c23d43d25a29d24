"""The audit log."""

from typing import Annotated

from fastapi import Query

from reidserve.actions import Action
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import ADMIN, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.datasets.records import Moment, Name
from reidserve.records.base import Page
from reidserve.records.privacy import AuditEntry
from reidserve.service.privacy import audit
from reidserve.storage.audit.audit import AuditFilters

router = Router("audit", "/audit")


@router.endpoint("GET", "", ADMIN)
def list_audit_entries(
    context: AppContext,
    caller: Caller,
    paging: Paging,
    action: Action | None = None,
    actor: Annotated[Name | None, Query(description="A key's id, `owner` or `server`.")] = None,
    gallery: Annotated[Name | None, Query(description="It may have been deleted.")] = None,
    since: Moment | None = None,
    before: Moment | None = None,
) -> Page[AuditEntry]:
    """Read the audit log.

    A key that is limited to galleries gets only their entries.
    """
    caller.check_galleries(gallery)
    filters = AuditFilters(action, actor, gallery, since, before)
    return Page[AuditEntry].of(audit.page(context, paging, filters, caller.galleries))

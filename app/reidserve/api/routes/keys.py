"""API keys."""

from fastapi import Response

from reidserve.api.inputs.json_bodies import KeyRequest
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import SEARCH, SERVER_ADMIN, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.keys import Key, NewKey, Rights
from reidserve.service.access import keys

router = Router("keys", "/keys")


@router.endpoint("POST", "", SERVER_ADMIN, status=201)
def create_key(context: AppContext, body: KeyRequest, response: Response) -> NewKey:
    """Create a key."""
    key, secret = keys.create(context, body.name, body.role, body.galleries)
    response.headers["Cache-Control"] = "no-store"
    return NewKey(**vars(key), secret=secret)


@router.endpoint("GET", "", SERVER_ADMIN)
def list_keys(context: AppContext, paging: Paging) -> Page[Key]:
    """List keys.

    The server's own key, from its file or REID_API_KEY, is not among them.
    """
    return Page[Key].of(keys.page(context, paging))


@router.endpoint("GET", "/current", SEARCH)
async def get_rights(caller: Caller) -> Rights:
    """Show what this request's key may do."""
    return Rights.of(caller)


@router.endpoint("DELETE", "/{key_id}", SERVER_ADMIN, status=204)
def revoke_key(context: AppContext, key_id: str) -> None:
    """Revoke a key.

    It is refused from the next request on. Jobs that it has started go on.
    """
    keys.revoke(context, key_id)

"""API keys."""

from fastapi import APIRouter, Response

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.json_bodies import KeyRequest
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import SEARCH, SERVER_ADMIN, Caller
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.keys import Key, NewKey, Rights
from reidserve.service.access import keys

router = APIRouter(prefix="/keys", tags=["keys"], route_class=GuardedRoute)


@router.post("", summary="Create a key", status_code=201, openapi_extra=SERVER_ADMIN)
def create_key(context: AppContext, body: KeyRequest, response: Response) -> NewKey:
    key, secret = keys.create(context, body.name, body.role, body.galleries)
    response.headers["Cache-Control"] = "no-store"
    return NewKey(**vars(key), secret=secret)


@router.get("", summary="List keys", openapi_extra=SERVER_ADMIN)
def list_keys(context: AppContext, paging: Paging) -> Page[Key]:
    """The server's own key, from its file or REID_API_KEY, is not among them."""
    return Page[Key].of(keys.page(context, paging))


@router.get("/current", summary="Show what this request's key may do", openapi_extra=SEARCH)
async def get_rights(caller: Caller) -> Rights:
    return Rights.of(caller)


@router.delete("/{key_id}", summary="Revoke a key", status_code=204, openapi_extra=SERVER_ADMIN)
def revoke_key(context: AppContext, key_id: str) -> None:
    """It is refused from the next request on. Jobs that it has started go on."""
    keys.revoke(context, key_id)

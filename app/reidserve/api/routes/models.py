"""Models, and training new ones."""

from fastapi import APIRouter

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.json_bodies import Training
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import ADMIN, SEARCH, WRITE, Caller
from reidserve.api.problems import documented
from reidserve.api.state import AppContext
from reidserve.datasets.records import Name
from reidserve.records.base import Page
from reidserve.records.jobs import Accepted
from reidserve.records.models import Model, ModelWithPeople, Person
from reidserve.service.models import models, training
from reidserve.service.privacy import erasure

router = APIRouter(prefix="/models", tags=["models"], route_class=GuardedRoute)


@router.post(
    "", summary="Train a model", status_code=202, responses=documented(429), openapi_extra=WRITE
)
def train_model(context: AppContext, caller: Caller, body: Training) -> Accepted:
    """Trains on the galleries' labelled images, then switches those in `activate_on`."""
    caller.check_galleries(*body.galleries, *body.activate_on)
    return Accepted.of(
        training.start(
            context,
            body.galleries,
            body.preset,
            body.activate_on,
            body.shared_identities,
            body.force,
            body.fine_tune,
        )
    )


@router.get("", summary="List models", openapi_extra=SEARCH)
def list_models(context: AppContext, caller: Caller, paging: Paging) -> Page[Model]:
    return Page[Model].of(models.page(context, paging, caller.galleries))


@router.get("/{model_id}", summary="Show a model, and whom it was trained on", openapi_extra=SEARCH)
def get_model(context: AppContext, caller: Caller, model_id: Name) -> ModelWithPeople:
    model, people = models.get(context, model_id, caller.galleries)
    return ModelWithPeople(**dict(Model.of(model)), people=[Person.of(each) for each in people])


@router.delete(
    "/{model_id}",
    summary="Erase a model that serves no gallery",
    status_code=204,
    responses=documented(409),
    openapi_extra=ADMIN,
)
def delete_model(context: AppContext, caller: Caller, model_id: Name) -> None:
    """Its weights and descriptors are wiped. A gallery that last left it cannot roll back."""
    caller.check_weights(context, model_id)
    erasure.erase_model(context, model_id, caller.galleries)

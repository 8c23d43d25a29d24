"""Models, and training new ones."""

from reidserve.api.inputs.json_bodies import Training
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import ADMIN, SEARCH, WRITE, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.datasets.records import Name
from reidserve.records.base import Page
from reidserve.records.jobs import Accepted
from reidserve.records.models import Model, ModelWithPeople
from reidserve.service.models import models, training
from reidserve.service.privacy import erasure

router = Router("models", "/models")


@router.endpoint("POST", "", WRITE, status=202, errors=[429])
def train_model(context: AppContext, caller: Caller, body: Training) -> Accepted:
    """Train a model.

    Trains on the galleries' labelled images, then switches those in `activate_on`.
    """
    caller.check_galleries(*body.galleries, *body.activate_on)
    options = body.model_dump(exclude={"galleries", "preset"})
    return Accepted.of(training.start(context, body.galleries, body.preset, **options))


@router.endpoint("GET", "", SEARCH)
def list_models(context: AppContext, caller: Caller, paging: Paging) -> Page[Model]:
    """List models."""
    return Page[Model].of(models.page(context, paging, caller.galleries))


@router.endpoint("GET", "/{model_id}", SEARCH)
def get_model(context: AppContext, caller: Caller, model_id: Name) -> ModelWithPeople:
    """Show a model, and whom it was trained on."""
    model, people = models.get(context, model_id, caller.galleries)
    return ModelWithPeople(**dict(model), people=people)


@router.endpoint("DELETE", "/{model_id}", ADMIN, status=204, errors=[409])
def delete_model(context: AppContext, caller: Caller, model_id: Name) -> None:
    """Erase a model that serves no gallery.

    Its weights and descriptors are wiped. A gallery that last left it cannot roll back.
    """
    caller.check_weights(context, model_id)
    erasure.erase_model(context, model_id, caller.galleries)

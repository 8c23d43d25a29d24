"""Evaluations and their reports."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, JSONResponse

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.json_bodies import Evaluation
from reidserve.api.permissions import SEARCH, WRITE, Caller
from reidserve.api.problems import documented
from reidserve.api.state import AppContext
from reidserve.records.evaluations import Report
from reidserve.records.jobs import Accepted
from reidserve.service.models import evaluations

router = APIRouter(prefix="/evaluations", tags=["evaluations"], route_class=GuardedRoute)


@router.post(
    "",
    summary="Evaluate a preset on a gallery",
    status_code=202,
    responses=documented(429),
    openapi_extra=WRITE,
)
def start_evaluation(context: AppContext, caller: Caller, body: Evaluation) -> Accepted:
    """Trains on some of the labelled people and ranks the others. No model is kept or switched."""
    caller.check_galleries(body.gallery)
    return Accepted.of(evaluations.start(context, body.gallery, body.preset, body.splits))


@router.get(
    "/{job_id}",
    summary="Get an evaluation's figures",
    response_model=Report,
    responses=documented(409),
    openapi_extra=SEARCH,
)
def get_evaluation(context: AppContext, job_id: str) -> JSONResponse:
    return JSONResponse(evaluations.report(context, job_id).figures)


@router.get(
    "/{job_id}/report.html",
    summary="Get an evaluation's report, with plots",
    response_class=HTMLResponse,
    responses=documented(409),
    openapi_extra=SEARCH,
)
def get_evaluation_report(context: AppContext, job_id: str) -> HTMLResponse:
    return HTMLResponse(evaluations.report(context, job_id).html)

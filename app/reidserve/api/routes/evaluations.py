"""Evaluations and their reports."""

from fastapi.responses import HTMLResponse

from reidserve.api.inputs.json_bodies import Evaluation
from reidserve.api.permissions import SEARCH, WRITE, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.records.evaluations import Report
from reidserve.records.jobs import Accepted
from reidserve.service.models import evaluations

router = Router("evaluations", "/evaluations")


@router.endpoint("POST", "", WRITE, status=202, errors=[429])
def start_evaluation(context: AppContext, caller: Caller, body: Evaluation) -> Accepted:
    """Evaluate a preset on a gallery.

    Trains on some of the labelled people and ranks the others. No model is kept or switched.
    """
    caller.check_galleries(body.gallery)
    return Accepted.of(evaluations.start(context, body.gallery, body.preset, body.splits))


@router.endpoint("GET", "/{job_id}", SEARCH, errors=[409])
def get_evaluation(context: AppContext, job_id: str) -> Report:
    """Get an evaluation's figures."""
    return Report.of(evaluations.report(context, job_id).figures)


@router.endpoint("GET", "/{job_id}/report.html", SEARCH, errors=[409], response_class=HTMLResponse)
def get_evaluation_report(context: AppContext, job_id: str) -> HTMLResponse:
    """Get an evaluation's report, with plots."""
    return HTMLResponse(evaluations.report(context, job_id).html)

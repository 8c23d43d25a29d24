"""Whether two images show one person."""

from collections.abc import Sequence

from reidserve.imaging.quality import assess
from reidserve.matching.builtin import day_one_model
from reidserve.records.search import Verification
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage
from reidserve.service.search.decisions import decide, shows_person
from reidserve.service.search.search import read_shots


def verify(
    context: Context,
    files: Sequence[IncomingFile],
    false_match_rate: float,
    gallery_name: str | None = None,
    model_id: str | None = None,
) -> Verification:
    """Compare two images under a gallery's model, a named one, or else the built-in one."""
    with context.database.reading() as connection:
        if gallery_name:
            model_id = lookup.gallery(connection, gallery_name).model_id
        model = lookup.model(
            connection, model_id or day_one_model(context.settings.research_weights)
        )
    matcher = context.matcher(model.id)
    crops = read_shots(context, files)
    with stage("describe"):
        first, second = matcher.describe(crops, context.extractor)
    with stage("rank"):
        scores = matcher.scores(first[None], second[None])
    warnings = list(dict.fromkeys(warning for crop in crops for warning in assess(crop)))
    verdict = decide(
        matcher.calibration, scores, false_match_rate, is_person=shows_person(warnings)
    )
    return Verification(
        model_id=model.id,
        decision=verdict.decision,
        threshold=verdict.threshold,
        warnings=warnings,
        score=scores[0],
        probability=verdict.probabilities[0],
    )

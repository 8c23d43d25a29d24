"""Making a model that was stored without a compensation for poor crops as safe as a new one."""

import numpy as np

from reidserve.cues.extractor import Extractor
from reidserve.imaging.geometry import resize
from reidserve.matching.learning.poor_crops import MOST_CROPS, with_compensation
from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import save
from reidserve.service.ingest.intake import decode_accepted
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import images
from reidserve.storage.models import models, training_images


def made_safe(database: Database, extractor: Extractor, model_id: str, matcher: Matcher) -> Matcher:
    """Fit what the model lacks on its own training images, as far as they are still stored.

    The result is added to the stored model, so that only its first load takes these seconds.
    """
    if matcher.ranker.compensation or not matcher.calibration:
        return matcher
    with database.reading() as connection:
        own = training_images.ids(connection, model_id)
        chosen = np.random.default_rng(0).permutation(own)[:MOST_CROPS].tolist()
        crops = [resize(decode_accepted(images.content(connection, each))) for each in chosen]
    safe = with_compensation(matcher, crops, np.arange(len(crops)), extractor)
    ranker = save(safe).ranker
    with database.writing() as connection:
        models.replace_ranker(connection, model_id, ranker)
    return safe

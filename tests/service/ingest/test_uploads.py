from io import BytesIO

import numpy as np
import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.imaging.decode import decode
from reidserve.matching.matcher import Matcher
from reidserve.service.errors import TooLargeError
from reidserve.service.ingest import uploads
from reidserve.service.limits import IncomingFile
from reidserve.storage.galleries import descriptors
from tests.api.helpers import figure


@pytest.fixture
def described(monkeypatch):
    """The mean of each crop that is described, which also fills its vector."""
    means = []

    def describe(matcher, crops, extractor):
        means.extend(new := [crop.mean() for crop in crops])
        return np.outer(new, np.ones(matcher.dimension)).astype(np.float16)

    monkeypatch.setattr(Matcher, "describe", describe)
    return means


def upload(context, gallery, *contents):
    files = [
        (IncomingFile("a.png", BytesIO(content)), ImageLabels(upload_key=str(hash(content))))
        for content in contents
    ]
    return uploads.upload(context, gallery.name, files)


def test_each_new_image_is_described_once_and_keeps_its_own_vector(context, gallery, described):
    known, first, second = map(figure, range(3))
    upload(context, gallery, known)
    receipts = upload(context, gallery, b"text", known, first, second[:200], second)
    assert [bool(each.error) for each in receipts] == [True, False, False, True, False]
    means = [decode(content, 10**6).mean() for content in (known, first, second)]
    assert described == means
    ids = [int(each.id) for each in receipts if each.id]
    with context.database.reading() as connection:
        stored = descriptors.read(connection, context.matcher(gallery.model_id).reduction_id, ids)
    np.testing.assert_array_equal(stored[:, 0], np.float16(means))


def test_a_file_past_a_limit_is_refused_before_any_is_described(context, gallery, described):
    with pytest.raises(TooLargeError):
        upload(context, gallery, figure(0), bytes(context.settings.max_image_bytes + 1))
    assert described == []

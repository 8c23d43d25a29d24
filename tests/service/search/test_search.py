import pytest

from reidserve.matching.matcher import Matcher
from reidserve.service.errors import NotFoundError
from reidserve.service.galleries import galleries
from reidserve.service.models import warm_up
from reidserve.service.privacy import erasure
from reidserve.service.search import search


def test_past_the_shortlist_a_tail_follows_without_changing_the_head(
    context, gallery, add, monkeypatch
):
    ids = add(gallery, range(8))
    monkeypatch.setattr(Matcher, "shortlist", 3)
    monkeypatch.setattr(search, "SMALL_GALLERY", 3)
    short, long = (
        search.search_crops(
            context, gallery.name, [warm_up.drawn_probe()], search.Query(top_k, explain=True)
        ).results
        for top_k in (2, 50)
    )
    assert short == long[:2]
    assert int(long[0].image_id) == ids[0]
    assert sorted(int(result.image_id) for result in long) == ids
    assert [bool(result.explanation) for result in long] == [True] * 3 + [False] * 5
    # The shortlist is picked by approximate scores, so the tail's first may pass the head's last.
    for part in (long[:3], long[3:]):
        scores = [result.score for result in part]
        assert scores == sorted(scores, reverse=True)
    assert long[3].score <= long[1].score


def test_a_name_that_passes_to_a_new_gallery_finds_only_that_one(context, gallery, add):
    def found():
        probe = [warm_up.drawn_probe()]
        answer = search.search_crops(context, gallery.name, probe, search.Query(5))
        return [int(result.image_id) for result in answer.results]

    assert add(gallery, [0]) == found()
    erasure.erase_gallery(context, gallery.name)
    with pytest.raises(NotFoundError):
        found()
    assert add(galleries.ensure(context, gallery.name), [1]) == found()

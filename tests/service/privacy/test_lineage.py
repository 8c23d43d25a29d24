"""Erasing a person names the models that learned from them, whatever became of their images."""

import pytest

from reidserve.service.errors import NotFoundError
from reidserve.service.galleries import feedback, identities, images
from reidserve.service.jobs import jobs
from reidserve.service.models import training
from reidserve.service.privacy import cleanup, erasure
from reidserve.storage.models import models
from reidserve.storage.tables import model_links
from tests.api.helpers import record_training


class Site:
    """A gallery whose model has seen person 0, in two images, and has not seen person 1."""

    def __init__(self, context, gallery, add):
        self.context, self.gallery, self._add = context, gallery, add
        self.seen = [str(each) for each in add(gallery, [0, 0])]
        _, self.model_id = record_training(context.database, gallery.name)
        [self.unseen] = self.enrol(1)

    def enrol(self, person):
        return [str(each) for each in self._add(self.gallery, [person])]

    def label(self, ids, name):
        for each in ids:
            images.relabel(self.context, self.gallery.name, each, {"identity": name})

    def delete(self, ids):
        for each in ids:
            erasure.erase_image(self.context, self.gallery.name, each)

    def confirm(self, probe_id):
        claim = feedback.Claim(self.unseen, move=True)
        return feedback.confirm_stored(self.context, self.gallery.name, probe_id, claim)

    def rename(self, old, new):
        identities.rename(self.context, self.gallery.name, old, new)

    def erase(self, name):
        return erasure.erase_person(self.context, self.gallery.name, name).models

    def links(self):
        with self.context.database.reading() as connection:
            own = model_links.select().filter_by(gallery_id=self.gallery.id)
            return connection.execute(own).all()


@pytest.fixture
def site(context, gallery, add):
    return Site(context, gallery, add)


def relabelled(site):
    site.label(site.seen, "Ada")
    return "Ada"


def relabelled_by_way_of_no_name(site):
    site.label(site.seen, None)
    site.label(site.seen, "1")
    return "1"


def deleted(site):
    site.delete(site.seen)
    return "0"


def enrolled_again(site):
    site.delete(site.seen)
    site.enrol(0)
    return "0"


def unlabelled_deleted_and_enrolled_again(site):
    site.label(site.seen, None)
    return enrolled_again(site)


def enrolled_again_and_renamed(site):
    site.rename(enrolled_again(site), "Ada")
    return "Ada"


def merged_and_deleted(site):
    site.rename("0", "1")
    site.delete([*site.seen, site.unseen])
    return "1"


def moved_by_a_confirmation(site):
    site.delete(site.seen[1:])
    site.confirm(site.seen[0])
    site.erase("0")
    return "1"


def moved_by_a_confirmation_and_back(site):
    feedback.undo(site.context, site.gallery.name, str(site.confirm(site.seen[0]).id))
    site.delete(site.seen)
    site.erase("1")
    return "0"


@pytest.mark.parametrize(
    "history",
    [
        relabelled,
        relabelled_by_way_of_no_name,
        deleted,
        enrolled_again,
        unlabelled_deleted_and_enrolled_again,
        enrolled_again_and_renamed,
        merged_and_deleted,
        moved_by_a_confirmation,
        moved_by_a_confirmation_and_back,
    ],
)
def test_the_model_is_named_and_no_link_is_left(site, history):
    name = history(site)
    assert site.erase(name) == [site.model_id]
    assert site.links() == []
    with pytest.raises(NotFoundError):
        site.erase(name)


def test_other_people_and_a_namesake_after_erasure_have_no_model(site):
    enrolled_again(site)
    assert site.erase("1") == []
    site.erase("0")
    site.enrol(0)
    assert site.erase("0") == []


def test_a_deleted_model_is_not_named_and_leaves_no_link(context, site):
    enrolled_again(site)
    erasure.erase_model(context, site.model_id)
    assert site.links() == []
    assert site.erase("0") == []
    assert erasure.erase_gallery(context, site.gallery.name).models == []


def test_images_that_are_relabelled_during_the_training_keep_its_model(
    context, gallery, add, run, monkeypatch
):
    ids = add(gallery, range(4)) + add(gallery, range(4), shot=1)
    train = training.train

    def train_and_relabel(*arguments, **options):
        for each in ids[::4]:
            images.relabel(context, gallery.name, str(each), {"identity": "Ada"})
        cleanup.clean_batch(context)
        return train(*arguments, **options)

    monkeypatch.setattr(training, "train", train_and_relabel)
    job = run(training.start(context, [gallery.name], "fast"))
    assert job.model_id == models.trained_id(job.id)
    assert erasure.erase_person(context, gallery.name, "Ada").models == [job.model_id]


def test_the_links_to_a_training_that_made_no_model_go(context, gallery, site):
    job = training.start(context, [gallery.name])
    jobs.reporter(context, job)("training", 0)
    site.delete([site.unseen])
    assert site.links()
    jobs.cancel(context, str(job.id))
    cleanup.clean_batch(context)
    assert site.links() == []

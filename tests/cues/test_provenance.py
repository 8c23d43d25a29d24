"""What identifies stored vectors. The expected values are those that version 0.1 gave."""

from dataclasses import replace
from hashlib import sha256

import pytest

from reidserve.cues import descriptors
from reidserve.cues.networks.table import NETWORKS
from reidserve.cues.provenance import identity_text, provenance
from reidserve.errors import IncompatibleModelError
from reidserve.matching.builtin import BUILTIN

EMBEDDER = "embedder:" + "ab" * 32
RELEASED_TEXTS = {
    ("hog",): "e45d1236ad98ab27",
    ("fusion", "lomo_colour"): "2d649b20cab81231",
    ("adapted_embedding",): "5ff67f5896e17629",
    ("adapted_bands",): "853b547a0d6951fb",
    ("dinov2", EMBEDDER): "d5035687130e5623",
    (
        "scncd_foreground_global",
        "scncd_image_local",
        EMBEDDER,
        "fusion",
        "gog_lab",
    ): "1056925a3d97c0d3",
}
RELEASED_IDS = {
    "generic-1": "afbd8b7284e73808a1a339701a3b67e8",
    "untrained-1": "e5d3438e446b1f172b682e21f7a7a02d",
}


@pytest.mark.parametrize(("names", "digest"), RELEASED_TEXTS.items())
def test_descriptors_are_identified_as_they_were_released(names, digest):
    assert sha256(identity_text(names).encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize("model_id", RELEASED_IDS)
def test_other_wording_of_a_licence_is_shown_and_orphans_no_model(model_id, monkeypatch):
    reworded = [replace(network, terms="Other words") for network in NETWORKS]
    monkeypatch.setattr(descriptors, "NETWORKS", reworded)
    matcher = BUILTIN[model_id]()
    assert matcher.reduction_id == RELEASED_IDS[model_id]
    assert "Other words" in [each["terms"] for each in matcher.provenance["weights"].values()]


def test_other_weights_make_a_model_incompatible(monkeypatch):
    changed = [replace(network, sha256="0" * 64) for network in NETWORKS]
    monkeypatch.setattr(descriptors, "NETWORKS", changed)
    with pytest.raises(IncompatibleModelError, match="network weights"):
        BUILTIN["generic-1"]()


def test_an_embedder_is_shown_with_its_hash_and_terms():
    shown = {"embedder": {"sha256": "ab" * 32, "terms": "The operator's own"}}
    assert provenance([EMBEDDER]) == {"cues": {EMBEDDER: 1}, "weights": shown}

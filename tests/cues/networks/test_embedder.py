import numpy as np
import onnx
import pytest

from reidserve.cues.descriptors import embedder_name
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.errors import WeightsUnavailableError
from reidserve.matching.learning.training import train
from reidserve.matching.presets import preset
from reidserve.matching.saving import load, save
from tests.drawn import drawn_dataset


def mean_colour_net(path, shape="n,3,h,w"):
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        net (float[{shape}] images) => (float[n,3,1,1] means)
        {{ means = GlobalAveragePool(images) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def embed(path, crops):
    name = embedder_name(path)
    return Extractor(Sources(embedder=path)).extract(crops, len(crops), [name])[name]


@pytest.mark.parametrize("shape", ["n,3,h,w", "1,3,64,32", "2,3,256,128"])
def test_the_net_gets_standardised_rgb_in_any_batch_size(tmp_path, shape):
    colours = np.array([[255, 0, 0], [0, 255, 0], [10, 20, 30]], np.uint8)
    means = embed(
        mean_colour_net(tmp_path / "net.onnx", shape), [np.tile(c, (40, 20, 1)) for c in colours]
    )
    expected = (colours / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(means, expected, atol=2e-3)


def test_a_file_that_is_no_such_net_is_refused(tmp_path):
    (tmp_path / "net.onnx").write_text("not a network")
    with pytest.raises(WeightsUnavailableError, match="single float32 input"):
        embed(tmp_path / "net.onnx", drawn_dataset(1).crops)


def test_a_model_trained_with_an_embedder_needs_that_very_file(tmp_path):
    sources, dataset = Sources(embedder=mean_colour_net(tmp_path / "net.onnx")), drawn_dataset(5)
    extractor = Extractor(sources)
    matcher = load(save(train(dataset, preset("default", sources), extractor).matcher))
    assert "embedder" in matcher.ranker.members
    assert np.isfinite(matcher.describe(dataset.crops[:1], extractor)).all()
    for other in (None, mean_colour_net(tmp_path / "other.onnx", "1,3,64,32")):
        with pytest.raises(WeightsUnavailableError, match="Set REID_EMBEDDER to that file"):
            matcher.describe(dataset.crops[:1], Extractor(Sources(embedder=other)))

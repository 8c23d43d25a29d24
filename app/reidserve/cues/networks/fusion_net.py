"""The Feature Fusion Net (paper 3.3.4) as a cue. `nets.fusion_net` describes it."""

import numpy as np

from reidserve.arrays import Floats
from reidserve.cues.handcrafted.elf16 import elf16
from reidserve.cues.networks import heads
from reidserve.cues.networks.definition import Inputs, Run, Tensors, Weights
from reidserve.cues.networks.operations import Do, Value, convolution, norm_parameters
from reidserve.cues.networks.pixels import network_input
from reidserve.cues.networks.runtime import compiled
from reidserve.imaging.geometry import resize

SIZE = (192, 96)
MIRROR_SIZE = (256, 128)


def _trunk(do: Do, x: Value, tensors: Tensors) -> Value:
    """ResNet-18's last feature map, (images, 512, height / 16, width / 16)."""

    def layer(x: Value, name: str, norm: str, stride: int = 1) -> Value:
        x = convolution(do, x, tensors[f"{name}.weight"], stride)
        if f"{norm}.running_mean" in tensors:
            return do("BatchNormalization", x, *norm_parameters(tensors, norm))
        return do("InstanceNormalization", x, tensors[f"{norm}.weight"], tensors[f"{norm}.bias"])

    x = layer(x, "trunk.conv1", "trunk.bn1", 2)
    x = do("Relu", do("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    for number, stride in enumerate((1, 1, 2, 1, 2, 1, 1, 1)):
        block = f"trunk.layer{number // 2 + 1}.{number % 2}"
        branch = do("Relu", layer(x, f"{block}.conv1", f"{block}.bn1", stride))
        branch = layer(branch, f"{block}.conv2", f"{block}.bn2")
        if f"{block}.downsample.0.weight" in tensors:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = do("Relu", do("Add", branch, x))
    return x


def load(weights: Weights) -> Run:
    """A network whose `embedding` is the mean of a crop's and of a larger mirror image's."""
    trunk = compiled(
        weights, lambda do, x: _trunk(do, x, weights.tensors()), (3, "rows", "columns")
    )
    tensors = weights.tensors(("elf.", "heads."))

    def embed(images: Floats, branch: Floats) -> Floats:
        # Generalised-mean pooling with exponent 3, by stripe and then over the stripes.
        maps = trunk(images)
        cubes = (maps * maps * maps).reshape(*maps.shape[:2], heads.STRIPES, -1).mean(axis=3) + 1e-6
        return heads.embedding(tensors, np.cbrt(cubes.mean(axis=2)), np.cbrt(cubes).mT, branch)

    def run(inputs: Inputs) -> dict[str, Floats]:
        crops = [resize(crop, *SIZE) for crop in inputs.crops]
        branch = np.maximum(heads.dense(np.sqrt(elf16(crops)), tensors, "elf.0"), 0)
        views = network_input(crops, *SIZE), network_input(inputs.crops, *MIRROR_SIZE)[..., ::-1]
        return {"embedding": heads.unit(embed(views[0], branch) + embed(views[1], branch))}

    return run

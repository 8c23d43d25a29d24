"""The table of networks.

Rows are only ever added. Stored models name a network by its id and hash, so other weights are
another row, and both can serve side by side.
"""

from reidserve.cues.networks import ddn, embedder, fusion_net, pooling
from reidserve.cues.networks.definition import Network, Output
from reidserve.cues.networks.weights import dinov2_file, embedder_file, shipped
from reidserve.resources import MODELS

MARKET_IMAGES = MODELS / "seen_images.npy"

DDN = Network(
    "ddn",
    "5dfa3728076997a9993b9d374f10e0b448326fdc4fabd4ced5ece2d3332fe155",
    "Apache-2.0",
    shipped("ddn.safetensors"),
    ddn.load,
    outputs={},
)
DINOV2 = Network(
    "dinov2-small",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "Apache-2.0",
    dinov2_file,
    pooling.load_plain,
    outputs={"bands": Output(pooling.BANDS, masked=True, descriptor="dinov2")},
)
FUSION_NET = Network(
    "fusion_net",
    "f624019c0cd7500bbce52ba736412950032d891fae8b966118fc7aca347c5d61",
    "Research only: trained on Market-1501",
    shipped("fusion_net.safetensors"),
    fusion_net.load,
    outputs={"embedding": Output(3, descriptor="fusion")},
    research_only=True,
    seen_images=MARKET_IMAGES,
    torch_class="reidserve.nets.fusion_net:FusionNet",
)
ADAPTED_DINOV2 = Network(
    "adapted_dinov2",
    "0c5151559b1ae37a82af3d56d02ae0c04a8da64a333bd06dc2e0c87e6c5298e4",
    "Research only: trained on Market-1501",
    shipped("adapted_dinov2.safetensors"),
    pooling.load_adapted,
    outputs={
        "bands": Output(pooling.BANDS, masked=True, descriptor="adapted_bands"),
        "embedding": Output(3, descriptor="adapted_embedding"),
    },
    base=DINOV2,
    research_only=True,
    seen_images=MARKET_IMAGES,
    torch_class="reidserve.nets.adapted_dinov2:AdaptedDinov2",
)

NETWORKS = [DDN, DINOV2, FUSION_NET, ADAPTED_DINOV2]

EMBEDDER_PREFIX = "embedder:"


def operators_embedder(sha256: str) -> Network:
    """The row for an operator's own ONNX file. Its descriptor's name holds the file's hash."""
    outputs = {"embedding": Output(descriptor=EMBEDDER_PREFIX + sha256)}
    return Network("embedder", sha256, "The operator's own", embedder_file, embedder.load, outputs)

"""The table of networks.

Rows are only ever added. Stored models name a network by its id and hash, so other weights are
another row, and both can serve side by side.
"""

from reidserve.cues.networks import ddn, embedder, fusion_net, person_transformer, pooling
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


def _transformer(
    name: str, sha256: str, tokens: dict[str, Output], has_seen_market: bool
) -> Network:
    return Network(
        name,
        sha256,
        "Research only: trained on Market-1501" if has_seen_market else "Apache-2.0",
        shipped(f"{name}.safetensors"),
        person_transformer.load,
        outputs=tokens | {"embedding": Output(3)},
        research_only=has_seen_market,
        seen_images=MARKET_IMAGES if has_seen_market else None,
        torch_class="reidserve.nets.person_transformer:PersonTransformer",
    )


TRANSFORMER = _transformer(
    "transformer-1",
    "6af878419e43106f6df64cfc661dd2ce77fbfc4db72d8adf9b9445b12619f0aa",
    {"rows": Output(16), "bands": Output(pooling.BANDS, masked=True)},
    has_seen_market=True,
)
FAST_TRANSFORMER = _transformer(
    "fast-transformer-1",
    "2a58c4a4bd640fd5d95e7fab2ac160343c8c4b11eafba3a3480e68b78ee7d56d",
    {"rows": Output(8)},
    has_seen_market=True,
)
APACHE_TRANSFORMER = _transformer(
    "apache-transformer-1",
    "50dde2ce11d0c71ebb3282583f742ffb65a8f17cad4a27e753d0d7c257884b54",
    {"rows": Output(12)},
    has_seen_market=False,
)

NETWORKS = [DDN, DINOV2, FUSION_NET, ADAPTED_DINOV2]
NETWORKS += [TRANSFORMER, FAST_TRANSFORMER, APACHE_TRANSFORMER]

EMBEDDER_PREFIX = "embedder:"


def operators_embedder(sha256: str) -> Network:
    """The row for an operator's own ONNX file. Its descriptor's name holds the file's hash."""
    outputs = {"embedding": Output(descriptor=EMBEDDER_PREFIX + sha256)}
    return Network("embedder", sha256, "The operator's own", embedder_file, embedder.load, outputs)

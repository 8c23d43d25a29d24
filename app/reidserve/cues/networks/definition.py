"""What a row of the table of networks says, and what its functions take and give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.weights import Locate

Tensors = Mapping[str, NDArray[Any]]

STEP = ".step"
"""A file may hold a matrix in bytes. Its name with this ending then holds each row's factor."""


class Inputs(Protocol):
    """What a network may read of a batch."""

    @property
    def crops(self) -> Sequence[Pixels]:
        """RGB crops, each of its own size."""

    @property
    def masks(self) -> Floats:
        """(images, 128, 48): the probability that a pixel shows the person."""


Run = Callable[[Inputs], Mapping[str, Floats]]
"""A loaded network. It gives each of its outputs by name, and is safe to share between threads."""


@dataclass(frozen=True, eq=False)
class NetWeights:
    """A model's fine-tuned network as it is stored, with its matrices in half precision."""

    name: str
    """The id of the network whose weights these replace."""
    tensors: Tensors


@dataclass(frozen=True)
class Weights:
    """What a network is loaded from. The files have been checked against their hashes."""

    network: "Network"
    file: Path
    base: "Weights | None"
    tuned: Tensors | None
    """Fine-tuned tensors, which replace the file's."""

    def tensors(self, prefixes: tuple[str, ...] = ("",)) -> dict[str, Floats]:
        """The tensors whose names begin so, in single precision: fine-tuned, or else the file's."""
        file = safe_open(self.file, "numpy")
        names = [name for name in file.offset_keys() if name.startswith(prefixes)]
        tensors = {name: file.get_tensor(name) for name in names}
        for name in [name for name in names if tensors[name].dtype == np.int8]:
            tensors[name] = tensors[name] * tensors.pop(name + STEP)
        if self.tuned is not None:
            tensors = {n: self.tuned[n].reshape(tensors[n].shape) for n in tensors}
        return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


@dataclass(frozen=True)
class Output:
    """An output of a network that serves as a descriptor, (images, numbers)."""

    rows: int = 1
    """How many equal runs of its numbers describe bands from head to feet, or the net's heads."""
    masked: bool = False
    """Whether it depends on `Inputs.masks`."""
    version: int = 1
    descriptor: str | None = None
    """The descriptor's name, where stored models know it by another than `network/output`."""


@dataclass(frozen=True)
class Network:
    """One set of weights, and how to use it."""

    id: str
    sha256: str
    terms: str = field(compare=False)
    """Its licence in words, which is shown to users and identifies nothing."""
    locate: Locate = field(compare=False)
    load: Callable[[Weights], Run] = field(compare=False)
    outputs: Mapping[str, Output] = field(compare=False)
    base: "Network | None" = None
    """The network that these weights adapt."""
    research_only: bool = False
    seen_images: Path | None = None
    """A `.npy` file of the `fingerprints` of the images that it was trained on."""
    torch_class: str | None = None
    """`module:Class` of its `PersonNet`, if it can be fine-tuned."""

    @property
    def lineage(self) -> tuple["Network", ...]:
        """This network, then those that it builds on."""
        return self, *(self.base.lineage if self.base else ())

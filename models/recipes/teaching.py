"""Training a transformer on made-up people, by their labels and from a teacher."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from made_up_people import Batch, MadeUpPeople
from reidserve.cues.networks.person_transformer import stages
from reidserve.nets.cuda import mixed_precision
from reidserve.nets.person_transformer import PersonTransformer
from reidserve.nets.training import Schedule, optimiser_for


@dataclass(frozen=True)
class Aims:
    """The weights of the losses."""

    people: float = 1
    """Each image is nearer to its person's other shots than to any stranger."""
    embedding: float = 0
    """The embedding is the one that the teacher gives the clean image."""
    rows: float = 0
    """So are the tokens of each stage, row by row."""


def tokens_of(net: PersonTransformer, images: Tensor) -> list[Tensor]:
    """`net.tokens` for (images, 3, height, width) from 0 to 1."""
    resized = functional.interpolate(images, net.SIZE, mode="bilinear")
    with mixed_precision():
        return net.tokens(255 * resized.permute(0, 2, 3, 1))


def _person_shares(net: PersonTransformer, masks: Tensor) -> Tensor:
    """(images, rows, columns): each cell's share of the person in its row."""
    weights = functional.adaptive_avg_pool2d(masks, net.grid)[:, 0] + 0.02
    return weights / weights.sum(dim=2, keepdim=True)


def _rows(net: PersonTransformer, tokens: Sequence[Tensor], masks: Tensor) -> Tensor:
    """(images, stages × channels, rows), less the batch's mean."""
    cells = net.cells(torch.cat([sum(stage) for stage in stages(tokens)], dim=2))
    rows = torch.einsum("iyxc,iyx->icy", cells, _person_shares(net, masks))
    return rows - rows.mean(dim=0)


def _people_loss(feature: Tensor, people: Tensor) -> Tensor:
    logits, same = 14 * feature @ feature.T, people[:, None] == people
    strangers = logits.masked_fill(same, -torch.inf).logsumexp(dim=1, keepdim=True)
    return functional.softplus(strangers - logits + 1)[same.clone().fill_diagonal_(False)].mean()


def _losses(
    net: PersonTransformer, batch: Batch, aims: Aims, teacher: PersonTransformer | None
) -> Tensor:
    tokens = tokens_of(net, batch.images)
    feature = net.embedded(tokens[-1]).feature()
    attention = (net.cells(tokens[-1]).detach() @ net.attention).log_softmax(dim=2)
    losses = [
        -4 * (_person_shares(net, batch.masks) * attention).sum(dim=2).mean(),
        aims.people * _people_loss(feature, batch.people),
    ]
    if teacher:
        with torch.no_grad():
            taught = tokens_of(teacher, batch.clean)
            embedding = teacher.embedded(taught[-1]).feature()
            rows = _rows(teacher, taught, batch.masks)
            rows = functional.interpolate(rows, net.grid[0], mode="linear")
        likeness = functional.cosine_similarity(_rows(net, tokens, batch.masks), rows)
        losses.append(aims.embedding * (1 - (feature * embedding).sum(dim=1)).mean())
        losses.append(aims.rows * (1 - likeness).mean())
    return torch.stack(losses)


def rounds(
    net: PersonTransformer,
    people: MadeUpPeople,
    aims: Aims,
    schedule: Schedule,
    teacher: PersonTransformer | None = None,
) -> Iterator[Tensor]:
    """Train, giving each round's mean losses: the attention's, and then those of `aims`.

    A pupil's heads keep their teacher's statistics, since a batch of look-alikes has other ones.
    """
    optimiser = optimiser_for(list(net.parameters()), schedule)
    for number in range(schedule.rounds):
        net.train(teacher is None)
        total = torch.zeros(())
        for done in range(1, schedule.steps + 1):
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate(number + done / schedule.steps)
            losses = _losses(net, people(), aims, teacher)
            optimiser.zero_grad()
            losses.sum().backward()
            optimiser.step()
            total = total + losses.detach()
        net.eval()
        yield total / schedule.steps

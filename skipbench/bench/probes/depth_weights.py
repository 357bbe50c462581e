"""The weights with which a dense transformer's units read earlier outputs, or lanes."""

import torch
from torch import Tensor, nn

from skipbench.bench.probes.subject import Finding, Refused, Subject, heat
from skipbench.configs.probes import DepthWeights
from skipbench.models import Stream
from skipbench.models.joins.history import Average, SourceAttention
from skipbench.models.joins.lanes import Lanes


@torch.no_grad()
def measure(subject: Subject, spec: DepthWeights) -> Finding:
    rows: list[Tensor] = []

    def note(reader: nn.Module, arguments: tuple[Stream, ...]) -> None:
        stream = arguments[0]
        if isinstance(reader, Average):
            rows.append(
                torch.zeros(len(stream)).index_put((torch.tensor(reader.sources),), reader.weights.float().cpu())
            )
        elif isinstance(reader, SourceAttention):
            rows.append(reader.attention(stream).flatten(1).mean(1).float().cpu())
        elif isinstance(reader, Lanes):
            rows.append(reader.read_weights(stream).reshape(-1, len(stream)).mean(0).float().cpu())

    network = subject.frozen()
    for module in network.modules():
        if isinstance(module, Average | SourceAttention | Lanes):
            module.register_forward_pre_hook(note)
    network(subject.batch(spec.examples)[0])
    if not rows:
        raise Refused("it has no learned weights over depth or lanes")
    distant = torch.stack([1 - row.abs().max() / row.abs().sum() for row in rows]).mean()
    cells = nn.utils.rnn.pad_sequence(rows, padding_value=torch.nan)
    return Finding(
        {"distant": float(distant)}, [heat("mean weight", "reader, from input to output", "source or lane", cells)]
    )

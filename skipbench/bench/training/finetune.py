"""Starting a run from its parent's weights, at another resolution or with other labels."""

import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.families import ViT
from skipbench.models.tokens import token_grid

POSITIONS = "stem.position"


def inherit(network: nn.Module, entry: Entry, weights: dict[str, Tensor]) -> None:
    """Learned positions are resampled. The output layer starts afresh unless the labels are the same."""
    assert entry.parent
    own, parent, weights = network.state_dict(), entry.parent, dict(weights)
    if POSITIONS in weights and isinstance(parent.model, ViT) and isinstance(entry.model, ViT):
        old, new = token_grid(parent.model, parent.track.shape), token_grid(entry.model, entry.track.shape)
        if old != new and len(old) == len(new):
            mode = ("linear", "bicubic", "trilinear")[len(new) - 1]
            resampled = F.interpolate(weights[POSITIONS].T.unflatten(1, old)[None], new, mode=mode)
            weights[POSITIONS] = resampled[0].flatten(1).T
    if _labels(parent) != _labels(entry):
        output_layer = [name for name, _ in network.named_parameters()][-1].rpartition(".")[0]
        weights |= {name: tensor for name, tensor in own.items() if name.rpartition(".")[0] == output_layer}
    for name, tensor in own.items():
        if name not in weights or weights[name].shape != tensor.shape:
            raise SkipbenchError(f"{entry.name} cannot start from {parent.name}: they differ in the layer {name}")
    network.load_state_dict({name: weights[name] for name in own})


def _labels(entry: Entry) -> tuple[object, ...]:
    track = entry.track
    return track.data.kind, getattr(track.data, "fingerprint", None), track.task.kind, track.shape.upscale

"""A trained ResNet, rewritten exactly as a plain net: extra channels carry each skip through the block's two layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.bench.training.cost import count_parameters
from skipbench.configs.families import ResNet
from skipbench.configs.metrics import METRICS
from skipbench.configs.probes import Rewrite

CHECKS = 5


def _folded(conv: Any, norm: Any) -> tuple[Tensor, Tensor]:
    if isinstance(norm, nn.Identity):
        return conv.weight, conv.bias
    return fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )


def _layer(like: Any, weight: Tensor, bias: Tensor) -> list[nn.Module]:
    conv = type(like)(weight.shape[1], len(weight), 3, like.stride, 1).to(weight)
    conv.weight.copy_(weight)
    conv.bias.copy_(bias)
    return [conv, nn.ReLU()]


@torch.no_grad()
def as_plain(resnet: Any) -> nn.Sequential:
    """The stream comes out of a ReLU, so another ReLU leaves its copy unchanged. Norms fold into the convolutions."""
    layers = _layer(resnet.stem[0], *_folded(*resnet.stem[:2]))
    for unit in resnet.body[0].units:
        branch = unit.branch
        first, first_bias = _folded(branch.conv1, branch.then1[0])
        second, second_bias = _folded(branch.conv2, branch.then2[0])
        width, reads, *kernel = first.shape
        copy = nn.init.dirac_(first.new_empty(reads, reads, *kernel))
        paste, start = first.new_zeros(width, reads, *kernel), (width - reads) // 2
        paste[start : start + reads] = copy
        layers += _layer(branch.conv1, torch.cat([first, copy]), torch.cat([first_bias, first_bias.new_zeros(reads)]))
        layers += _layer(branch.conv2, torch.cat([second, paste], 1), second_bias)
    return nn.Sequential(*layers, resnet.head)


def measure(subject: Subject, spec: Rewrite) -> Finding:
    task, model = subject.task, subject.task.entry.model
    wanted = {"block": "basic", "order": "original", "shortcut": "A"}
    fits = isinstance(model, ResNet) and model.short.kind == "add" and model.norm in ("batch", "none")
    if not fits or any(getattr(model, key) != value for key, value in wanted.items()):
        raise Refused("the rewrite is for He 2015's ResNet: basic blocks, shortcut A, add, and BatchNorm or no norm")
    resnet, inputs, batches = subject.frozen(), subject.batch(64)[0], subject.held_out(spec.examples)
    task.network = plain = as_plain(resnet)
    with torch.no_grad():
        error = float((plain(inputs) - resnet(inputs)).abs().max())
    optimizer = torch.optim.SGD(plain.parameters(), spec.learning_rate, momentum=0.9)
    scores = {0: subject.score(batches)}
    for step in range(1, spec.steps + 1):
        optimizer.zero_grad()
        task.training_loss(subject.data.train_batch(task.entry.steps + step)).backward()
        optimizer.step()
        if step % max(1, spec.steps // CHECKS) == 0 or step == spec.steps:
            scores[step] = subject.score(batches)
    values = {
        "error": error,
        "width": count_parameters(plain) / count_parameters(resnet),
        "gain": scores[spec.steps] - scores[0],
    }
    label = f"held-out {METRICS[task.entry.track.task.scores[0]].label} of the plain rewrite"
    return Finding(values, [lines("further steps, without skips or norms", label, scores, {"": list(scores.values())})])

"""The stock baseline's networks, as a tutorial would take them from torchvision and MONAI."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision import models

from skipbench.configs import families, joins
from skipbench.configs.entries import Entry
from skipbench.configs.tracks import Shape
from skipbench.models import build_network
lazy from skipbench.bench.training.monai_parts import nets


def stock_network(entry: Entry) -> tuple[nn.Module, str]:
    """The network, and where it is from. Without a counterpart it is skipbench's own, in the default layout."""
    shape = entry.track.shape
    model: Any = entry.model
    match model, shape.head:
        case families.ResNet(block="basic", short=joins.Add()), "label":
            return _resnet(model, shape), "torchvision"
        case families.DenseNet(block="bc", short=joins.Concat()), "label":
            return _densenet(model, shape), "torchvision"
        case families.ViT(short=joins.Add(), long=joins.NoJoin() | joins.DepthAverage()), "label":
            return _vit(model, shape), "torchvision"
        case families.UNet(long=joins.Concat()), "mask":
            return _unet(model, shape), "MONAI"
        case families.HighResNet(short=joins.Add()), "mask":
            return _highresnet(model, shape), "MONAI"
    return build_network(model, shape), "skipbench"


def _resnet(model: families.ResNet, shape: Shape) -> nn.Module:
    layers = [nn.Conv2d(3, model.width, 3, 1, 1, bias=False), nn.BatchNorm2d(model.width), nn.ReLU(inplace=True)]
    reads = model.width
    for width in (model.width * factor for factor in (1, 2, 4) for _ in range((model.depth - 2) // 6)):
        down = nn.Sequential(nn.Conv2d(reads, width, 1, 2, bias=False), nn.BatchNorm2d(width))
        layers.append(models.resnet.BasicBlock(reads, width, width // reads, down if width > reads else None))
        reads = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(reads, shape.outputs))


def _densenet(model: families.DenseNet, shape: Shape) -> nn.Module:
    network = models.DenseNet(model.growth, ((model.depth - 4) // 6,) * 3, 2 * model.growth, num_classes=shape.outputs)
    network.features.conv0 = nn.Conv2d(3, 2 * model.growth, 3, 1, 1, bias=False)
    network.features.norm0 = network.features.relu0 = network.features.pool0 = nn.Identity()
    return network


def _vit(model: families.ViT, shape: Shape) -> nn.Module:
    sizes = shape.grid[0], model.patch, model.depth, model.heads, model.width, model.width * model.mlp_ratio
    network = models.VisionTransformer(*sizes, num_classes=shape.outputs)
    if model.long.kind == "depth-average":
        network.encoder.layers = DepthAveraged(network.encoder.layers)
    return network


class DepthAveraged(nn.Module):
    def __init__(self, blocks: nn.Sequential) -> None:
        super().__init__()
        self.blocks = blocks
        self.weights = nn.ParameterList(torch.eye(index + 2)[-1] for index in range(len(blocks)))

    def forward(self, x: Tensor) -> Tensor:
        outputs = [x]
        for block, weights in zip(self.blocks, self.weights, strict=True):
            outputs.append(block(x))
            x = torch.tensordot(weights, torch.stack(outputs), 1)
        return x


def _unet(model: families.UNet, shape: Shape) -> nn.Module:
    filters, strides = [model.width * 2**level for level in range(model.depth)], [1] + [2] * (model.depth - 1)
    return nets.DynUNet(3, shape.channels, shape.outputs, [3] * model.depth, strides, strides[1:], filters)


def _highresnet(model: families.HighResNet, shape: Shape) -> nn.Module:
    stages = [{"n_features": model.width * k, "kernels": (3, 3), "repeat": (model.depth - 2) // 6} for k in (1, 2, 4)]
    # MONAI's has one more 1 x 1 layer, which is kept as narrow as the output.
    ending = [{"n_features": shape.outputs, "kernel_size": 1}, {"kernel_size": 1}]
    layers: list[Any] = [{"n_features": model.width, "kernel_size": 3}, *stages, *ending]
    return nets.HighResNet(3, shape.channels, shape.outputs, layer_params=layers)

"""A model of one's own: an MLP whose skips are whatever the study's `model.short` says."""

import math

from torch import nn

from skipbench.configs.families import CustomModel
from skipbench.configs.tracks import Shape
from skipbench.models import Site, Stack, Unit, make_join


class DeepMlp(nn.Sequential):
    def __init__(self, spec: CustomModel, shape: Shape, depth: int = 12, width: int = 64) -> None:
        units = [
            Unit(
                nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU()),
                make_join(spec.short, Site(width, axis=-1, index=index, count=depth)),
            )
            for index in range(depth)
        ]
        inputs = shape.channels * math.prod(shape.grid)
        super().__init__(nn.Flatten(), nn.Linear(inputs, width), Stack(units), nn.Linear(width, shape.outputs))

    def init_module(self, module: nn.Module) -> None:
        """Optional. With it, each layer starts from a seed of its own name, so arms stay paired whatever differs."""
        if isinstance(module, nn.Linear):
            module.reset_parameters()

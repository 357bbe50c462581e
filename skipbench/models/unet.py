"""U-Net (Ronneberger 2015), with nnU-Net's strided and transposed convolutions."""

from torch import nn

from skipbench.configs.families import UNet
from skipbench.configs.tracks import Shape
from skipbench.models.blocks import growing_stack
from skipbench.models.layers import Parts
from skipbench.models.ushape import UShape


def build_unet(spec: UNet, shape: Shape) -> UShape:
    """A block is C N R to the level's width, then `units` more C N R, each under the short join."""
    parts = Parts(spec, shape)

    def make_block(reads: int, level: int, encodes: bool) -> tuple[nn.Module, int]:
        width = spec.width * 2**level

        def layers(reads: int, stride: int = 1) -> list[nn.Module]:
            return [parts.conv(reads, width, 3, stride), *parts.activate(width)]

        stack, out = growing_stack(parts, width, width, spec.units, layers)
        return nn.Sequential(*layers(reads, 2 if encodes and level else 1), stack), out

    return UShape(spec, parts, spec.depth, make_block)

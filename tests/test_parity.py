"""With copied weights, outputs and gradients equal those of torchvision and timm."""

import pytest
import torch
from timm.models import vision_transformer
from torch import nn
from torchvision.models import densenet, resnet

from skipbench.configs.families import DenseNet, ResNet, ViT
from skipbench.configs.tracks import Shape
from skipbench.models import Stack, build_network

SHAPE = Shape(3, (8, 8), 5)


def assert_same(ours, theirs, shape, pairs=None):
    ours, theirs = ours.double(), theirs.double()
    pairs = pairs or list(zip(ours.parameters(), theirs.parameters(), strict=True))
    torch.manual_seed(0)
    for mine, other in pairs:
        nn.init.normal_(mine, std=0.3)
        other.data.copy_(mine.reshape(other.shape))
    inputs, found = torch.randn(shape, dtype=torch.float64, requires_grad=True), []
    for network, parameters in zip((ours, theirs), zip(*pairs, strict=True), strict=True):
        output = network(inputs)
        found.append(
            [output, *(each.flatten() for each in torch.autograd.grad(output.sin().sum(), [inputs, *parameters]))]
        )
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    ("block", "depth", "kind"), [("basic", 14, resnet.BasicBlock), ("bottleneck", 20, resnet.Bottleneck)]
)
def test_residual_blocks(block, depth, kind):
    units = build_network(ResNet(block=block, depth=depth, width=4, shortcut="B"), SHAPE).body[0].units
    reads, width = 4 * kind.expansion, 8 * kind.expansion
    assert_same(Stack(units[1:2]), kind(reads, 4), (3, reads, 8, 8))
    down = nn.Sequential(nn.Conv2d(reads, width, 1, 2, bias=False), nn.BatchNorm2d(width))
    assert_same(Stack(units[2:3]), kind(reads, 8, 2, down), (3, reads, 8, 8))


def test_dense_block_and_transition():
    body = build_network(DenseNet(block="bc", depth=22, growth=4), SHAPE).body
    theirs = nn.Sequential(densenet._DenseBlock(3, 8, 4, 4, 0), densenet._Transition(20, 10))
    assert_same(nn.Sequential(*body[:2]), theirs, (3, 8, 8, 8))


def test_vit():
    ours = build_network(ViT(depth=2, width=12, heads=3, pool="token"), SHAPE)
    theirs = vision_transformer.VisionTransformer(
        8, 4, num_classes=5, embed_dim=12, depth=2, num_heads=3, mlp_ratio=2, no_embed_class=True
    )
    position, token, *rest = ours.parameters()
    assert_same(ours, theirs, (3, 3, 8, 8), list(zip([token, position, *rest], theirs.parameters(), strict=True)))


@pytest.mark.parametrize("tokens", [5, 300])
def test_parallel_block_with_either_attention_kernel(tokens):
    ours = build_network(ViT(depth=1, width=12, heads=3, parallel=2), SHAPE).body[0]
    theirs = vision_transformer.ParallelThingsBlock(
        12, 3, mlp_ratio=2, qkv_bias=True, norm_layer=lambda width, **_: nn.LayerNorm(width, 1e-6)
    )
    assert_same(ours, theirs, (2, tokens, 12))

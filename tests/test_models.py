import pytest
import torch
import torch.nn.functional as F
from torch import nn

import skipbench
from skipbench.bench.matching import match_width, size
from skipbench.bench.training.cost import MemoryMeter
from skipbench.configs import families, files, joins
from skipbench.configs.tracks import Shape
from skipbench.models import Join, Merge, Site, build_network, make_join
from skipbench.models.layers import Unfold

PICTURES = Shape(3, (8, 8), 4)
SMALL = {
    "resnet": {"width": 4},
    "densenet": {"growth": 4, "norm": "batch"},
    "unet": {"width": 4, "depth": 2, "norm": "batch"},
    "highresnet": {"width": 4, "depth": 8},
    "vit": {"width": 24, "depth": 3},
}
SHALLOW = {("resnet", "basic"): 8, ("resnet", "bottleneck"): 11, ("densenet", "basic"): 10, ("densenet", "bc"): 16}
SUMS = ["none", "add", "rezero", "layerscale", "gate", "projection", "dropout", "forward-only", "backward-only"]


def small(model):
    depth = SHALLOW.get((model.family, getattr(model, "block", None)))
    depth = 1 if model.family == "vit" and families.skipless(model) else depth
    return model.replace(**SMALL[model.family] | ({"depth": depth} if depth else {}))


def variants():
    found = {name: small(skipbench.load_entry(name, "shapes").model) for name in files.bundled("model")}
    resnet, dense, unet, vit = (found[name] for name in ("resnet20", "densenet40", "unet", "vit"))
    changes = [
        *((resnet, {"short": kind}) for kind in [*SUMS, "low-pass", {"kind": "scaled", "skip": 0.5}]),
        *((resnet, {"order": order, "shortcut": "B"}) for order in families.Order.__args__),
        *((resnet, {"norm": norm}) for norm in ("instance", "group", "layer", "none")),
        (resnet, {"short": {"kind": "gate", "exclusive": False}, "stochastic_depth": 0.1, "dropout": 0.05}),
        (resnet, {"short": "none", "init": "identity", "deep_supervision": 1}),
        (dense, {"short": "add", "deep_supervision": 1}),
        (dense, {"short": {"kind": "concat", "span": 2}, "recompute": True}),
        (unet, {"short": "concat", "long": "gate", "deep_supervision": 1, "offload": True}),
        (unet, {"long": "low-pass"}),
        (vit, {"short": "layerscale", "parallel": 2, "stem": "hmlp", "pool": "token", "stochastic_depth": 0.1}),
        (vit, {"attention_skip": "gate", "mlp_skip": "none", "order": "post-norm", "position": "concat"}),
        (vit, {"short": "none", "init": "identity", "position_code": "sinusoidal", "deep_supervision": 1}),
        (vit, {"short": "hyper", "position": "none", "recompute": True}),
        (vit, {"short": {"kind": "depth-attention", "group": 2}}),
        (vit, {"long": {"kind": "depth-average", "dilation": 2, "period": 3}}),
        (vit, {"long": "fusion", "deep_supervision": 1}),
    ]
    found |= {f"{base.family}-{change}": base.replace(**change) for base, change in changes}
    return {model.model_dump_json(): (name, model) for name, model in reversed(found.items())}.values()


VARIANTS = [pytest.param(model, id=name) for name, model in variants()]


def batch(shape=PICTURES, count=8):
    random = torch.Generator().manual_seed(0)
    return torch.randn(count, shape.channels, *shape.grid, generator=random), torch.arange(count) % shape.outputs


def gradients(network, inputs):
    torch.manual_seed(0)
    output = network(inputs)
    output.square().sum().backward()
    return output, {name: p.grad for name, p in network.named_parameters()}


@pytest.mark.parametrize(
    ("name", "data", "parameters"),
    [
        ("resnet20", "cifar10", 269_722),
        ("resnet20-plain", "cifar10", 269_722),
        ("resnet110", "cifar10", 1_727_962),
        ("resnet110-plain", "cifar10", 1_727_962),
        ("resnet164", "cifar10", 1_703_258),
        ("densenet40", "cifar10", 1_019_722),
        ("densenet-bc100", "cifar10", 769_162),
        ("highresnet", "hippocampus", 803_702),
        ("highresnet-plain", "hippocampus", 803_702),
    ],
)
def test_parameter_counts_are_the_published_ones(name, data, parameters):
    assert size(skipbench.load_entry(name, data), "parameters") == parameters


def test_flops_are_twice_the_multiply_adds():
    convolutions = 32 * 32 * 9 * 16 * (3 + 6 * 16) + sum(
        s * s * 9 * w * (w // 2 + 5 * w) for s, w in ((16, 32), (8, 64))
    )
    assert skipbench.describe(skipbench.load_entry("resnet20", "cifar10")).flops == 2 * (convolutions + 640)


@pytest.mark.parametrize(
    ("name", "data"), [("densenet40", "cifar10"), ("densenet-bc100", "cifar10"), ("densenet3d", "hippocampus")]
)
def test_a_densenets_twin_has_the_matching_width(name, data):
    twin = skipbench.load_entry(f"{name}-plain", data)
    matched, ratio = match_width(twin, skipbench.load_entry(name, data), "parameters")
    assert matched == twin and ratio == pytest.approx(1, abs=0.03)


def test_matching_flops_keeps_whole_heads():
    entry, ratio = match_width(
        skipbench.load_entry("vit", "shapes"), skipbench.load_entry("resnet20", "shapes"), "flops"
    )
    assert entry.model.width % entry.model.heads == 0 and ratio == pytest.approx(1, abs=0.03)


def test_plain_always_means_skipless():
    for name in files.bundled("model"):
        assert families.skipless(skipbench.load_entry(name, "shapes").model) == name.endswith("-plain")


def test_every_join_has_a_class_and_is_among_the_variants():
    kinds = {spec.model_fields["kind"].default for spec in joins.JoinBase.__subclasses__()} - {"custom"}
    used = {getattr(each.values[0], place, joins.NoJoin()).kind for each in VARIANTS for place in ("short", "long")}
    assert kinds == set(Join.kinds) == used


@pytest.mark.parametrize("model", VARIANTS)
def test_each_variant_traces_as_one_graph_and_learns_with_every_parameter(model):
    network, (inputs, labels) = build_network(model, PICTURES), batch()
    torch._dynamo.reset()
    assert torch.compile(network, fullgraph=True, backend="eager")(inputs).shape == (8, 4)
    if any(isinstance(module, Join) and not module.true_gradient for module in network.modules()):
        return
    torch.manual_seed(0)
    optimizer, moved = torch.optim.Adam(network.parameters(), 5e-3), set()
    for step in range(300):
        optimizer.zero_grad()
        prediction, sides = network.supervised(inputs, heads=True)
        loss = F.cross_entropy(prediction, labels)
        (loss + sum(F.cross_entropy(side, labels) for side in sides)).backward()
        moved |= {name for name, p in network.named_parameters() if p.grad is not None and p.grad.any()}
        optimizer.step()
        if loss < 0.3 and step > 2:
            break
    assert loss < 0.3
    assert moved == {name for name, _ in network.named_parameters()}


@pytest.mark.parametrize(
    "family", [families.ResNet, families.DenseNet, families.UNet, families.HighResNet, families.ViT]
)
@pytest.mark.parametrize("grid", [(20,), (12, 20), (12, 8, 4)])
def test_each_family_gives_each_head_at_each_rank(family, grid):
    model = small(family()).replace(deep_supervision=1.0, **{"depth": 3} if family is families.UNet else {})
    for head, upscale in (("label", 1), ("mask", 1), ("image", 2)):
        shape = Shape(2, grid, 3, head, upscale)
        prediction, sides = build_network(model, shape).supervised(batch(shape, 2)[0], heads=True)
        wanted = (2, 3) if head == "label" else (2, 3, *(side * upscale for side in grid))
        assert sides and {each.shape for each in (prediction, *sides)} == {wanted}


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (families.ResNet(shortcut="B"), {"short": "none"}),
        (families.ResNet(), {"short": "gate", "deep_supervision": 1}),
        (families.UNet(long="add"), {"long": "none", "short": "projection"}),
        (families.ViT(), {"long": "u-shaped"}),
        (families.ViT(), {"short": "none"}),
    ],
)
def test_one_seed_pairs_the_weights_of_two_arms(model, change):
    first, second, reseeded = (
        build_network(each, PICTURES, seed).state_dict()
        for each, seed in ((model, 1), (model.replace(**change), 1), (model, 2))
    )
    shared = [name for name in first if name in second and first[name].ndim > 1]
    assert len(shared) >= 18
    assert all(
        torch.equal(first[name], second[name]) and not torch.equal(first[name], reseeded[name]) for name in shared
    )


@pytest.mark.parametrize(
    "change",
    [{"long": "depth-average"}, {"short": "hyper"}, {"short": {"kind": "hyper", "dynamic": True}}, {"short": "mhc"}],
)
def test_dense_transformers_start_as_the_ordinary_one(change):
    model, inputs = small(families.ViT()), batch()[0]
    torch.testing.assert_close(
        build_network(model.replace(**change), PICTURES)(inputs), build_network(model, PICTURES)(inputs)
    )


def test_depth_averaging_adds_the_papers_number_of_weights():
    counts = [
        sum(p.numel() for p in build_network(families.ViT(long=long), PICTURES).parameters())
        for long in ("none", "depth-average")
    ]
    assert counts[1] - counts[0] == 6 * (6 + 3) // 2


def test_mhc_mixes_by_a_doubly_stochastic_matrix():
    join = make_join(joins.ManifoldHyper(), Site(6, -1))
    torch.manual_seed(0)
    nn.init.normal_(join.mixing)
    nn.init.normal_(join.from_lanes)
    mix, _ = join.mix_and_write_weights(torch.randn(4, 2, 5, 6).unbind())
    for axis in (-1, -2):
        torch.testing.assert_close(mix.sum(axis), torch.ones(2, 5, 4), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("spec", "in_output", "in_gradient"),
    [(joins.Add(), 1, 1), (joins.NoJoin(), 0, 0), (joins.ForwardOnly(), 1, 0), (joins.BackwardOnly(), 0, 1)],
)
def test_one_way_skips_carry_one_of_value_and_gradient(spec, in_output, in_gradient):
    x = torch.randn(2, 3, requires_grad=True)
    (output,) = make_join(spec, Site(3))((x,), 2 * x)
    torch.testing.assert_close(output, (2 + in_output) * x)
    torch.testing.assert_close(torch.autograd.grad(output.sum(), x)[0], torch.full((2, 3), 2.0 + in_gradient))


def test_a_low_pass_skip_keeps_block_means_and_no_detail():
    detail = torch.tensor([1.0, -1.0]).repeat(1, 1, 4, 2)
    assert torch.equal(make_join(joins.LowPass(factor=2), Site(1))((detail + 3,), detail * 0)[0], detail * 0 + 3)


def test_without_skips_nothing_is_projected_or_held():
    network = build_network(families.ResNet(shortcut="B", short="none"), PICTURES)
    assert not any("shortcut" in name for name in network.state_dict())
    shape, peaks = Shape(1, (32, 32), 2, "mask"), {}
    for long in ("none", "add"):
        network, inputs = build_network(families.UNet(long=long), shape), batch(shape, 1)[0]
        live = []
        with torch.no_grad(), MemoryMeter(inputs.device) as meter:
            network.decoder[0].up.register_forward_pre_hook(lambda *_, live=live, meter=meter: live.append(meter.live))
            network(inputs)
        peaks[long] = live[0]
    assert peaks["add"] - peaks["none"] == 4 * (16 * 32**2 + 32 * 16**2 + 64 * 8**2)


@pytest.mark.parametrize(
    "model", [families.DenseNet(), families.ResNet(short="dropout"), families.UNet(), families.ViT()]
)
def test_memory_settings_leave_results_unchanged(model):
    model, inputs = small(model).replace(dropout=0.2), batch()[0]
    saving = model.replace(recompute=True, **{"offload": True} if hasattr(model, "offload") else {})
    networks = [build_network(each, PICTURES) for each in (model, saving)]
    torch.testing.assert_close(*[gradients(network, inputs) for network in networks])
    torch.testing.assert_close(*[network.state_dict() for network in networks], atol=0, rtol=0)


def test_recomputation_makes_a_densenets_memory_linear_in_depth():
    def held(layers, recompute):
        network = build_network(families.DenseNet(depth=4 + 3 * layers, recompute=recompute), PICTURES)
        with MemoryMeter(torch.device("cpu")) as meter:
            output = network(batch()[0])
        return meter.live - output.nbytes

    def bend(recompute):
        low, middle, high = (held(layers, recompute) for layers in (4, 8, 12))
        return (high - middle) / (middle - low)

    assert bend(True) == pytest.approx(1, abs=0.02)
    assert bend(False) > 1.3


def test_identity_initialisation_lets_a_signal_through_a_plain_net():
    for model in (families.ResNet(short="none", norm="none"), families.ViT(short="none", width=48, heads=1)):
        kept = {}
        for init in ("default", "identity"):
            network, seen = build_network(model.replace(init=init), Shape(3, (16, 16), 4)), []
            for merge in (module for module in network.modules() if isinstance(module, Merge)):
                merge.register_forward_hook(lambda _, __, stream, seen=seen: seen.append(stream[0].detach().flatten(1)))
            network(batch(Shape(3, (16, 16), 4))[0])
            kept[init] = F.cosine_similarity(seen[0], seen[2]).mean()
        assert kept["identity"] > 0.85 > 0.6 > kept["default"]


def test_unfold_is_pixel_shuffle():
    x = torch.randn(2, 12, 3, 5)
    assert torch.equal(Unfold(2)(x), F.pixel_shuffle(x, 2))

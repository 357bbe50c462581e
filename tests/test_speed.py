"""The fast paths give the slow paths' results. Their speed is for `skipbench speed` to measure."""

import json
import shutil

import pytest
import torch
import torch.nn.functional as F
from helpers import command, tiny, train_here
from torch.utils._python_dispatch import TorchDispatchMode

import skipbench
from skipbench.bench.speed import compare
from skipbench.bench.speed.stock_networks import stock_network
from skipbench.bench.training import compiling, graphs, hardware
from skipbench.bench.training.cost import count_flops
from skipbench.bench.training.tasks import build_task
from skipbench.bench.training.trial import TrialRun
from skipbench.datamodules.base import channels_last
from skipbench.models import build_network, kernels
from skipbench.models.layers import Conv3d


def draw(*shape):
    return channels_last(torch.randn(*shape, dtype=torch.float64)).requires_grad_()


KERNELS = {
    "concatenate": (
        lambda *pieces: kernels.concatenate(pieces, 1),
        lambda *pieces: torch.cat(pieces, 1),
        [(2, 3, 2, 2), (2, 1, 2, 2), (2, 2, 2, 2)],
    ),
    "sum by numbers": (
        lambda x, y, a, b: kernels.weighted_sum([x, y, x], [a, b, b]),
        lambda x, y, a, b: x * a + y * b + x * b,
        [(2, 3, 4), (2, 3, 4), (1,), (1,)],
    ),
    "sum by tokens": (
        lambda x, y, a, b: kernels.weighted_sum([x, y], [a, b]),
        lambda x, y, a, b: x * a + y * b,
        [(2, 3, 4), (2, 3, 4), (2, 3, 1), (2, 3, 1)],
    ),
    "instance norm": (
        kernels.instance_norm,
        lambda x, weight, bias: F.instance_norm(x.contiguous(), weight=weight, bias=bias),
        [(2, 3, 2, 3, 2), (3,), (3,)],
    ),
}


@pytest.mark.parametrize(("ours", "theirs", "shapes"), KERNELS.values(), ids=KERNELS)
def test_a_kernel_has_torchs_values_and_true_first_and_second_derivatives(ours, theirs, shapes):
    torch.manual_seed(0)
    inputs = [draw(*shape) for shape in shapes]
    torch.testing.assert_close(ours(*inputs), theirs(*inputs))
    assert torch.autograd.gradcheck(ours, inputs) and torch.autograd.gradgradcheck(ours, inputs)


@pytest.mark.parametrize("weights", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("grid", "dilation"),
    [((2, 3, 2), 1), ((3, 2, 5), 1), ((5, 7, 3), 1), ((4, 6, 6), 2), ((5, 7, 6), 2), ((12, 9, 13), 4)],
)
def test_bf16_gradients_of_thin_and_dilated_convolutions_agree_with_fp32(grid, dilation, weights):
    torch.manual_seed(0)
    conv = Conv3d(32, 32, 3, 1, dilation, dilation, bias=False).to(memory_format=torch.channels_last_3d)
    x = channels_last(torch.randn(2, 32, *grid)).requires_grad_()
    exact = torch.autograd.grad(conv(x).square().sum(), (conv.weight, x))
    with torch.autocast("cpu", torch.bfloat16, enabled=weights == torch.float32):
        output = conv.to(weights)(x.to(weights))
    rounded = torch.autograd.grad(output.float().square().sum(), (conv.weight, x))
    assert all((a - b).norm() < 0.02 * a.norm() for a, b in zip(exact, rounded, strict=True))


def flat_gradient(trial, dtype):
    trial.task.zero_grad()
    with hardware.autocast(dtype, "cpu"):
        loss = trial.task.training_loss(trial.batch)
    loss.backward()
    return torch.cat([parameter.grad.flatten() for parameter in trial.task.parameters()])


def round_like_bf16(network):
    """Rounds the weights and each layer's output, while every kernel stays fp32's."""
    for parameter in network.parameters():
        parameter.data = parameter.data.bfloat16().float()
    for layer in network.modules():
        if list(layer.parameters(recurse=False)):
            layer.register_forward_hook(lambda _, inputs, y: y.bfloat16().float() if torch.is_tensor(y) else y)


@pytest.mark.parametrize("model", [*compare.MODELS, "densenet3d", "vit-hyper", "vit-depth-attention"])
def test_each_familys_bf16_gradient_is_as_near_fp32s_as_rounding_allows(model):
    volumes = model.startswith(("unet", "highres", "densenet3d"))
    settings = {"track.task.patch": [16, 24, 16]} if volumes else {"recipe.batch": 8}
    data = "phantoms" if volumes else "shapes-tiny-sr2" if model == "srresnet" else "shapes"
    torch.manual_seed(0)
    trial = TrialRun(skipbench.load_entry(model, data, settings=settings), "cpu", "fp32")
    exact, fast = flat_gradient(trial, "fp32"), flat_gradient(trial, "bf16")
    round_like_bf16(trial.task.network)
    # Rounding flips ReLUs, so what it costs depends on the net: it is measured and not assumed.
    allowed = 2 * (flat_gradient(trial, "fp32") - exact).norm()
    print(model, float((fast - exact).norm() / exact.norm()), float(allowed / 2 / exact.norm()))
    assert (fast - exact).norm() < allowed


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.append((func.__name__, [each.stride() for each in args[:2] if torch.is_tensor(each)]))
        return func(*args, **(kwargs or {}))


def test_a_single_channel_still_asks_for_a_channels_last_output():
    assert channels_last(torch.zeros(2, 1, 3, 4, 5)).stride()[1] == 1


def test_gradients_reach_every_relu_with_their_channels_last():
    trial = TrialRun(tiny(), "cpu", "fp32")
    with Calls() as calls:
        trial.step()
    strides = [stride for name, both in calls.seen if name.startswith("threshold_backward") for stride in both]
    assert strides and all(stride[1] == 1 for stride in strides)


@pytest.mark.parametrize("model", compare.MODELS)
def test_the_stock_network_does_the_same_work(model):
    entry = compare.timed_entry(model, {"track.task.patch": [16, 16, 16]} if model[:4] in ("unet", "high") else {})
    shape = entry.track.shape
    # In eval mode torch's attention takes a fused path, which the counter cannot see into.
    torch.backends.mha.set_fastpath_enabled(False)
    ours, theirs = (count_flops(net, shape) for net in (build_network(entry.model, shape), stock_network(entry)[0]))
    assert theirs == pytest.approx(ours, rel=0.03)


def test_speed_times_all_four_ways():
    settings = ["--set=model.depth=8", "--set=model.width=2", "--set=recipe.batch=8"]
    done = command("speed", "resnet20", "--seconds=0.1", "--rounds=1", "--devices=cpu", "--json", *settings)
    (timing,) = json.loads(done.stdout)
    assert all(timing[name] > 0 for name in ("stock", "tuned_loop", "one_run", "study", "share_of_matmul_peak"))


@pytest.mark.parametrize(
    ("model", "data", "device", "pays"),
    [
        ("vit-hyper", "cifar10", "cpu", True),
        ("vit-hyper", "shapes-tiny", "cpu", False),
        ("vit-hyper", "cifar10", "cuda:0", False),
        ("vit", "cifar10", "cpu", False),
    ],
)
def test_compiling_is_the_default_only_where_it_was_seen_to_pay(model, data, device, pays):
    task = build_task(skipbench.load_entry(model, data))
    assert compiling.pays(task, device, count_flops(task.network, task.entry.track.shape)) == pays


LANES = {"model__depth": 1, "model__width": 12, "model__dropout": 0.2, "model__short": {"kind": "hyper", "lanes": 2}}


@pytest.mark.skipif(not shutil.which("g++"), reason="there is no C++ compiler")
def test_a_compiled_run_follows_the_eager_one():
    entry = tiny(5, "vit", **LANES)
    eager, compiled = train_here(entry, out="eager"), train_here(entry, compile=True)
    assert compiled.environment.compiled and not eager.environment.compiled
    assert dict(compiled.curves["loss"]) == pytest.approx(dict(eager.curves["loss"]), rel=1e-4)


def test_without_a_compiler_a_run_goes_on_eagerly_unless_compiling_was_asked_for(monkeypatch):
    def broken(*arguments, **options):
        def call(batch):
            raise RuntimeError("No working C++ compiler found")

        return call

    monkeypatch.setattr(torch, "compile", broken)
    monkeypatch.setattr(compiling, "FLOPS_THAT_PAY", 0)
    entry = tiny(2, "vit", **LANES)
    assert not train_here(entry).environment.compiled
    with pytest.raises(skipbench.SkipbenchError, match=r"--compile.*No working C\+\+ compiler"):
        train_here(entry, out="asked", compile=True)


@pytest.mark.parametrize(
    ("grid", "size", "mode"), [((3, 5), (12, 10), "bilinear"), ((2, 1, 3), (8, 4, 7), "trilinear")]
)
def test_resizing_by_matrix_products_is_linear_interpolation(grid, size, mode):
    x = torch.randn(2, 3, *grid, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(kernels.resize_linearly(x, size), torch.nn.functional.interpolate(x, size, mode=mode))


@pytest.mark.parametrize("settings", [{}, {"recipe__precision": "bf16", "recipe__norm_group": 8}])
def test_lightning_steps_on_the_gradients_that_a_graph_leaves(settings, monkeypatch):
    """A function stands in for the CUDA graph, so this needs no GPU."""
    steps = []

    def record(task, batch, dtype):
        def replay(batch):
            steps.append(task.step)
            task.zero_grad()
            return task.both_passes(batch, dtype)

        return replay

    eager = train_here(tiny(3, **settings), out="eager")
    monkeypatch.setattr(graphs, "suits", lambda *_: True)
    monkeypatch.setattr(graphs, "Graph", record)
    assert train_here(tiny(3, **settings), out="graphed").weights_sha256 == eager.weights_sha256
    assert steps == [0, 1, 2]


def test_processors_of_one_name_are_told_apart():
    listing = "processor\t: 0\ncpu family\t: {}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\npower management:\n"
    older, newer = (hardware.processor_name(listing.format(family)) for family in (23, 25))
    assert older.startswith("AMD EPYC (") and older.endswith(", family 23 model 1)") and newer != older
    assert "family" not in hardware.processor_name("processor\t: 0\nCPU part\t: 0xd0c\n")

"""Each probe against an answer that is known another way."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import QUIET, TINY_DATA, claim, study_file, tiny, tiny_unet, train_here
from torch import nn

import skipbench
from skipbench.bench.jobs import Job, Placement
from skipbench.bench.probes import at_loss, boundary, cka, collapse, linear, rewrite, rounding, surface
from skipbench.bench.probes.memory import SkipMeter
from skipbench.bench.probes.runner import measure, replay
from skipbench.bench.probes.subject import Refused, Subject
from skipbench.bench.report.store import Store
from skipbench.bench.training import checkpoints
from skipbench.bench.training.tasks import load_data
from skipbench.configs import families, joins, probes
from skipbench.configs.tracks import Shape
from skipbench.models import Site, Stack, Unit, build_network, make_join

VIT = {"model": "vit", "model__width": 12, "model__depth": 2}


def subject_of(entry, network=None, trained=False):
    task = skipbench.build_task(entry)
    if trained:
        train_here(entry)
        task.network.load_state_dict(checkpoints.load(next(Path("runs/weights").iterdir()))["network"])
    task.network = network or task.network
    return Subject(task, load_data(entry, 0, None, "cpu"), untrained=not trained)


def linear_net(gain, depth=4, join=None):
    """Each unit is x + gain x."""
    units = [Unit(nn.Conv2d(3, 3, 1, bias=False), make_join(join or joins.Add(), Site(3))) for _ in range(depth)]
    for unit in units:
        nn.init.dirac_(unit.branch.weight).data.mul_(gain)
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 3, 1), Stack(units), nn.Flatten(), nn.Linear(192, 10))


def series(finding, panel, name=""):
    return np.array(next(line.y for line in finding.panels[panel].lines if line.name == name), float)


def test_gradients_of_a_linear_net():
    found = measure(subject_of(tiny(), linear_net(0.5)), probes.Gradients())
    skip, branch = series(found, 1, "through the skip"), series(found, 1, "through the branch")
    assert branch == pytest.approx(0.5 * skip, rel=1e-3) and skip[:-1] == pytest.approx(1.5 * skip[1:], rel=1e-3)
    assert found.values["skip_share"] == pytest.approx(2 / 3, rel=1e-4)
    assert (
        measure(subject_of(tiny(), linear_net(0.5, join=joins.ForwardOnly())), probes.Gradients()).values["skip_share"]
        == 0
    )


def test_sizes_and_paths_of_a_linear_net():
    assert measure(subject_of(tiny(), linear_net(0.25)), probes.Sizes()).values["skip_over_branch"] == pytest.approx(4)
    found = measure(subject_of(tiny(), linear_net(0.25)), probes.Paths())
    binomial = [math.comb(4, k) * 0.2**k * 0.8 ** (4 - k) for k in range(5)]
    assert series(found, 1, "of the gradient") == pytest.approx(binomial, rel=1e-3)
    assert found.values["length"] == pytest.approx(0.2, rel=1e-3)


def test_a_linear_nets_gradient_does_not_shatter_and_a_deep_plain_nets_does():
    assert measure(subject_of(tiny(), linear_net(0.5)), probes.Shattering()).values["similarity"] == pytest.approx(1)
    assert (
        measure(subject_of(tiny(model__depth=56, model__short="none")), probes.Shattering()).values["similarity"] < 0.5
    )


def test_rounding_counts_underflow_and_swallowed_updates():
    weight, gradient = torch.ones(4, dtype=torch.float64), torch.tensor([0, 1e-9, 1e-5, 1], dtype=torch.float64)
    assert [rounding.lost(weight, gradient, 0.1, dtype) for dtype in rounding.DTYPES.values()] == [
        (1, 2, 3),
        (0, 2, 3),
        (0, 1, 3),
        (0, 0, 3),
    ]


def test_hessian_against_the_dense_one():
    torch.manual_seed(0)
    network = nn.Sequential(nn.AvgPool2d(4), nn.Flatten(), nn.Linear(12, 3), nn.Tanh(), nn.Linear(3, 10))
    subject = subject_of(tiny(), network)
    (inputs, labels), shapes = subject.batch(64), {name: p.shape for name, p in network.named_parameters()}

    def loss(flat):
        parts = flat.split([shape.numel() for shape in shapes.values()])
        weights = {name: part.view(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
        return F.cross_entropy(torch.func.functional_call(network, weights, inputs), labels)

    dense = torch.autograd.functional.hessian(loss, nn.utils.parameters_to_vector(network.parameters()))
    found = measure(subject, probes.Hessian(draws=600)).values
    assert found["top"] == pytest.approx(float(torch.linalg.eigvalsh(dense)[-1]), rel=0.01)
    assert found["trace"] == pytest.approx(float(dense.trace()), rel=0.1)


def test_a_linear_classifiers_surface_is_convex_and_directions_match_their_filters():
    found = measure(subject_of(tiny(), nn.Sequential(nn.Flatten(), nn.Linear(192, 10))), probes.Surface())
    assert found.values["nonconvex"] == 0
    weight = torch.randn(5, 3, 3, 3) * torch.arange(1, 6).view(5, 1, 1, 1)
    torch.testing.assert_close(surface.filter_normalised(weight).flatten(1).norm(dim=1), weight.flatten(1).norm(dim=1))


def test_lesions_find_a_planted_dead_block():
    entry = tiny(300, model__width=8, track__data={"size": 12, "train": 2000, "validation": 400, "test": 10})
    subject = subject_of(entry, trained=True)
    for parameter in subject.network.body[0].units[0].branch.then2.parameters():
        parameter.data.zero_()
    whole, dead, *alive = series(measure(subject, probes.Lesions()), 0)
    assert dead == whole and min(alive) < whole - 2


def test_a_plain_nets_blocks_are_bridged_where_shapes_allow():
    scores = series(measure(subject_of(tiny(model__depth=14, model__short="none")), probes.Lesions()), 0)
    assert np.isnan(scores).tolist() == [False, False, False, True, False, True, False]


def test_ckas_invariances():
    torch.manual_seed(0)
    x, other = torch.randn(2, 200, 20, dtype=torch.float64)
    turned, stretched = (
        3 * x @ torch.linalg.qr(torch.randn(20, 20, dtype=torch.float64)).Q + 5,
        x * torch.arange(20) ** 3,
    )
    same, unrelated, partly = cka.cka_matrix([*map(cka.centred_gram, (x, turned, other, stretched))])[0, 1:].tolist()
    assert same == pytest.approx(1) and abs(unrelated) < 0.05 and 0.2 < partly < 0.8
    assert measure(subject_of(tiny(), linear_net(0.5)), probes.Similarity()).values == pytest.approx(
        {"neighbours": 1, "first_last": 1, "embedding": 1}
    )


def test_linear_probes_read_what_is_there():
    torch.manual_seed(0)
    features = torch.randn(2000, 10)
    assert (
        linear.explained(features, features @ torch.randn(10, 3) + 4) > 0.999
        and linear.explained(features, torch.randn(2000, 3)) < 0.02
    )
    assert linear.accuracy(features, (features[:, 0] > 0).long()) > 0.95
    coded, blind = (
        measure(subject_of(tiny(**VIT, model__position_code="sinusoidal", model__position=how)), probes.Linear())
        for how in ("concat", "none")
    )
    assert coded.values["position_first"] > 0.95 > 0.5 > blind.values["position_first"]
    assert blind.values["input_first"] > 0.5


def test_token_diversity():
    tokens = torch.randn(3, 8, 1).expand(3, 8, 16)
    assert collapse.diversity(tokens) == pytest.approx(0, abs=1e-7)
    assert collapse.diversity(tokens * torch.tensor([1.0, -1.0]).repeat(8)) == pytest.approx(1)


def test_content_planted_in_the_flat_channels_is_found():
    subject = subject_of(tiny(**VIT, model__position_code="sinusoidal"))
    stem = subject.network.stem
    stem.patches.weight.data[stem.position.var(0).argsort()[6:]] = 0
    assert measure(subject, probes.Positions()).values["flat_share"] == pytest.approx(1)


def test_a_densenet_that_ignores_distant_sources_loses_nothing_without_them():
    subject = subject_of(skipbench.load_entry("densenet40", "shapes", 1, TINY_DATA | {"model.depth": 13}))
    for block in subject.network.body[:5:2]:
        for unit in block.units[1:]:
            unit.branch[2].weight.data[:, :-12] = 0
    found = measure(subject, probes.Reuse()).values
    assert (found["distant"], found["source"]) == (0, 0) and found["distant_untrained"] == pytest.approx(
        7 / 12, abs=0.02
    )


def test_depth_weights_at_the_start():
    averaged = measure(subject_of(tiny(**VIT, model__long="depth-average")), probes.DepthWeights())
    assert averaged.panels[0].cells == ((0, 0), (1, 0), (None, 1)) and averaged.values["distant"] == 0
    attending = measure(subject_of(tiny(**VIT, model__short="depth-attention")), probes.DepthWeights())
    assert [row[-1] for row in attending.panels[0].cells] == pytest.approx([0.2] * 5)


@pytest.mark.parametrize(("long", "inference", "training"), [("none", 0, 0), ("add", 1, 0), ("concat", 1, 1)])
def test_bytes_held_only_for_skips(long, inference, training):
    """In training the encoder's features are kept anyway, so only a concatenation's copies are extra."""
    network = build_network(families.UNet(depth=3, width=4, short="none", long=long), Shape(1, (16, 16), 2, "mask"))
    inputs, features = torch.randn(2, 1, 16, 16), 4 * 2 * (4 * 16**2 + 8 * 8**2)
    assert SkipMeter(network, inputs).for_skips == training * features
    with torch.no_grad():
        assert SkipMeter(network, inputs).for_skips == inference * features


def test_memory_grows_with_the_volume():
    peaks = series(measure(subject_of(tiny_unet()), probes.Memory(zooms=(1, 2))), 0, "peak")
    assert peaks[1] / peaks[0] == pytest.approx(8, rel=0.15)


@pytest.mark.parametrize("norm", ["batch", "none"])
def test_the_plain_rewrite_gives_the_resnets_logits(norm):
    subject = subject_of(tiny(10, model__depth=20, model__norm=norm, recipe__clip_norm=1), trained=True)
    resnet, inputs = subject.frozen().double(), subject.batch(16)[0]
    plain = rewrite.as_plain(resnet)
    assert {type(layer) for layer in plain[:-1]} == {nn.Conv2d, nn.ReLU}
    torch.testing.assert_close(plain(inputs), resnet(inputs), atol=1e-10, rtol=0)


def test_errors_by_distance_to_the_boundary():
    truth = (np.arange(12) >= 6).astype(np.uint8).reshape(12, 1, 1)
    predicted = truth.copy()
    predicted[[6, 0]] ^= 1
    assert boundary.errors_by_distance(predicted, truth).tolist() == [[1, 0, 0, 0, 1], [2, 2, 2, 2, 4]]


def test_a_replay_passes_through_the_runs_own_weights():
    entry = tiny(9, model__dropout=0.2)
    record = train_here(entry)
    weights = replay(
        Job(record.run, Store(Path("runs"))), record, {4, 9}, load_data(entry, 0, None, "cpu"), Placement()
    )
    assert checkpoints.weights_sha256(weights[9]) == record.weights_sha256 != checkpoints.weights_sha256(weights[4])
    falling = record.replace(curves={"loss": ((1, 3.0), (2, 1.0), (3, 2.0), (4, 1.0), (5, 0.5))})
    assert at_loss.step_at_loss(falling, probes.AtLoss(loss=1.5)) == 4


@pytest.mark.parametrize(
    ("entry", "spec", "words"),
    [
        (tiny(model__short="backward-only"), probes.Hessian(), "one-way"),
        (tiny(model__short="none"), probes.Paths(), "no paths"),
        (tiny(model__order="preactivation"), probes.Rewrite(), "He 2015"),
        (tiny(), probes.Reuse(), "concatenating"),
    ],
)
def test_a_probe_that_would_mean_nothing_is_refused(entry, spec, words):
    with pytest.raises(Refused, match=words):
        measure(subject_of(entry), spec)


GENERAL = [
    probes.Gradients(),
    probes.Sizes(),
    probes.Lesions(),
    probes.Similarity(),
    probes.Linear(),
    probes.Collapse(),
]


@pytest.mark.parametrize(
    "entry",
    [
        tiny(**VIT, model__short="mhc", model__pool="token"),
        tiny(**VIT, model__long="fusion"),
        tiny(**VIT, model__short={"kind": "depth-attention", "group": 2}),
        skipbench.load_entry("densenet40", "shapes", 1, TINY_DATA | {"model.depth": 10}),
        skipbench.load_entry("srresnet", "shapes-tiny-sr2", 1, {"model.width": 2}),
        tiny_unet(),
    ],
    ids=["lanes", "fusion", "depth attention", "densenet", "super-resolution", "unet"],
)
def test_the_general_probes_work_on_every_wiring(entry):
    for spec in GENERAL:
        values = measure(subject_of(entry), spec.replace(examples=16)).values
        assert values and values.keys() <= spec.gives.keys() and all(map(math.isfinite, values.values()))


def test_probes_decide_claims_and_leave_the_run_as_it_was():
    arms = {"residual": {"model.depth": 38}, "plain": {"model.depth": 38, "model.short": "none"}}
    exploding = claim(
        {"a": "plain", "relation": "higher", "b": "residual", "metric": "start.first_over_last", "margin": 1}
    )
    taken = {"start": {"kind": "gradients", "at": "init"}, "midway": {"kind": "sizes", "at": 0.5}}
    result = skipbench.run_study(study_file(arms, probes=taken, claims=[exploding]), QUIET)
    readings = result.report.readings
    ratios = np.divide(*(readings.values(arm, "start.first_over_last") for arm in ("plain", "residual")))
    assert result.report.verdicts[0].contrasts[0].summary()[0] == pytest.approx(np.exp(np.log(ratios).mean()))
    record = readings.records("residual")[0]
    assert record.weights_sha256 == train_here(record.run.entry, out="unprobed").weights_sha256
    assert "no skip" in readings.probes("plain", "midway")[0].refused
    (taken,) = skipbench.probe("plain seed 1", ["cka"], launch=replace(QUIET, wandb="offline"))
    assert taken.step == 4 and len(list(Path("runs").glob("probes/*/cka-step4.png"))) == 1
    assert b"first_last" in next(Path("runs/wandb").glob("offline-run-*/*.wandb")).read_bytes()

"""The schema of every probe, with the numbers it gives for claims to test."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from skipbench.configs.base import Count, KindByName, Positive, Spec, Whole
from skipbench.configs.metrics import Metric

Examples = Annotated[Count, Field(ge=2, le=10_000)]


def ratio(label: str, counted: bool = False) -> Metric:
    return Metric(label, "", 3, margin=2.0, in_logs=True, counted=counted)


def share(label: str, counted: bool = False) -> Metric:
    return Metric(label, "", 3, margin=0.05, counted=counted)


def score(label: str) -> Metric:
    return Metric(label, "", 3, margin=None, like_score=True)


class ProbeBase(Spec):
    gives: ClassVar[dict[str, Metric]]
    # Which weights: the initial, the final, or those after this share of the steps.
    at: Literal["init", "final"] | Annotated[float, Field(strict=True, gt=0, lt=1)] = "final"


class Gradients(ProbeBase):
    kind: Literal["gradients"] = "gradients"
    examples: Examples = 128
    gives = {
        "first_over_last": ratio("first layer's gradient over the last's"),
        "spread": ratio("largest over smallest gradient by depth"),
        "skip_share": share("share of the gradient that skips return"),
    }


class Rounding(ProbeBase):
    kind: Literal["rounding"] = "rounding"
    examples: Examples = 32
    gives = {
        f"{what}_lost_{dtype}": share(f"share of {what} lost in {dtype}")
        for what in ("gradients", "updates")
        for dtype in ("fp16", "bf16", "fp32", "fp64")
    }


class Shattering(ProbeBase):
    kind: Literal["shattering"] = "shattering"
    examples: Examples = 32
    gives = {"similarity": share("cosine of input gradients 1 % apart")}


class Hessian(ProbeBase):
    kind: Literal["hessian"] = "hessian"
    examples: Examples = 64
    draws: Annotated[Count, Field(le=10_000)] = 30
    gives = {"top": ratio("top Hessian eigenvalue"), "trace": Metric("Hessian trace", "", 1, margin=None)}


class Surface(ProbeBase):
    kind: Literal["surface"] = "surface"
    examples: Examples = 128
    points: Annotated[Count, Field(ge=3, le=101)] = 11
    gives = {"nonconvex": share("share of the surface that is not convex"), "rise": ratio("loss around over loss here")}


class Sizes(ProbeBase):
    kind: Literal["sizes"] = "sizes"
    examples: Examples = 128
    gives = {"skip_over_branch": ratio("median size of skip over branch")}


class Lesions(ProbeBase):
    kind: Literal["lesions"] = "lesions"
    examples: Examples = 250
    gives = {
        "one": score("median score lost without one block"),
        "quarter": score("score lost without a quarter of the blocks"),
        "all": score("score lost without all blocks"),
    }


class Paths(ProbeBase):
    kind: Literal["paths"] = "paths"
    examples: Examples = 16
    draws: Annotated[Count, Field(le=1000)] = 8
    gives = {
        "length": share("mean length of the gradient's paths, as a share of the depth"),
        "long": share("share of the gradient on paths through half the blocks or more"),
    }


class Linear(ProbeBase):
    kind: Literal["linear"] = "linear"
    examples: Annotated[Examples, Field(ge=8)] = 500
    gives = {
        f"{target}_{place}": share(f"{target} read from the {words}")
        for target in ("label", "input", "position")
        for place, words in (("first", "embedding"), ("middle", "middle"), ("last", "last layer"))
    }


class Similarity(ProbeBase):
    kind: Literal["cka"] = "cka"
    examples: Annotated[Examples, Field(ge=4)] = 256
    gives = {
        "neighbours": share("CKA of neighbouring layers"),
        "first_last": share("CKA of the embedding and the last layer"),
        "embedding": share("share of the stream that is still the embedding"),
    }


class Collapse(ProbeBase):
    kind: Literal["collapse"] = "collapse"
    examples: Examples = 64
    gives = {"diversity": ratio("last layer's token diversity")}


class Positions(ProbeBase):
    kind: Literal["positions"] = "positions"
    examples: Examples = 256
    gives = {"flat_share": share("share of the content in the half of the channels where position varies least")}


class Reuse(ProbeBase):
    kind: Literal["reuse"] = "reuse"
    examples: Examples = 400
    gives = {
        "distant": share("share of weight on distant sources"),
        "distant_untrained": share("the same share in an untrained net"),
        "source": score("mean score lost when one source reaches only the next layer"),
    }


class DepthWeights(ProbeBase):
    kind: Literal["depth-weights"] = "depth-weights"
    examples: Examples = 32
    gives = {"distant": share("share of weight off the main source")}


class Memory(ProbeBase):
    kind: Literal["memory"] = "memory"
    at: Literal["init"] = "init"
    # Multiples of the track's input size. The values are those of the last.
    zooms: Annotated[tuple[Annotated[Positive, Field(le=16)], ...], Field(min_length=1)] = (0.5, 1.0, 1.5)
    gives = {
        "training": ratio("peak MB in training", counted=True),
        "inference": ratio("peak MB in inference", counted=True),
        "skips_training": share("share of the training peak held only for skips", counted=True),
        "skips_inference": share("share of the inference peak held only for skips", counted=True),
        "seconds": ratio("seconds a step"),
    }


class Rewrite(ProbeBase):
    kind: Literal["rewrite"] = "rewrite"
    examples: Examples = 400
    steps: Annotated[Whole, Field(le=100_000)] = 50
    learning_rate: Positive = 1e-4
    gives = {
        "error": Metric("largest logit difference", "", 6, margin=0.0),
        "width": ratio("parameters of the rewrite over the ResNet's", counted=True),
        "gain": score("score gained by training the rewrite on"),
    }


class Boundary(ProbeBase):
    kind: Literal["boundary"] = "boundary"
    examples: Examples = 10
    gives = {"near": share("error rate next to a boundary"), "far": share("error rate elsewhere")}


class AtLoss(ProbeBase):
    """Scores the weights at the first point of the curve where the training loss is down to `loss`."""

    kind: Literal["at-loss"] = "at-loss"
    at: Literal["final"] = "final"
    loss: Positive = 1.5
    examples: Examples = 2000
    gives = {"score": score("held-out score at equal training loss")}


AnyProbe = (
    Gradients
    | Rounding
    | Shattering
    | Hessian
    | Surface
    | Sizes
    | Lesions
    | Paths
    | Linear
    | Similarity
    | Collapse
    | Positions
    | Reuse
    | DepthWeights
    | Memory
    | Rewrite
    | Boundary
    | AtLoss
)
ProbeSpec = Annotated[AnyProbe, Field(discriminator="kind"), KindByName]

"""The schema of every join. `models.joins` holds the class of the same kind."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from skipbench.configs.base import Count, Flag, Fraction, KindByName, Number, Plugin, Spec

# What a join asks of its place. Families admit joins by this, never by kind.
Needs = Literal["nothing", "sum", "grid", "growth", "sublayers", "blocks"]

WHY_REFUSED: dict[Needs, str] = {
    "sum": "it adds an earlier tensor, and the stream between these blocks already holds it",
    "grid": "it filters over space, and tokens have no spatial axes",
    "growth": "it widens the stream, which is fixed here (densenet takes both add and concat; vit, long: fusion)",
    "sublayers": "it replaces the residual stream of a transformer, so it belongs in a vit's `short`",
    "blocks": "it links whole transformer blocks, so it belongs in a vit's `long`",
}


class JoinBase(Spec):
    needs: ClassVar[Needs] = "sum"


class NoJoin(JoinBase):
    kind: Literal["none"] = "none"
    needs = "nothing"


class Add(JoinBase):
    kind: Literal["add"] = "add"


class Scaled(JoinBase):
    kind: Literal["scaled"] = "scaled"
    skip: Number = 1.0
    branch: Number = 1.0


class ReZero(JoinBase):
    kind: Literal["rezero"] = "rezero"
    start: Number = 0.0


class LayerScale(JoinBase):
    kind: Literal["layerscale"] = "layerscale"
    start: Number = 0.1


class Gate(JoinBase):
    kind: Literal["gate"] = "gate"
    exclusive: Flag = True
    bias: Number = -6.0


class Projection(JoinBase):
    kind: Literal["projection"] = "projection"


class Dropout(JoinBase):
    kind: Literal["dropout"] = "dropout"
    rate: Fraction = 0.5


class ForwardOnly(JoinBase):
    kind: Literal["forward-only"] = "forward-only"


class BackwardOnly(JoinBase):
    kind: Literal["backward-only"] = "backward-only"


class LowPass(JoinBase):
    kind: Literal["low-pass"] = "low-pass"
    factor: Count = 4
    needs = "grid"


class Concat(JoinBase):
    kind: Literal["concat"] = "concat"
    span: Count | None = None
    needs = "growth"


class DepthAverage(JoinBase):
    kind: Literal["depth-average"] = "depth-average"
    dilation: Count = 1
    period: Count = 1
    needs = "blocks"


class Fusion(JoinBase):
    kind: Literal["fusion"] = "fusion"
    group: Count = 5
    growth: Count = 32
    scale: Number = 0.2
    needs = "blocks"


class UShaped(JoinBase):
    kind: Literal["u-shaped"] = "u-shaped"
    needs = "blocks"


class Hyper(JoinBase):
    kind: Literal["hyper"] = "hyper"
    lanes: Annotated[Count, Field(le=64)] = 4
    dynamic: Flag = False
    needs = "sublayers"


class ManifoldHyper(JoinBase):
    kind: Literal["mhc"] = "mhc"
    lanes: Annotated[Count, Field(ge=2, le=64)] = 4
    rounds: Count = 20
    needs = "sublayers"


class DepthAttention(JoinBase):
    kind: Literal["depth-attention"] = "depth-attention"
    group: Count = 1
    needs = "sublayers"


class CustomJoin(JoinBase, Plugin):
    kind: Literal["custom"] = "custom"


JoinSpec = Annotated[
    NoJoin
    | Add
    | Scaled
    | ReZero
    | LayerScale
    | Gate
    | Projection
    | Dropout
    | ForwardOnly
    | BackwardOnly
    | LowPass
    | Concat
    | DepthAverage
    | Fusion
    | UShaped
    | Hyper
    | ManifoldHyper
    | DepthAttention
    | CustomJoin,
    Field(discriminator="kind"),
    KindByName,
]

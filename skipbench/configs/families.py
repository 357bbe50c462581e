"""The schema of every model family, with the reasons a setting can be refused."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from skipbench.configs.base import Count, Flag, Fraction, NonNegative, Plugin, Spec, Whole
from skipbench.configs.joins import WHY_REFUSED, Add, Concat, JoinSpec, Needs, NoJoin

Depth = Annotated[Count, Field(le=2000)]
Width = Annotated[Count, Field(le=8192)]
Norm = Literal["batch", "instance", "group", "layer", "none"]
Order = Literal["original", "norm-after-add", "relu-before-add", "relu-preactivation", "preactivation"]


def admits(*offered: Needs) -> AfterValidator:
    def check(join: JoinSpec) -> JoinSpec:
        if join.needs not in ("nothing", *offered):
            raise ValueError(f"{join.kind!r} does not fit here: {WHY_REFUSED[join.needs]}")
        return join

    return AfterValidator(check)


FixedWidthJoin = Annotated[JoinSpec, admits("sum", "grid")]
GrowingJoin = Annotated[JoinSpec, admits("sum", "grid", "growth")]
SublayerJoin = Annotated[JoinSpec, admits("sum")]


def check_depth(depth: int, per_step: int, extra: int) -> None:
    below = (depth - extra) // per_step * per_step + extra
    if depth != below or depth <= extra:
        nearest = [d for d in (below, below + per_step) if d > extra] or [extra + per_step]
        raise ValueError(f"{depth} is not {per_step}n+{extra}; try {' or '.join(map(str, nearest))}")


class Family(Spec):
    """What every bundled family can set."""

    width_field: ClassVar[str] = "width"
    short: JoinSpec
    norm: Norm = "batch"
    init: Literal["default", "identity", "torch"] = "default"
    dropout: Fraction = 0.0
    stochastic_depth: Fraction = 0.0
    deep_supervision: NonNegative = 0.0
    recompute: Flag = False

    @property
    def width_step(self) -> int:
        return 1

    @property
    def short_joins(self) -> tuple[JoinSpec, ...]:
        return (self.short,)

    @model_validator(mode="after")
    def dropped_branches_need_a_skip(self) -> Self:
        if self.stochastic_depth and any(join.kind == "none" for join in self.short_joins):
            raise ValueError("stochastic_depth needs short skips: without one, a dropped branch leaves no signal")
        return self


class ResNet(Family):
    family: Literal["resnet"] = "resnet"
    short: FixedWidthJoin = Add()
    block: Literal["basic", "bottleneck"] = "basic"
    depth: Depth = Field(default=20, validate_default=True)
    width: Width = 16
    shortcut: Literal["A", "B"] = "A"
    order: Order = "original"

    @field_validator("depth")
    @classmethod
    def fills_three_stages(cls, depth: int, info: ValidationInfo) -> int:
        check_depth(depth, 9 if info.data.get("block") == "bottleneck" else 6, 2)
        return depth


class DenseNet(Family):
    family: Literal["densenet"] = "densenet"
    width_field = "growth"
    short: GrowingJoin = Concat()
    long: GrowingJoin = Concat()
    block: Literal["basic", "bc"] = "basic"
    depth: Depth = 40
    growth: Width = 12
    offload: Flag = False

    @field_validator("depth")
    @classmethod
    def fills_three_blocks(cls, depth: int, info: ValidationInfo) -> int:
        check_depth(depth, 6 if info.data.get("block") == "bc" else 3, 4)
        return depth


class UNet(Family):
    family: Literal["unet"] = "unet"
    short: GrowingJoin = Add()
    long: GrowingJoin = Concat()
    norm: Norm = "instance"
    depth: Annotated[Count, Field(ge=2, le=8)] = 4
    width: Width = 16
    units: Annotated[Count, Field(le=100)] = 1
    offload: Flag = False


class HighResNet(Family):
    family: Literal["highresnet"] = "highresnet"
    short: FixedWidthJoin = Add()
    depth: Depth = 20
    width: Width = 16

    @field_validator("depth")
    @classmethod
    def fills_three_stages(cls, depth: int) -> int:
        check_depth(depth, 6, 2)
        return depth


class ViT(Family):
    family: Literal["vit"] = "vit"
    short: Annotated[JoinSpec, admits("sum", "sublayers")] = Add()
    attention_skip: SublayerJoin | None = None
    mlp_skip: SublayerJoin | None = None
    long: Annotated[JoinSpec, admits("blocks")] = NoJoin()
    norm: Literal["layer", "none"] = "layer"
    order: Literal["pre-norm", "post-norm"] = "pre-norm"
    depth: Depth = 6
    heads: Count = 3
    width: Width = Field(default=192, validate_default=True)
    mlp_ratio: Annotated[Count, Field(le=16)] = 2
    parallel: Annotated[Count, Field(le=16)] = 1
    patch: Count = 4
    stem: Literal["linear", "hmlp"] = "linear"
    position: Literal["none", "add", "concat"] = "add"
    position_code: Literal["learned", "sinusoidal"] = "learned"
    position_width: Whole = 0
    pool: Literal["mean", "token"] = "mean"

    @property
    def width_step(self) -> int:
        return self.heads

    @property
    def short_joins(self) -> tuple[JoinSpec, ...]:
        return (self.attention_skip or self.short, self.mlp_skip or self.short)

    @field_validator("width")
    @classmethod
    def splits_into_heads(cls, width: int, info: ValidationInfo) -> int:
        if width % info.data.get("heads", 1):
            raise ValueError(f"width {width} does not split into {info.data['heads']} heads")
        return width

    @model_validator(mode="after")
    def parts_fit_together(self) -> Self:
        if self.short.needs == "sublayers" and (
            self.attention_skip or self.mlp_skip or self.long.kind != "none" or self.order == "post-norm"
        ):
            raise ValueError(
                f"short: {self.short.kind} carries its own stream through every sublayer, "
                "so it takes no attention_skip, mlp_skip, long or post-norm"
            )
        if self.position == "concat" and (self.position_width >= self.width or self.width < 4):
            raise ValueError("position_width must leave part of the width for the content")
        if self.stem == "hmlp" and self.patch & (self.patch - 1):
            raise ValueError("the hmlp stem merges 2 x 2 at a time, so patch must be a power of two")
        return self


class CustomModel(Plugin):
    family: Literal["custom"] = "custom"
    short: JoinSpec = Add()
    long: JoinSpec = NoJoin()


BundledModel = ResNet | DenseNet | UNet | HighResNet | ViT
ModelSpec = Annotated[BundledModel | CustomModel, Field(discriminator="family")]


def skipless(model: ModelSpec) -> bool:
    joins = model.short_joins if isinstance(model, Family) else (model.short,)
    return all(join.kind == "none" for join in (*joins, getattr(model, "long", NoJoin())))

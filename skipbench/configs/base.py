"""The frozen base of every spec, and how specs turn into ids and seeds."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationInfo

# Strict, so that `depth: true` or `width: "16"` is an error and not a guess.
Count = Annotated[int, Field(strict=True, ge=1)]
Whole = Annotated[int, Field(strict=True, ge=0)]
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
NonNegative = Annotated[float, Field(strict=True, ge=0)]
Fraction = Annotated[float, Field(strict=True, ge=0, lt=1)]
Flag = Annotated[bool, Field(strict=True)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]

# Lets `short: add` stand for `short: {kind: add}`.
KindByName = BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)


FROM_RECORD = "record"


def _not_from_a_record(place: Path | None, info: ValidationInfo) -> Path | None:
    if place is not None and info.context == FROM_RECORD:
        raise ValueError("a record may not name a file or folder")
    return place


# A place on this machine. It is never written to a record, nor accepted from one.
LocalPath = Annotated[Path | None, Field(exclude=True), AfterValidator(_not_from_a_record)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A changed copy. Unlike `model_copy`, it is validated."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)


class Plugin(Spec):
    """A user's own code. Its location stays out of records, so reading one can never import anything."""

    source: str
    options: dict[str, JsonValue] = {}
    digest: str = ""
    folder: LocalPath = None


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*key: int | str) -> int:
    """A generator seed that depends on the key alone, never on what was drawn before."""
    return int(digest(key), 16) >> 1

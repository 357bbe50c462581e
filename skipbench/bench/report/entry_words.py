"""An entry in a few words, since an arm's name, such as "both", does not say what was trained."""

from typing import Any

from skipbench.configs.base import Plugin, Spec
from skipbench.configs.entries import Entry
from skipbench.configs.families import Family, ModelSpec
from skipbench.configs.joins import JoinBase


def model_words(model: ModelSpec) -> str:
    """The family and depth, then each setting that is not the family's default."""
    if isinstance(model, Family):
        return ", ".join([f"{model.family} {model.depth}", *_changes(model, "depth")])
    return ", ".join([model.source, *_changes(model)])


def optimizer_words(entry: Entry) -> str:
    return f"{entry.recipe.optimizer} {entry.recipe.peak_rate:g}{', fine-tuning' * bool(entry.parent)}"


def _changes(spec: Spec, *said: str) -> list[str]:
    fields = type(spec).model_fields
    return [
        f"{name} {_value(value)}"
        for name, value in spec
        if name not in (*said, "source", "digest", "folder") and value != fields[name].default
    ]


def _value(value: Any) -> str:
    if not isinstance(value, JoinBase):
        return str(value).lower() if isinstance(value, bool) else str(value)
    name = value.source if isinstance(value, Plugin) else value.model_dump()["kind"]
    return f"{name} ({', '.join(changes)})" if (changes := _changes(value)) else name

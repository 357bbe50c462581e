"""Validation whose errors name the file and key, and suggest the nearest spelling."""

import re
from collections.abc import Callable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from skipbench.configs.errors import SkipbenchError, unknown

Key = tuple[str, ...]

TAGS = ("family", "kind")
MAX_SHOWN = 8


def validate[Model: BaseModel](
    model: type[Model], value: Any, where: Callable[[Key], str], context: str | None = None
) -> Model:
    try:
        return model.model_validate(value, context=context)
    except ValidationError as error:
        raise SkipbenchError(explain(error, model, where)) from None


def in_file(path: object, *prefix: str) -> Callable[[Key], str]:
    return lambda key: f"{path}: {'.'.join((*prefix, *key))}" if prefix or key else str(path)


def explain(error: ValidationError, model: type[BaseModel], where: Callable[[Key], str]) -> str:
    details = error.errors()
    # A misspelt key also shows up as a missing one, and a bad item as a list that is too short.
    causes = [detail for detail in details if detail["type"] not in ("missing", "too_short")] or details
    lines = []
    for detail in causes[:MAX_SHOWN]:
        key, siblings = _follow(model, detail["loc"])
        lines.append(f"{where(key)}: {_problem(detail, siblings)}")
    return "\n".join(lines)


def _problem(detail: ErrorDetails, siblings: list[str]) -> str:
    context, given = detail.get("ctx", {}), detail["input"]
    match detail["type"]:
        case "extra_forbidden":
            return unknown("key", str(detail["loc"][-1]), siblings)
        case "union_tag_invalid":
            tag = context["discriminator"].strip("'")
            return unknown(tag, context["tag"], re.findall("'(.+?)'", context["expected_tags"]))
        case "union_tag_not_found":
            return f"{context['discriminator']} is missing"
        case "literal_error" if isinstance(given, str) and "'" in context["expected"]:
            return unknown("value", given, re.findall("'(.+?)'", context["expected"]))
        case "missing":
            return "this key is required"
        case "value_error":
            return str(context["error"])
        case "tuple_type":
            return f"expected a list, such as [0, 1], not {given!r:.60}"
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"expected keys and values, not {given!r:.60}"
        case "json_invalid":
            return detail["msg"]
    return f"{detail['msg'].replace('Input should be', 'expected')}, not {given!r:.60}"


def _follow(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[Key, list[str]]:
    """The key as the user wrote it, without pydantic's union tags, and the keys allowed beside it."""
    models, key, siblings = [model], [], []
    for part in map(str, location):
        if len(models) > 1 and (tagged := [each for each in models if part in _tags(each)]):
            models = tagged
            continue
        if part != "[key]":
            key.append(part)
        fields = models[0].model_fields if models else {}
        siblings = list(fields)
        if part in fields:
            models = list(_models_in(fields[part].annotation))
    return tuple(key), siblings


def _tags(model: type[BaseModel]) -> list[str]:
    fields = model.model_fields
    return [value for tag in TAGS if tag in fields for value in get_args(fields[tag].annotation)]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)

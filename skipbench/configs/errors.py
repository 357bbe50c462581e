"""The one exception a user is meant to see, and the wording its messages share."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches


class SkipbenchError(Exception):
    """A problem the user can fix. The command prints it without a traceback."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    choices = list(known)
    nearest = get_close_matches(name, choices, n=5)

    def closeness(choice: str) -> tuple[float, int]:
        # Of equally close names, the one with the most letters in their places.
        return SequenceMatcher(None, choice, name).ratio(), sum(map(str.__eq__, choice, name, strict=False))

    nearest.sort(key=closeness, reverse=True)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices) or 'nothing'}."
    return f"unknown {what} {name!r}. {hint}"

"""Building one entry from layers of settings: model and track files, a study's base, an arm, `--set`."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipbench.configs import files, plugins
from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError, unknown
from skipbench.configs.tracks import Track
from skipbench.configs.validation import TAGS, Key, in_file, validate

SECTIONS = ("model", "recipe", "track")


@dataclass(frozen=True)
class Layer:
    settings: Mapping[str, Any]
    origin: str
    prefix: Key = ()
    folder: Path = Path()

    def where(self, key: Key) -> str:
        return in_file(self.origin, *self.prefix)(key)


@contextmanager
def located(where: str) -> Iterator[None]:
    try:
        yield
    except SkipbenchError as error:
        raise SkipbenchError(f"{where}: {error}") from None


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SkipbenchError(f"--set {assignment}: expected key=value, such as model.depth=56")
        settings[key.strip()] = files.parse(value, f"--set {key}")
    return settings


class EntryBuilder:
    """The last layer to name a model or track picks its file; every other setting then applies in order."""

    def __init__(self) -> None:
        self._files: dict[Path, list[tuple[Key, Any, Layer]]] = {}

    def build(self, name: str, layers: Sequence[Layer], parent: Entry | None = None) -> Entry:
        starts: dict[str, list[tuple[Key, Any, Layer]]] = {}
        changes = []
        for layer in layers:
            for key, value in _leaves(layer.settings):
                if key[0] not in SECTIONS:
                    raise SkipbenchError(f"{layer.where(key[:1])}: {unknown('key', key[0], SECTIONS)}")
                if key in (("model",), ("track",)) and isinstance(value, str):
                    kind: files.Kind = "model" if key == ("model",) else "track"
                    starts[kind] = self._read(kind, value, layer, key)
                else:
                    changes.append((key, value, layer))
        assignments = [*starts.get("model", []), *starts.get("track", []), *changes]
        tree: dict[str, Any] = {}
        for key, value, _ in assignments:
            _assign(tree, key, value)

        def origin(key: Key) -> Layer:
            related = (layer for path, _, layer in reversed(assignments) if path[: len(key)] == key[: len(path)])
            return next(related, None) or (origin(key[:-1]) if key else layers[-1])

        for key, node in _nodes(tree):
            if "custom" in (node.get("kind"), node.get("family")) and isinstance(node.get("source"), str):
                layer = origin((*key, "source"))
                with located(layer.where((*key, "source"))):
                    node |= plugins.pin(node["source"], layer.folder)
            if node.get("kind") == "scans" and isinstance(node.get("path"), str):
                node["path"] = (origin((*key, "path")).folder / Path(node["path"]).expanduser()).resolve()
        entry = validate(Entry, tree | {"name": name, "parent": parent}, lambda key: origin(key).where(key))
        if "track" in starts and any(key[0] == "track" for key, _, _ in changes):
            entry = _mark_changed_track(entry, starts["track"], changes)
        return entry

    def _read(
        self, kind: files.Kind, name: str, asker: Layer, key: Key, trail: tuple[Path, ...] = ()
    ) -> list[tuple[Key, Any, Layer]]:
        with located(asker.where(key)):
            path = files.locate(kind, name, asker.folder)
            if path.resolve() in trail:
                raise SkipbenchError(f"{name} extends itself")
        if path not in self._files:
            content = files.read(path)
            content.pop("description", None)
            base = content.pop("extends", None)
            layer = Layer(
                {"track": {"name": path.stem} | content} if kind == "track" else content,
                str(path),
                (),
                path.parent,
            )
            inherited = self._read(kind, str(base), layer, ("extends",), (*trail, path.resolve())) if base else []
            own = [(leaf, value, layer) for leaf, value in _leaves(layer.settings)]
            for leaf, _, _ in own:
                if kind == "model" and leaf[0] not in SECTIONS[:2]:
                    allowed = ("description", "extends", *SECTIONS[:2])
                    raise SkipbenchError(f"{layer.where(leaf[:1])}: {unknown('key', leaf[0], allowed)}")
            self._files[path] = inherited + own
        return self._files[path]


def bundled_tracks() -> dict[str, Track]:
    builder = EntryBuilder()
    layers = {name: [Layer({"model": "unet", "track": name}, "bundled")] for name in files.bundled("track")}
    return {name: builder.build(name, each).track for name, each in layers.items()}


def _mark_changed_track(
    entry: Entry, start: list[tuple[Key, Any, Layer]], changes: list[tuple[Key, Any, Layer]]
) -> Entry:
    """A track with other settings must not pass under the original's name."""
    original = {key: value for key, value, _ in start}
    if any(key == ("track", "name") for key, _, _ in changes):
        return entry
    if all(original.get(key) == value for key, value, _ in changes if key[0] == "track" and key[-1] != "path"):
        return entry
    return entry.replace(track=entry.track.replace(name=f"{entry.track.name} (changed)"))


def _leaves(settings: Mapping[Any, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    # Tags first: a new kind clears the old kind's settings, and must not clear its own.
    for name, value in sorted(settings.items(), key=lambda item: str(item[0]).rpartition(".")[2] not in TAGS):
        key = (*prefix, *str(name).split("."))
        if isinstance(value, dict):
            yield from _leaves(value, key)
        else:
            yield key, value


def _assign(tree: dict[str, Any], key: Key, value: Any) -> None:
    node = tree
    for part in key[:-1]:
        child = node.get(part)
        if not isinstance(child, dict):
            child = node[part] = {"kind": child} if isinstance(child, str) else {}
        node = child
    if key[-1] in TAGS and "options" not in key and node.get(key[-1], value) != value:
        node.clear()
    node[key[-1]] = copy.deepcopy(value)


def _nodes(tree: dict[str, Any], key: Key = ()) -> Iterator[tuple[Key, dict[str, Any]]]:
    yield key, tree
    for name, child in list(tree.items()):
        if isinstance(child, dict) and name != "options":
            yield from _nodes(child, (*key, name))

"""Finding and reading YAML files, bundled or a user's own."""

from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from skipbench.configs.errors import SkipbenchError, unknown

Kind = Literal["model", "track", "study"]

FOLDERS: dict[Kind, str] = {"model": "models", "track": "tracks", "study": "studies"}
MAX_BYTES = 1_000_000
MAX_VALUES = 200_000


def bundled(kind: Kind) -> dict[str, Path]:
    paths = (Path(__file__).parent / FOLDERS[kind]).glob("*.yaml")
    return dict(sorted((path.stem, path) for path in paths))


def locate(kind: Kind, name: str, folder: Path) -> Path:
    known = bundled(kind)
    if name in known:
        return known[name]
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix in (".yaml", ".yml") or "/" in name:
        raise SkipbenchError(f"there is no {kind} file {path}")
    raise SkipbenchError(unknown(kind, name, known))


def parse(text: bytes | str, where: str) -> Any:
    try:
        value = YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        problem = str(error.problem).partition(" with value")[0]
        raise SkipbenchError(f"{where}, line {error.problem_mark.line + 1}: {problem}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise SkipbenchError(f"{where}: not YAML in UTF-8 or UTF-16: {str(error).splitlines()[0]}") from None
    _limit_size(value, where)
    return value


def read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise SkipbenchError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
    content = parse(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise SkipbenchError(f"{path}: expected keys and values, such as `key: value`, at the top level")
    return content


def _limit_size(value: Any, where: str) -> None:
    # Aliases let a small file expand without bound.
    pending = [value]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        item = pending.pop()
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
        if len(pending) > MAX_VALUES:
            break
    raise SkipbenchError(f"{where}: more than the limit of {MAX_VALUES:,} values")

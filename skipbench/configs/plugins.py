"""A user's own code: finding it, digesting it, and importing it only when a run needs it."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from skipbench.configs.base import Plugin, digest
from skipbench.configs.errors import SkipbenchError, unknown


def pin(source: str, folder: Path) -> dict[str, Any]:
    """The `Plugin` fields for `file.py:Name` or `package.module:Name`. Runs none of the code."""
    location, _, name = source.rpartition(":")
    if not location or not name.isidentifier():
        raise SkipbenchError(f"expected file.py:Name or package.module:Name, not {source!r}")
    if location.endswith(".py"):
        file = (folder / Path(location).expanduser()).resolve()
        if not file.is_file():
            raise SkipbenchError(f"there is no file {file}")
        root, module = file.parent, file.stem
        location, files = file.name, [file]
    else:
        root, module = _package_root(location, folder), location
        # An installed package is digested whole; what it imports from its neighbours is not its source.
        top = root / module.partition(".")[0]
        files = sorted(top.rglob("*.py")) if top.is_dir() else [top.with_suffix(".py")]
    if root.name not in ("site-packages", "dist-packages"):
        files += _local_imports(module, root)
    sources = sorted({hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for file in files})
    return {"source": f"{location}:{name}", "digest": digest(sources), "folder": root}


def load(plugin: Plugin) -> Any:
    if plugin.folder is None:
        raise SkipbenchError(f"{plugin.source} is a user's own code, and a record never loads code that it names")
    location, _, name = plugin.source.rpartition(":")
    if pin(plugin.source, plugin.folder)["digest"] != plugin.digest:
        raise SkipbenchError(f"{location} changed after this run was planned. Run the command again.")
    if str(plugin.folder) not in sys.path:
        sys.path.append(str(plugin.folder))
    with blamed_on(plugin):
        module = _import_file(plugin, location) if location.endswith(".py") else importlib.import_module(location)
    if not hasattr(module, name):
        raise SkipbenchError(f"{location}: {unknown('name', name, (n for n in vars(module) if n[0] != '_'))}")
    return getattr(module, name)


@contextmanager
def blamed_on(*suspects: Plugin) -> Iterator[None]:
    """Turns an exception in a user's code into a message with its file and line."""
    try:
        yield
    except SkipbenchError:
        raise
    except Exception as error:
        if not suspects:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).parent in {each.folder for each in suspects}]
        where = f"{own[-1].filename}, line {own[-1].lineno}" if own else suspects[0].source
        raise SkipbenchError(f"{where}: {type(error).__name__}: {error}") from error


def _import_file(plugin: Plugin, file_name: str) -> Any:
    # Named by its digest, so a `models.py` collides with nothing and an edited file is read afresh.
    module_name = f"skipbench_plugin_{plugin.digest}_{Path(file_name).stem}"
    if module_name not in sys.modules:
        assert plugin.folder
        path = plugin.folder / file_name
        spec = importlib.util.spec_from_file_location(module_name, path)
        assert spec
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            # Not the loader's exec_module: its bytecode cache misses a same-size edit within one second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    return sys.modules[module_name]


def _package_root(module: str, folder: Path) -> Path:
    top = module.partition(".")[0]
    spec = top and (PathFinder.find_spec(top, [str(folder.resolve())]) or importlib.util.find_spec(top))
    places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin or ""])
    if not places or not places[0] or not Path(places[0]).exists():
        raise SkipbenchError(f"cannot find the module {module!r}")
    return Path(places[0]).parent


def _local_imports(module: str, root: Path) -> list[Path]:
    finder = ModuleFinder(path=[str(root)], excludes=["skipbench"])
    try:
        finder.import_hook(module)
    except SyntaxError as error:
        raise SkipbenchError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except ImportError, AttributeError:
        # The finder cannot enter a folder without __init__.py, so everything nearby counts.
        return sorted({*root.glob("*.py"), *root.glob("*/*.py")})
    return [Path(file) for found in finder.modules.values() if (file := getattr(found, "__file__", None))]

"""Where data sets are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def data_folder(given: Path | str | None = None) -> Path:
    return Path(given or os.environ.get("SKIPBENCH_DATA") or user_cache_path("skipbench") / "data").expanduser()


def cache_folder() -> Path:
    """For what can be made again. Apart from the data, which may sit on a read-only share."""
    return Path(os.environ.get("SKIPBENCH_CACHE") or user_cache_path("skipbench") / "prepared")
